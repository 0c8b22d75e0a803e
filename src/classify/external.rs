//! An external node classifier: YAML with a node's classes, parameters and environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::FileLocation;
use crate::policy::Permit;
use crate::problem::{Problem, Result, ResultExt};
use crate::text::{self, file};
use crate::yaml::{self, YamlContent, YamlNode};

const PATIENCE: Duration = Duration::from_secs(30);

pub enum ExternalClassifier {
    Folder(PathBuf),
    /// Without a permit the program is never started, and what it would say is unknown.
    Program {
        program: PathBuf,
        arguments: Vec<String>,
        permit: Result<Permit>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct EncResult {
    pub classes: Vec<(String, FileLocation)>,
    /// For the classes that it gives any, which may decide what those declare.
    pub class_parameters: Map<String, Value>,
    pub parameters: Map<String, Value>,
    pub environment: Option<String>,
    /// Why the classifier was not asked.
    pub withheld: Option<String>,
}

/// What a classifier program has said of each node, failures too, so that it need not be started again.
#[derive(Default)]
pub struct EncResults(Mutex<HashMap<String, Result<EncResult>>>);

impl EncResults {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Result<EncResult>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ExternalClassifier {
    /// The text of a node's file in a folder of answers, and its path.
    pub fn saved_answer(folder: &Path, certname: &str) -> Result<Option<(String, PathBuf)>> {
        check_name(certname)?;
        if !folder.is_dir() {
            return Err(Problem::usage(format!("{} is not a folder", folder.display()))
                .next("Correct classify.external in the settings."));
        }
        let path = folder.join(format!("{certname}.yaml"));
        Ok(file::read_if_present(&path)?.map(|text| (text, path)))
    }

    pub async fn ask(&self, certname: &str, known: &EncResults) -> Result<EncResult> {
        match self {
            Self::Folder(folder) => match Self::saved_answer(folder, certname)? {
                Some((text, path)) => EncResult::parse(&text, path.to_string_lossy().into()),
                None => Ok(EncResult::default()),
            },
            Self::Program { permit: Err(refusal), .. } => {
                let withheld = format!("the external classifier was not run: {}", refusal.cause);
                Ok(EncResult { withheld: Some(withheld), ..EncResult::default() })
            }
            Self::Program { program, arguments, permit: Ok(permit) } => {
                check_name(certname)?;
                if let Some(verdict) = known.lock().get(certname) {
                    return verdict.clone();
                }
                let output = tokio::time::timeout(PATIENCE, run(permit, program, arguments, certname)).await;
                let output = output.unwrap_or_else(|_| Err(Problem::failed(format!("no answer in {PATIENCE:?}"))));
                let name = format!("{} {certname}", program.display());
                let verdict = output
                    .map_err(|problem| problem.within(&name).next("Try that command by hand."))
                    .and_then(|output| EncResult::parse(&output, format!("output of {}", program.display()).into()));
                known.lock().insert(certname.into(), verdict.clone());
                verdict
            }
        }
    }
}

/// Nodes choose their own names, which must not become a flag or a path.
fn check_name(certname: &str) -> Result<()> {
    if certname.starts_with(['-', '.']) || certname.contains(['/', '\0']) {
        return Err(Problem::failed(format!("{certname:?} is not a name that can be given to the classifier"))
            .next("Deactivate that node, or give it another certname."));
    }
    Ok(())
}

async fn run(_: &Permit, program: &Path, arguments: &[String], certname: &str) -> Result<String> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).arg(certname).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().or_usage("cannot start it")?;
    let (stdout, stderr) = tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
    let status = child.wait().await.or_failed("cannot wait for it")?;
    if !status.success() {
        return Err(Problem::failed(format!("{status}: {}", text::fit(stderr.trim(), 300))));
    }
    Ok(stdout)
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(file::USUAL_LIMIT + 1).read_to_end(&mut bytes).await.or_failed("cannot read its output")?;
    }
    file::read_from(bytes.as_slice(), "its output", file::USUAL_LIMIT)
}

impl EncResult {
    pub fn parse(text: &str, file: Arc<str>) -> Result<Self> {
        let root = yaml::parse(text, &file)?;
        let bad = |node: &YamlNode, cause: &str| {
            Problem::usage(format!("{file}, line {}: {cause}", node.line))
                .next("A classifier gives a hash of `classes`, `parameters` and `environment`.")
        };
        if root.as_map().is_none() && !root.is_null() {
            return Err(bad(&root, "expected a hash"));
        }
        // Classifiers written in Ruby often use symbols as keys.
        let section = |key: &str| root.get(key).or_else(|| root.get(&format!(":{key}"))).filter(|node| !node.is_null());
        let class =
            |name: &str, node: &YamlNode| (name.to_owned(), FileLocation { file: file.clone(), line: node.line });
        let classes = match section("classes") {
            None => Vec::new(),
            Some(YamlNode { content: YamlContent::Map(classes), .. }) => {
                classes.iter().map(|(name, at)| class(name, at)).collect()
            }
            Some(YamlNode { content: YamlContent::List(items), .. }) => {
                let named =
                    |item| Ok(class(YamlNode::as_text(item).ok_or_else(|| bad(item, "expected a class name"))?, item));
                items.iter().map(named).collect::<Result<_>>()?
            }
            Some(other) => return Err(bad(other, "`classes` must be a list or a hash")),
        };
        let parameters = match section("parameters").map(|node| (node, node.to_json())) {
            None => Map::new(),
            Some((_, Value::Object(parameters))) => parameters,
            Some((other, _)) => return Err(bad(other, "`parameters` must be a hash")),
        };
        let environment = section("environment").and_then(YamlNode::as_text).map(String::from);
        let with_parameters = |(_, class): &(&String, &YamlNode)| class.as_map().is_some_and(|given| !given.is_empty());
        let listed = section("classes").and_then(YamlNode::as_map).into_iter().flatten();
        let class_parameters =
            listed.filter(with_parameters).map(|(name, given)| (name.clone(), given.to_json())).collect();
        Ok(Self { classes, class_parameters, parameters, environment, withheld: None })
    }
}
