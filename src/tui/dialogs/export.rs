//! Saves what a screen shows to a file that the user names.

use std::path::{Path, PathBuf};

use super::Prompt;
use crate::model::Table;
use crate::problem::{Problem, Result, ResultExt};
use crate::text;
use crate::tui::widgets::TextField;
use crate::tui::{Cx, Effect, QueryContext, Screen};

pub fn export<S: Screen>(cx: &mut Cx<S>, title: &str, table: Table) {
    ask_for_path(cx, title, &text::count_of(table.rows.len(), "row"), move |path, cx| {
        write(encode(&table, &path), path, cx);
    });
}

/// For rows that the screen does not hold, which `what` describes. They are fetched once the file has a name.
pub fn export_fetched<S: Screen, F>(
    cx: &mut Cx<S>,
    title: &str,
    what: &str,
    fetch: impl FnOnce(QueryContext) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Result<Table>> + Send + 'static,
{
    ask_for_path(cx, title, what, move |path, cx| {
        let named = path.clone();
        let fetch = fetch.clone();
        let content = |context| async move { encode(&fetch(context).await?, &named) };
        cx.lasting_query("export", content, |_, content, cx| write(content, path, cx));
    });
}

fn encode(table: &Table, path: &Path) -> Result<Vec<u8>> {
    let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let mut content = Vec::new();
    if is_json { table.write_json(&mut content) } else { table.write_csv(&mut content) }.or_failed("cannot export")?;
    Ok(content)
}

fn ask_for_path<S: Screen>(
    cx: &mut Cx<S>,
    title: &str,
    what: &str,
    named: impl Fn(PathBuf, &mut Cx<Prompt>) + 'static,
) {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let suggested = format!("{}.csv", words.take(6).collect::<Vec<_>>().join("-").to_lowercase());
    let help = format!("{what}. A name that ends in .json gives JSON; any other gives CSV.");
    let prompt = Prompt::new("Save as", &help, TextField::new(suggested), move |name, cx| {
        if name.trim().is_empty() {
            return Err(Problem::usage("the file has no name").next("Type one, such as rows.csv."));
        }
        named(name.trim().into(), cx);
        Ok(())
    });
    cx.open(prompt.boxed());
}

/// The prompt stays until the file is written, so that keys meant for another name cannot reach the page.
fn write(content: Result<Vec<u8>>, path: PathBuf, cx: &mut Cx<Prompt>) {
    let done = cx.reply(Prompt::saved);
    match content {
        Ok(content) => cx.effect(Effect::Save { path, content, done }),
        Err(problem) => done.send(Err(problem)),
    }
}
