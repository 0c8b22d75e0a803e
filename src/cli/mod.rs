//! The command line: its grammar, one file for each subcommand, and output formats.
//!
//! Start at [`main`], then `arguments.rs`. The subcommands that run a job are in `jobs/`, and `launch/` confirms and
//! follows a run on a terminal. `lists.rs` makes a subcommand of each list in `views`.

pub mod arguments;
mod check;
mod choices;
mod classes;
mod completion;
mod confined;
pub mod console;
mod doctor;
mod failures;
mod impact;
mod incident;
mod inventory;
mod jobs;
mod launch;
mod layout;
mod lists;
mod log;
mod long_table;
mod lookup;
mod manual;
mod node;
mod nodes;
pub mod option_names;
pub mod output;
mod query;
mod run_options;
mod runs;
mod scope;
mod selectors;
mod session_flags;
mod snapshot;
mod terraform;
mod unmatched;
mod usage_hints;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use self::arguments::{Command, CommandLine};
pub use self::output::Format;
use self::output::FormatFlag;
use crate::classify::Classifier;
use crate::pql::{self, Scope, Selectors};
use crate::problem::{Problem, ProblemKind, Result, ResultExt};
use crate::session::Session;

/// What every subcommand is given.
pub struct Invocation {
    pub session: Session,
    pub selectors: Selectors,
    pub format: Format,
}

impl Invocation {
    /// The nodes that the selectors pick.
    pub async fn scope(&self) -> Result<Scope> {
        let (scope, warnings) = self.session.scope_and_warnings(&self.selectors).await?;
        for warning in warnings {
            output::note(format_args!("warning: {warning}"));
        }
        Ok(scope)
    }

    async fn classifier(&self) -> Result<Arc<Classifier>> {
        if let Some(remark) = self.session.unused_classify_settings() {
            output::note(format_args!("note: {remark}"));
        }
        self.session.classifier().await
    }
}

/// How a subcommand ends once it has said all there is to say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failed,
    Interrupted,
    Checked(check::CheckState),
}

pub fn main() -> ExitCode {
    if let Some(code) = crate::transport::ssh::helper::run() {
        return code;
    }
    if completion::answer() {
        return ExitCode::SUCCESS;
    }
    let words = match confined::words(std::env::args_os().collect()) {
        Ok(words) => words,
        Err(problem) => return report(&problem),
    };
    let line = match CommandLine::parse(&words).or_else(|error| CommandLine::naming_a_node(&words, error)) {
        Ok(line) => line,
        Err(error) if error.use_stderr() => {
            output::note(error.to_string().trim_end());
            if arguments::likely_subcommand(&words).is_some_and(|name| name == "check") {
                let is_for_prometheus = words.iter().any(|word| word.to_string_lossy().ends_with("prometheus"));
                return check::unknown(
                    &error.to_string(),
                    if is_for_prometheus { FormatFlag::Prometheus } else { FormatFlag::Table },
                );
            }
            return ProblemKind::Usage.exit_code().into();
        }
        Err(help) => help.exit(),
    };
    let check_format = matches!(line.command, Some(Command::Check(_))).then(|| line.shared.format.unwrap_or_default());
    let ended = tokio::runtime::Runtime::new().or_failed("cannot start").and_then(|runtime| {
        let ended = runtime.block_on(dispatch(line));
        // Long enough for tasks to drop their temporary files, without waiting on a blocked read or name lookup.
        runtime.shutdown_timeout(Duration::from_millis(200));
        ended
    });
    match ended {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::Failed) => ProblemKind::Failed.exit_code().into(),
        Ok(Exit::Interrupted) => ProblemKind::Interrupted.exit_code().into(),
        Ok(Exit::Checked(state)) => state.into(),
        Err(problem) => {
            let code = report(&problem);
            check_format.map_or(code, |format| check::unknown(&problem.cause, format))
        }
    }
}

fn report(problem: &Problem) -> ExitCode {
    if problem.kind != ProblemKind::OutputClosed {
        output::note(format_args!("pupdeck: {problem}"));
    }
    problem.kind.exit_code().into()
}

async fn dispatch(CommandLine { command, node, shared }: CommandLine) -> Result<Exit> {
    if command.is_none() && shared.log.is_verbose() {
        return Err(Problem::usage("-v would write over the console").next("Use --log-file FILE."));
    }
    shared.log.start(&shared.session)?;
    crate::problem::UserOption::name_with(if command.is_some() {
        option_names::flag
    } else {
        option_names::in_console
    });
    let format_flag = shared.format.unwrap_or_default();
    let is_check = matches!(command, Some(Command::Check(_)));
    let is_markdown = matches!(command, Some(Command::Impact(_))) && format_flag == FormatFlag::Markdown;
    // Made on demand: the manual and completions must not depend on anyone's settings.
    let call = || {
        let selectors = Selectors::from(shared.selectors);
        let format = if is_check || is_markdown { Format::Table } else { format_flag.try_into()? };
        selectors.query.iter().flat_map(|text| pql::advise_scope(text)).for_each(output::advise);
        let session = Session::open(shared.session.try_into()?)?;
        session.ask_with(Arc::new(launch::Keyboard::default()));
        Ok::<_, Problem>(Invocation { session, selectors, format })
    };
    let Some(command) = command else { return console::run(&call()?, node.as_deref()).await };
    match command {
        // Runs stop in stages, so they handle signals themselves.
        Command::Job(command) => jobs::run(command, &call()?).await,
        Command::Runs(args) => runs::run(args, &call()?).await,

        Command::Nodes(args) => interruptible(nodes::run(args, &call()?)).await,
        Command::Node(args) => interruptible(node::run(args, &call()?)).await,
        Command::Scope(args) => interruptible(scope::run(args, &call()?)).await,
        Command::Failures(args) => interruptible(failures::run(args, &call()?)).await,
        Command::Check(args) => {
            let call = call()?;
            interruptible(async { check::run(args, &call, format_flag).await.map(Exit::Checked) }).await
        }
        Command::Incident(args) => interruptible(incident::run(args, &call()?)).await,
        Command::List(args) => interruptible(lists::run(args, &call()?)).await,
        Command::Query(args) => interruptible(query::run(args, &call()?)).await,
        Command::Inventory(args) => interruptible(inventory::run(args, &call()?)).await,
        Command::Snapshot(args) => interruptible(snapshot::run(args, &call()?)).await,
        Command::Lookup(args) => interruptible(lookup::run(args, &call()?)).await,
        Command::Classes(args) => interruptible(classes::run(args, &call()?)).await,
        Command::Impact(args) => interruptible(impact::run(args, &call()?, is_markdown)).await,
        Command::Terraform(args) => interruptible(terraform::run(args, &call()?)).await,
        Command::Doctor(args) => interruptible(doctor::run(args, &call()?)).await,

        Command::Completions { shell } => completion::script(shell),
        Command::Man => manual::man(),
    }
}

/// Ctrl-C or TERM drops the work, which removes its temporary files. Work that is stuck in a blocking call gets a
/// second.
async fn interruptible(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let listen = |kind| signal(kind).or_failed("cannot listen for signals");
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let (tell, told) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        let _ = tell.send(());
        tokio::time::sleep(Duration::from_secs(1)).await;
        std::process::exit(ProblemKind::Interrupted.exit_code().into());
    });
    tokio::select! {
        ended = work => ended,
        _ = told => Err(Problem::new(ProblemKind::Interrupted, "interrupted")),
    }
}
