//! The plan functions that work on this machine alone.

use std::fs;
use std::time::Duration;

use serde_json::Value;

use crate::evaluator::{Host, PuppetFault};
use crate::jobs::builder::LocalPaths;
use crate::problem::{Problem, Result, ResultExt};
use crate::text::file;

/// `arguments` are those of the function's call.
pub async fn answer(name: &str, arguments: &Value, paths: &LocalPaths) -> Result<Value, PuppetFault> {
    let first = arguments[0].as_str().unwrap_or_default();
    let found = || paths.modules.file(first, &paths.working_dir);
    let own = paths.working_dir.join(first);
    let answer = match name {
        "ctrl::sleep" => {
            let seconds = arguments[0].as_f64().unwrap_or_default().clamp(0.0, f64::from(u32::MAX));
            tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
            return Ok(Value::Null);
        }
        "system::env" => return Ok(std::env::var(first).ok().into()),
        "file::exists" => return Ok(found().is_ok().into()),
        "file::readable" => return Ok(found().is_ok_and(|path| fs::File::open(path).is_ok()).into()),
        "file::read" => found().and_then(|path| read_as_it_is(&path)).map(Into::into),
        "file::write" => fs::write(own, arguments[1].as_str().unwrap_or_default()).or_failed(first).map(Into::into),
        "file::delete" => fs::remove_file(own).or_failed(first).map(Into::into),
        "dir::children" => children(first, paths).map(Into::into),
        _ => return ().answer(name, Value::Null).await,
    };
    answer.map_err(|problem| match name {
        "dir::children" => PuppetFault { kind: "bolt/file-error".into(), ..problem.into() },
        _ => PuppetFault::mistake(problem),
    })
}

/// A plan may pass the content on, so its line ends and any byte-order mark stay.
fn read_as_it_is(path: &std::path::Path) -> Result<String> {
    if path.metadata().is_ok_and(|about| !about.is_file() || about.len() > file::USUAL_LIMIT) {
        let limit = crate::text::bytes(file::USUAL_LIMIT);
        return Err(Problem::usage(format!("{} is not a file of at most {limit}", path.display())));
    }
    fs::read_to_string(path).or_failed(format!("cannot read {}", path.display()))
}

/// Of a folder in a module, or else on this machine.
fn children(written: &str, paths: &LocalPaths) -> Result<Vec<String>> {
    let in_module = paths.modules.dir(written).or_else(|| paths.modules.inside(written));
    let folder = in_module.unwrap_or_else(|| paths.working_dir.join(written));
    let entries = folder.read_dir().or_failed(format!("cannot list {written}"))?.flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.sort();
    Ok(names)
}
