//! Saves what a screen shows to a file that the user names.

use std::path::Path;

use crate::model::Table;
use crate::problem::{Doing, Result};
use crate::text;
use crate::ui::widgets::Field;
use crate::ui::{Cx, Effect, Screen};

pub fn export<S: Screen>(cx: &mut Cx<S>, title: &str, table: Table) {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = format!("{}.csv", words.take(6).collect::<Vec<_>>().join("-").to_lowercase());
    let help = format!(
        "{}. A name that ends in .json gives JSON; any other gives CSV.",
        text::count_of(table.rows.len(), "row")
    );
    save(cx, &help, &name, move |path| {
        let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let mut content = Vec::new();
        if is_json { table.write_json(&mut content) } else { table.write_csv(&mut content) }
            .or_failed("cannot export")?;
        Ok(content)
    });
}

/// Asks for a file name, if the policy allows that, and writes a new private file.
pub fn save<S: Screen>(
    cx: &mut Cx<S>,
    help: &str,
    suggested_name: &str,
    content: impl FnOnce(&Path) -> Result<Vec<u8>> + Send + 'static,
) {
    if let Err(problem) = cx.session.policy().allow_local_paths() {
        return cx.complain(problem);
    }
    super::prompt(cx, "Save as", help, Field::new(suggested_name), |_, name, cx| {
        let path = Path::new(name.trim());
        let done = cx.reply(|_, saved: Result<std::path::PathBuf>, cx| match saved {
            Ok(path) => cx.say(format!("Saved {}", path.display())),
            Err(problem) => cx.complain(problem),
        });
        match content(path) {
            Ok(content) => cx.effect(Effect::Save { path: path.into(), content, done }),
            Err(problem) => done.send(Err(problem)),
        }
    });
}
