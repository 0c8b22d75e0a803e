//! Triage and browsing, on a real PuppetDB. The checks are the ones that the embedded engine passes.

#[path = "../../offline/triage/browse_checks.rs"]
mod browse_checks;
#[path = "../../offline/triage/fleet.rs"]
mod fleet;
#[path = "../../offline/triage/list_checks.rs"]
mod list_checks;
mod real_puppet;
mod refresh;
#[path = "../../offline/triage/triage_checks.rs"]
mod triage_checks;

use std::sync::LazyLock;

use jiff::Timestamp;
use pupdeck::pql::Scope;
use pupdeck::session::{Options, Session};
use pupdeck::source::queries::ScopedSource;

use self::fleet::Fleet;
use crate::support::home::{Ended, Home};
use crate::support::lab;

/// PostgreSQL's index on titles refuses much more.
const LONGEST_TITLE: usize = 2_000;

/// New each time, since the server keeps the reports of earlier test runs.
fn domain(name: &str) -> String {
    format!("{name}{}.test", Timestamp::now().as_millisecond())
}

fn submit(fleet: &mut Fleet) {
    for command in std::mem::take(&mut fleet.commands) {
        lab::submit(command.name, command.version, &command.payload);
    }
}

fn fleet() -> &'static Fleet {
    static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
        let mut fleet = Fleet::troubled(&domain("triage"));
        submit(&mut fleet);
        fleet
    });
    &FLEET
}

fn only(fleet: &Fleet) -> String {
    format!("certname ~ '{}$'", fleet.domain)
}

fn home(settings: &str) -> (Home, std::path::PathBuf) {
    let home = Home::new();
    let path = home.write_settings(&format!("{settings}\n[puppetdb]\nserver_urls = ['{}']", lab::SCRATCH_PUPPETDB));
    (home, path)
}

async fn scoped_to(fleet: &Fleet) -> ScopedSource {
    let (_home, config) = home("");
    let session = Session::open(Options { config: Some(config), ..Options::default() }).unwrap();
    ScopedSource::new(session.source().await.unwrap(), Scope::parse(&only(fleet)).unwrap(), session.settings())
}

async fn scoped() -> ScopedSource {
    scoped_to(fleet()).await
}

/// Runs a command on the troubled fleet.
fn pupdeck(settings: &str, args: &[&str]) -> Ended {
    home(settings).0.run(&[&["-q", &only(fleet())], args].concat())
}

fn failures(settings: &str, args: &[&str]) -> Ended {
    pupdeck(settings, &[&["failures"], args].concat())
}
