//! Copies a local file or folder to each node.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use async_trait::async_trait;
use serde_json::json;

use super::Complaint;
use crate::jobs::ExecOptions;
use crate::jobs::remote::{Bundle, BundleEntry, Script};
use crate::jobs::script::base_name;
use crate::problem::{Result, ResultExt};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::text;

pub struct UploadStep {
    shown: String,
    name: String,
    bundle: Bundle,
    destination: String,
    options: ExecOptions,
}

impl UploadStep {
    pub fn new(shown: &str, source: &Path, destination: &str, options: ExecOptions) -> Result<Self> {
        super::check_remote_path(destination)?;
        let unreadable = format!("cannot read {}", source.display());
        let metadata = source.metadata().or_usage(&unreadable)?;
        let bundle = if metadata.is_dir() {
            Bundle::of_members(&BundleEntry::walk(source, Path::new(""), false, |_| true)?)?
        } else {
            Bundle::of_file(source, metadata.mode())?
        };
        let named =
            if source.file_name().is_some() { source.into() } else { source.canonicalize().or_usage(unreadable)? };
        Ok(Self { shown: shown.into(), name: base_name(&named), bundle, destination: destination.into(), options })
    }

    /// As Bolt's `write_file`, which leaves the file to its owner alone.
    pub fn of_text(content: &str, destination: &str, options: ExecOptions) -> Result<Self> {
        super::check_remote_path(destination)?;
        let name = base_name(Path::new(destination));
        Ok(Self {
            shown: name.clone(),
            name,
            bundle: Bundle::of_text(content, 0o600)?,
            destination: destination.into(),
            options,
        })
    }
}

#[async_trait]
impl Step for UploadStep {
    fn spec(&self) -> StepSpec {
        let recipe = json!({"sha256": self.bundle.digest(), "destination": self.destination});
        StepSpec { recipe, ..self.options.spec("upload", &self.shown) }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let script = Script::new("upload", include_str!("upload.sh"), &self.options.run_as, node);
        let script =
            script.set("PATH", &self.destination).set("NAME", &self.name).send(String::new(), &self.bundle, node);
        let mut complaint = Complaint::default();
        let ended = script.run(node, |stream, bytes, pane| {
            complaint.add(bytes);
            pane.write(stream, bytes);
        });
        if ended.await? != 0 {
            return Ok(complaint.into_result("upload"));
        }
        node.pane().say(&format!("Uploaded '{}' to '{}'", self.shown, self.destination));
        let message = format!("Uploaded '{}' to '{}:{}'", self.shown, node.target().host, self.destination);
        Ok(StepResult::ok(format!("sent {}", text::bytes(self.bundle.size()))).with("_output", message))
    }
}
