//! Finds the Ruby that has Puppet, and starts evaluators with it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::Command;

use super::Evaluator;
use crate::config::{Settings, system_root};
use crate::policy::Permit;
use crate::problem::{Problem, Result, ResultExt};

macro_rules! program {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("ruby/", $name)))),*] };
}

const PROGRAM: [(&str, &str); 12] = program![
    "main.rb",
    "channel.rb",
    "futures.rb",
    "data_types.rb",
    "results.rb",
    "library.rb",
    "functions.rb",
    "scan.rb",
    "plans.rb",
    "catalogs.rb",
    "inputs.rb",
    "input_rules.rb"
];

/// A program that shows an installation, and the Ruby that goes with it. OpenVox keeps Puppet's paths.
const INSTALLATIONS: [(&str, &str); 5] = [
    ("opt/puppetlabs/puppet/bin/puppet", "opt/puppetlabs/puppet/bin/ruby"),
    ("opt/puppetlabs/bolt/bin/bolt", "opt/puppetlabs/bolt/bin/ruby"),
    ("usr/bin/puppet", "usr/bin/ruby"),
    ("usr/local/bin/puppet", "usr/local/bin/ruby"),
    ("usr/local/bin/puppet", "usr/bin/ruby"),
];

/// Evaluating runs a repository's own code on this machine, so it takes a permit.
#[derive(Clone)]
pub struct Launcher {
    ruby: PathBuf,
    patience: Duration,
}

impl Launcher {
    pub fn new(_: &Permit, settings: &Settings) -> Result<Self> {
        let ruby = match &settings.puppet.ruby {
            // A bare name is looked for on PATH.
            Some(name) if name.components().count() == 1 => name.clone(),
            Some(path) => settings.path(path),
            None => installed_ruby().ok_or_else(|| {
                Problem::usage("Puppet is not installed on this machine").next(
                    "Install Puppet or OpenVox 7 or later (the package puppet-agent or openvox-agent), or Bolt. \
                     If it is elsewhere, name its Ruby with `ruby` under [puppet].",
                )
            })?,
        };
        Ok(Self { ruby, patience: Duration::from_secs(settings.puppet.evaluator_timeout.get().into()) })
    }

    pub fn ruby(&self) -> &Path {
        &self.ruby
    }

    /// Relative paths in the code, such as those of EYAML's keys, start at `working_dir`.
    pub fn start(&self, working_dir: &Path) -> Result<Evaluator> {
        let doing = "cannot make the evaluator's temporary folder";
        let scratch = TempDir::with_prefix("pupdeck-evaluator-").or_failed(doing)?;
        for (name, text) in PROGRAM {
            std::fs::write(scratch.path().join(name), text).or_failed(doing)?;
        }
        let mut command = Command::new(&self.ruby);
        command.args(["-E", "UTF-8", "-W0"]).arg(scratch.path().join("main.rb")).arg(scratch.path());
        // Puppet's evaluator recurses more deeply than a fiber's usual stack allows.
        command.envs([("RUBY_FIBER_VM_STACK_SIZE", "1048576"), ("RUBY_FIBER_MACHINE_STACK_SIZE", "4194304")]);
        command.current_dir(working_dir).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl-C is for pupdeck, which stops a run in stages.
        let child = command.process_group(0).kill_on_drop(true).spawn().map_err(|error| {
            Problem::usage(format!("cannot start {}: {error}", self.ruby.display()))
                .next("Correct `ruby` under [puppet].")
        })?;
        tracing::info!(ruby = ?self.ruby, "evaluator started");
        Ok(Evaluator::of(child, scratch, self.patience))
    }
}

fn installed_ruby() -> Option<PathBuf> {
    let paths = INSTALLATIONS.map(|(program, ruby)| (system_root().join(program), system_root().join(ruby)));
    paths.into_iter().find(|(program, ruby)| program.is_file() && ruby.is_file()).map(|(_, ruby)| ruby)
}
