//! `pupdeck` with no subcommand.

use std::env;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::{Exit, Invocation, launch};
use crate::pql::Selectors;
use crate::problem::{Problem, ProblemKind, Result};
use crate::session::Session;
use crate::text;
use crate::tui::runtime::{self, ConsoleExit};
use crate::tui::{App, Display, Keymap, Setup, Theme};
use crate::views::nodes::find_node;

/// `node` is a name or a part of one.
pub async fn run(call: &Invocation, node: Option<&str>) -> Result<Exit> {
    let session = &call.session;
    let settings = &session.settings().console;
    let display = Display {
        has_colour: variable("NO_COLOR").is_none(),
        has_unicode: settings.ascii.map_or_else(is_locale_utf8, |ascii| !ascii),
    };
    // Opened while the console is set up. Whatever is wrong with it comes up again at the first query.
    let opening = session.clone();
    tokio::spawn(async move { opening.source().await });
    let setup = setup(session, &call.selectors).await?;
    let certname = match node {
        Some(name) => Some(named_node(session, name).await?),
        None => None,
    };
    session.ask_with(Arc::new(session.active_runs().clone()));
    let (mut app, inbox) = App::new(session.clone(), setup);
    if let Some(certname) = certname {
        app.open_node(&certname);
    }
    let ending = runtime::run(&mut app, inbox, display).await;
    let session = app.session().clone();
    drop(app);
    let why = match ending {
        Ok(ConsoleExit::Quit) => "the console was closed",
        Ok(ConsoleExit::HungUp) => "the terminal closed",
        Ok(ConsoleExit::Signalled) => "the console was signalled",
        Err(_) => "the console failed",
    };
    launch::see_out(&session, why).await?;
    Ok(if ending? == ConsoleExit::Quit { Exit::Success } else { Exit::Interrupted })
}

/// The word may as well be a wrong subcommand, so not finding it is bad usage.
async fn named_node(session: &Session, name: &str) -> Result<String> {
    let found = async { find_node(&*session.source().await?, name).await }.await;
    found.map_err(|problem| {
        let problem = problem.within(format!("`{}` is no command, so it was taken for a node", text::fit(name, 80)));
        Problem { kind: ProblemKind::Usage, ..problem }
    })
}

/// What the command line and the settings ask of the console.
pub async fn setup(session: &Session, selectors: &Selectors) -> Result<Setup> {
    let options = session.options();
    let settings = &session.settings().console;
    let folder = &session.paths().config_dir;
    let theme = Theme::load(options.theme.as_ref().unwrap_or(&settings.theme), Some(folder))?;
    let keymap = Keymap::load(options.keymap.as_ref().unwrap_or(&settings.keymap), Some(folder))?;
    // The environment is kept apart, so that its guard holds however the rest of the scope changes.
    let narrowing = session.scope(&Selectors { env: None, ..selectors.clone() }).await?;
    let in_environment = session.scope(&Selectors { env: selectors.env.clone(), ..Selectors::default() }).await?;
    let environment = selectors.env.clone().map(|name| (name, in_environment));
    Ok(Setup { narrowing, environment, theme, keymap, local_zone: TimeZone::system() })
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_locale_utf8() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    locale.to_lowercase().replace('-', "").contains("utf8")
}
