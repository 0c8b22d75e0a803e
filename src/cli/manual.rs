//! `pupdeck man`, made from the command line's own definition.

use std::io::{self, Write};

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::{Exit, arguments, output};
use crate::problem::Result;

const EXIT_STATUS: [(&str, &str); 5] = [
    ("0", "All is well."),
    ("1", "A node or the server failed, or a run matched nothing."),
    ("2", "Bad usage or settings."),
    ("3", "Refused: read-only, against policy or not confirmed."),
    ("130", "Interrupted."),
];

const FILES: [(&str, &str); 4] = [
    ("~/.config/pupdeck/config.toml", "Settings and contexts. Themes, keymaps and saved queries are beside it."),
    ("~/.local/state/pupdeck/", "Journals of runs, and query history."),
    ("/etc/pupdeck/policy.toml", "The system policy: who may run, and where runs are recorded."),
    ("~/.puppetlabs/client-tools/puppetdb.conf", "One of the other tools' files that can name PuppetDB."),
];

/// One page: the shared options once, then each subcommand with its own.
pub fn man() -> Result<Exit> {
    output::print(|out| {
        let page = Man::new(arguments::definition().long_about(arguments::INVITATION));
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        page.render_description_section(out)?;
        page.render_options_section(out)?;
        let mut roff = Roff::new();
        roff.control("SH", ["COMMANDS"]);
        let mut own = arguments::own_definition().disable_help_subcommand(true).disable_help_flag(true);
        own.build();
        for command in own.get_subcommands() {
            describe(command, &mut roff);
        }
        roff.to_writer(out)?;
        list("EXIT STATUS", &EXIT_STATUS, out)?;
        list("FILES", &FILES, out)
    })
    .map(|()| Exit::Success)
}

fn describe(command: &clap::Command, roff: &mut Roff) {
    if command.has_subcommands() {
        return command.get_subcommands().filter(|inner| !inner.is_hide_set()).for_each(|inner| describe(inner, roff));
    }
    let usage = command.clone().render_usage().to_string();
    roff.control("SS", [usage.trim_start_matches("Usage: ").lines().next().unwrap_or_default()]);
    roff.text([roman(command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default())]);
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
        let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
        item(roff, &format!("{short}{arg}"), &arg.get_help().map(ToString::to_string).unwrap_or_default());
    }
}

fn list(heading: &str, items: &[(&str, &str)], out: &mut dyn Write) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [heading]);
    for (term, meaning) in items.iter() {
        item(&mut roff, term, meaning);
    }
    roff.to_writer(out)
}

fn item(roff: &mut Roff, term: &str, meaning: &str) {
    roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}
