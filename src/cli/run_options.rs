//! The options that every kind of run takes.

use std::env::VarError;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::Invocation;
use crate::bolt::parameters::ParameterValues;
use crate::launch::targets::{Rerun, Selection, read_list};
use crate::launch::{Defaults, RUN_AS_BY_FLAG, RolloutChoices, RunChoices};
use crate::pql::Path;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::Amount;
use crate::transport::{HostKeyCheck, Login, Sourced, SshClient, is_variable_name};

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct RunOptions {
    #[command(flatten, next_help_heading = "Targets")]
    pub targets: TargetFlags,
    #[command(flatten)]
    pub run_flags: RunFlags,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct TargetFlags {
    /// Names, groups, globs or ranges such as web[01-20], separated by commas; @FILE; or - for standard input
    #[arg(short, long, value_name = "TARGETS")]
    pub targets: Vec<String>,
    /// The nodes of the previous run that ended this way
    #[arg(long, value_name = "WHICH", ignore_case = true, value_parser = super::choices::described(rerun_help))]
    pub rerun: Option<Rerun>,
}

impl TargetFlags {
    /// At most one of the selectors, `--targets` and `--rerun` may be given.
    pub async fn selection(&self, call: &Invocation) -> Result<Option<Selection>> {
        let selection = match (call.selectors.is_empty(), self.targets.is_empty(), self.rerun) {
            (true, true, None) => return Ok(None),
            (false, true, None) => Selection::of_scope(call.scope().await?, call.selectors.env.clone()),
            (true, false, None) => {
                Selection::Names(self.targets.iter().map(|list| read_list(list)).collect::<Result<Vec<_>>>()?.concat())
            }
            (true, true, Some(which)) => Selection::Rerun(which),
            _ => {
                return Err(
                    Problem::usage("selectors, --targets and --rerun cannot be combined").next("Give one of them.")
                );
            }
        };
        Ok(Some(selection))
    }
}

/// Everything but the choice of targets, which a resumed run has made already.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct RunFlags {
    #[command(flatten, next_help_heading = "Rollout")]
    pub rollout: RolloutFlags,
    #[command(flatten, next_help_heading = "Confirmation and output")]
    pub consent: ConsentFlags,
    #[command(flatten, next_help_heading = "Login")]
    pub login: LoginFlags,
}

