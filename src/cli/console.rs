//! `pupdeck` with no subcommand.

use std::env;

use super::{Call, Exit, output};
use crate::problem::Result;
use crate::run::{ActiveRuns, Stage};
use crate::runtime::{self, Ending};
use crate::ui::{App, Display, Keymap, Theme};

pub async fn run(call: &Call) -> Result<Exit> {
    let session = &call.session;
    let (options, settings, folder) = (session.options(), &session.settings().console, &session.paths().config_dir);
    let theme = Theme::load(options.theme.as_ref().unwrap_or(&settings.theme), Some(folder))?;
    let keymap = Keymap::load(options.keymap.as_ref().unwrap_or(&settings.keymap), Some(folder))?;
    let display = Display {
        has_colour: variable("NO_COLOR").is_none(),
        has_unicode: settings.ascii.map_or_else(is_locale_utf8, |ascii| !ascii),
    };
    let (mut app, inbox) = App::new(session.clone(), call.scope().await?, theme, keymap);
    let ending = runtime::run(&mut app, inbox, display).await;
    let runs = app.session().active_runs().clone();
    drop(app);
    let why = match ending {
        Ok(Ending::Quit) => "the console was closed",
        Ok(Ending::HungUp) => "the terminal closed",
        Ok(Ending::Signalled) => "the console was signalled",
        Err(_) => "the console failed",
    };
    outlast(&runs, why).await;
    Ok(if ending? == Ending::Quit { Exit::Success } else { Exit::Interrupted })
}

/// Starts no new node, and stays until the running ones are recorded. Each Ctrl-C stops them a stage harder.
async fn outlast(runs: &ActiveRuns, why: &str) {
    let mut stage = Stage::Drain;
    while !runs.list().is_empty() {
        output::note(match stage {
            Stage::Drain => "Waiting for the nodes that are running; no new one will start. Ctrl-C sends them TERM.",
            Stage::Term => "Sent TERM. Ctrl-C sends KILL.",
            Stage::Kill => "Sent KILL.",
        });
        tokio::select! {
            () = runs.wind_down(stage, why) => return,
            Ok(()) = tokio::signal::ctrl_c() => stage = Stage::after(Some(stage)),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_locale_utf8() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    locale.to_lowercase().replace('-', "").contains("utf8")
}
