//! The shell scripts that steps run on nodes.
//!
//! A script's text is fixed. What varies, and may be secret, travels in its environment and its standard input.
//!
//! Start at [`Script`]. `bundle.rs` holds the local files that go with one.

mod bundle;

pub use self::bundle::{Bundle, BundleEntry};
use crate::problem::{Result, ResultExt};
use crate::run::{Abort, NodeRun, Outcome, Pane};
use crate::transport::{Exec, RunAs, Stdin, Stream};

/// What the first line of each script starts with. Its name follows.
pub const HEADER: &str = "# pupdeck:";
/// Receives a bundle and runs a program from it, with the first line of the input as the program's own.
pub const PROGRAM: &str = include_str!("program.sh");

pub struct Script {
    exec: Exec,
    work_dir: String,
}

impl Script {
    pub fn new(name: &str, body: &str, run_as: &RunAs, node: &NodeRun) -> Self {
        let mut id = [0; 12];
        aws_lc_rs::rand::fill(&mut id).expect("the system gives random numbers");
        let id = hex::encode(id);
        let tmpdir = node.target().login.tmpdir.as_deref().unwrap_or("/tmp");
        let work_dir = format!("{tmpdir}/.pupdeck.{id}");
        Self { exec: Exec::new(text(name, body)).run_as(run_as.clone()), work_dir }.set("ID", id).set("TMPDIR", tmpdir)
    }

    /// Where `make_work "$PUPDECK_TMPDIR"` puts the script's private folder.
    pub fn work_dir(&self) -> &str {
        &self.work_dir
    }

    /// Sets `PUPDECK_<name>`.
    #[must_use]
    pub fn set(self, name: &str, value: impl Into<String>) -> Self {
        self.env([(format!("PUPDECK_{name}"), value.into())])
    }

    /// Sets `PUPDECK_<name>` to words that `eval "set -- ..."` gives back.
    pub fn set_words(self, name: &str, words: &[String]) -> Result<Self> {
        Ok(self.set(name, shlex::try_join(words.iter().map(String::as_str)).or_usage("an argument")?))
    }

    #[must_use]
    pub fn env(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.exec.env.extend(variables);
        self
    }

    /// Sends `head`, then the bundle for `receive`.
    #[must_use]
    pub fn send(mut self, head: String, bundle: &Bundle, node: &NodeRun) -> Self {
        self.exec.stdin = Stdin::Stream(bundle.reader(head, node.progress().clone()));
        self.set("SIZE", bundle.size().to_string()).set("MODE", bundle.mode())
    }

    /// Gives the exit code. A killed script cannot remove its own folder, so another is sent to do that.
    pub async fn run(
        self,
        node: &mut NodeRun,
        filter: impl FnMut(Stream, &[u8], &mut Pane) + Send,
    ) -> Result<i32, Abort> {
        let is_place =
            |(name, _): &&(String, String)| ["PUPDECK_ID", "PUPDECK_TMPDIR", "PUPDECK_PATH"].contains(&&**name);
        let env = self.exec.env.iter().filter(is_place).cloned().collect();
        let clean = Exec { env, ..Exec::new(text("clean", include_str!("clean.sh"))).run_as(self.exec.run_as.clone()) };
        let ended = node.exec_with(self.exec, filter).await;
        let was_stopped = ended.as_ref().is_err_and(|Abort(result)| result.ending.outcome == Outcome::Cancelled);
        if was_stopped && !node.clean_up(clean).await {
            node.pane().say("could not check that the temporary files are gone");
        }
        ended
    }
}

fn text(name: &str, body: &str) -> String {
    let lines = [include_str!("common.sh"), body].into_iter().flat_map(str::lines).map(str::trim_start);
    let code: Vec<&str> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    format!("{HEADER}{name}\n{}\n", code.join("\n"))
}