impl RunFlags {
    pub fn choices(&self) -> Result<RunChoices> {
        Ok(RunChoices {
            login: self.login.login()?,
            rollout: self.rollout.choices(),
            sample: self.rollout.sample.clone(),
            reason: self.consent.reason.clone(),
            expected_count: self.consent.expect_count,
            allowed_targets: self
                .consent
                .allow_targets
                .iter()
                .map(|list| read_list(list))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            defaults: Defaults::Usual,
        })
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct RolloutFlags {
    /// Nodes at a time [default: 64]
    #[arg(short, long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    /// Run this many nodes first, and halt if any of them fails; 0 overrides the settings
    #[arg(long, value_name = "N")]
    canary: Option<usize>,
    /// Finish this many nodes before starting the next ones
    #[arg(long, value_name = "N|N%", value_parser = Amount::parse_positive)]
    batch: Option<Amount>,
    /// Halt once more than this many nodes have failed
    #[arg(long, value_name = "N|N%")]
    max_failures: Option<Amount>,
    /// Wait this long between batches
    #[arg(long, value_name = "SECONDS")]
    pause: Option<u32>,
    /// Ask before each batch after the first
    #[arg(long, overrides_with = "no_gate")]
    gate: bool,
    /// Do not ask between batches, although the run being resumed did
    #[arg(long)]
    no_gate: bool,
    /// Halt, and exit 1, after a batch in which a Puppet run's report did not reach PuppetDB
    #[arg(long)]
    require_confirmed: bool,
    /// End a node's work after this long
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// A node is done once this exits 0 on it; one where it does not halts the run
    #[arg(long, value_name = "COMMAND")]
    health_check: Option<String>,
    /// Try the health check for this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    health_timeout: Option<u32>,
    /// Keep nodes with the same value of this fact out of one batch
    #[arg(long, value_name = "FACT", value_parser = fact_path)]
    spread: Option<Path>,
    /// Take one of the nodes for each value of this fact
    #[arg(long, value_name = "FACT", value_parser = fact_path)]
    sample: Option<Path>,
}

fn fact_path(text: &str) -> Result<Path, String> {
    Path::parse(text).map_err(|problem| problem.cause)
}

impl RolloutFlags {
    fn choices(&self) -> RolloutChoices {
        RolloutChoices {
            concurrency: self.concurrency,
            canary: self.canary,
            batch: self.batch,
            max_failures: self.max_failures,
            pause_seconds: self.pause.map(u64::from),
            gate: (self.gate || self.no_gate).then_some(self.gate),
            require_confirmed: self.require_confirmed.then_some(true),
            timeout_seconds: self.timeout.map(u64::from),
            health_check: self.health_check.clone(),
            health_timeout_seconds: self.health_timeout.map(u64::from),
            spread: self.spread.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct ConsentFlags {
    /// Why, for the journal and for others who run on the same nodes
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Show what would run where, and connect to nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask for confirmation; needed without a terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Refuse unless exactly this many nodes match; needed with --yes in a protected context
    #[arg(long, value_name = "N")]
    pub expect_count: Option<usize>,
    /// Let a plan act on these further targets without asking: names, groups or globs
    #[arg(long, value_name = "TARGETS")]
    allow_targets: Vec<String>,
    /// Print each line of output as it comes
    #[arg(long)]
    pub stream: bool,
    /// Bolt's, and without effect: output is always shown, and never coloured.
    #[arg(long, hide = true, aliases = ["no-color", "no-verbose"], action = clap::ArgAction::Count)]
    color: u8,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct LoginFlags {
    /// The user to log in as
    #[arg(short, long, value_name = "USER")]
    user: Option<String>,
    /// The key to log in with
    #[arg(long, value_name = "FILE")]
    private_key: Option<PathBuf>,
    /// Ask for the login password, or read a line of standard input
    #[arg(long)]
    pub password_prompt: bool,
    /// Run as this user, through sudo
    #[arg(long, value_name = "USER")]
    run_as: Option<String>,
    /// Ask for the sudo password, or read a line of standard input
    #[arg(long)]
    pub sudo_password_prompt: bool,
    /// Give up connecting after this long
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    connect_timeout: Option<u32>,
    /// Refuse unknown and changed host keys
    #[arg(long, overrides_with_all = ["no_host_key_check", "accept_new_host_keys"])]
    host_key_check: bool,
    /// Check no host keys
    #[arg(long, overrides_with = "accept_new_host_keys")]
    no_host_key_check: bool,
    /// Record unknown host keys, and refuse changed ones
    #[arg(long)]
    accept_new_host_keys: bool,
    /// Trust an unknown host key if it is in the node's ssh fact
    #[arg(long)]
    host_keys_from_facts: bool,
    /// Connect with the system's OpenSSH [default: only where a host needs it]
    #[arg(long, overrides_with = "no_native_ssh")]
    native_ssh: bool,
    /// Connect with the built-in client, even where a host needs OpenSSH
    #[arg(long)]
    no_native_ssh: bool,
    /// Run this in place of ssh; it implies --native-ssh
    #[arg(long, value_name = "COMMAND", conflicts_with = "no_native_ssh")]
    ssh_command: Option<String>,
    /// Bolt's, and without effect: files travel in a command's input.
    #[arg(long, hide = true)]
    copy_command: Option<String>,
    /// Read this in place of OpenSSH's usual files, as with ssh -F
    #[arg(long, value_name = "FILE")]
    ssh_config: Option<PathBuf>,
    /// Give the command a terminal, for sudo's requiretty
    #[arg(long, overrides_with = "no_tty")]
    tty: bool,
    /// Give the command no terminal
    #[arg(long)]
    no_tty: bool,
    /// Send the command with no wrapper, for a sudoers rule that allows only that command
    #[arg(long)]
    plain: bool,
    /// Where temporary files go on the nodes
    #[arg(long, value_name = "DIR")]
    tmpdir: Option<String>,
    /// Bolt's, and refused with the reason.
    #[arg(short, long, alias = "sudo-password", hide = true)]
    password: Option<String>,
}

impl LoginFlags {
    /// Without the passwords, which are asked for once the run is confirmed.
    pub fn login(&self) -> Result<Login> {
        if self.password.is_some() {
            return Err(Problem::usage("a password on the command line shows in ps and in your shell's history").next(
                "Use --password-prompt or --sudo-password-prompt; without a terminal they read standard input.",
            ));
        }
        let checks = [
            (self.host_key_check, HostKeyCheck::On, "--host-key-check"),
            (self.no_host_key_check, HostKeyCheck::Off, "--no-host-key-check"),
            (self.accept_new_host_keys, HostKeyCheck::AcceptNew, "--accept-new-host-keys"),
        ];
        // Absolute, so that the run can be resumed from another folder.
        let existing = |path: &Option<PathBuf>| {
            let check = |path: &PathBuf| {
                path.metadata()
                    .and_then(|_| std::path::absolute(path))
                    .or_usage(format!("cannot read {}", path.display()))
            };
            path.as_ref().map(check).transpose()
        };
        let clients = [
            (self.native_ssh, SshClient::OpenSsh, "--native-ssh"),
            (self.ssh_command.is_some(), SshClient::OpenSsh, "--ssh-command"),
            (self.no_native_ssh, SshClient::BuiltIn, "--no-native-ssh"),
        ];
        let words =
            |command: &str| shlex::split(command).ok_or_else(|| Problem::usage("--ssh-command has an open quote"));
        Ok(Login {
            client: clients.into_iter().find(|client| client.0).map(|(_, value, flag)| Sourced::new(value, flag)),
            ssh_command: self.ssh_command.as_deref().map(words).transpose()?,
            host_keys_from_facts: self.host_keys_from_facts.then_some(true),
            user: self.user.clone(),
            private_key: existing(&self.private_key)?,
            ssh_config: existing(&self.ssh_config)?,
            run_as: self.run_as.as_ref().map(|user| Sourced::new(user.clone(), RUN_AS_BY_FLAG)),
            connect_timeout: self.connect_timeout.map(u64::from),
            host_key_check: checks.into_iter().find(|check| check.0).map(|(_, value, flag)| Sourced::new(value, flag)),
            tty: (self.tty || self.no_tty).then_some(self.tty),
            plain: self.plain.then_some(true),
            tmpdir: self.tmpdir.clone(),
            ..Login::default()
        })
    }
}

/// The value parser of `--env-var`. A name alone takes its value from the environment, which `ps` does not show.
pub fn parse_env_var(text: &str) -> Result<(String, String), String> {
    let (name, given) = match text.split_once('=') {
        Some((name, value)) => (name, Some(value.to_owned())),
        None => (text, None),
    };
    if !is_variable_name(name) {
        return Err("expected NAME or NAME=VALUE, with a name of letters, digits and underscores".into());
    }
    let value = match given {
        Some(value) => value,
        None => std::env::var(name).map_err(|error| match error {
            VarError::NotPresent => format!("{name} is not set here; export it first"),
            VarError::NotUnicode(_) => format!("the value of {name} is not UTF-8"),
        })?,
    };
    Ok((name.into(), value))
}

pub fn env_values(variables: Vec<(String, String)>) -> ParameterValues {
    variables.into_iter().map(|(name, value)| (name, value.into())).collect()
}

fn rerun_help(which: &Rerun) -> Option<&'static str> {
    match which {
        Rerun::All | Rerun::Success => None,
        Rerun::Failure => Some("Those that ran and failed"),
        Rerun::Skipped => Some("Those that never started"),
        Rerun::Unknown => Some("Those where the command may have finished, or may still be running"),
    }
}
