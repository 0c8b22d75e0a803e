//! The steps that copy files, through a command's input and output so that a node needs no SFTP.
//!
//! Start at `upload.rs`. `download.rs` also keeps a node's file names from leading out of the local folder.

mod download;
mod upload;

use serde_json::json;

pub use self::download::DownloadStep;
pub use self::upload::UploadStep;
use crate::problem::{Problem, Result};
use crate::run::StepResult;

/// What is kept of a failed copy's messages, for its result.
const MOST_COMPLAINT_BYTES: usize = 4096;

fn check_remote_path(path: &str) -> Result<()> {
    if path.trim().is_empty() {
        return Err(Problem::usage("the path on the nodes is empty").next("Give one, such as /tmp/."));
    }
    Ok(())
}

#[derive(Default)]
struct Complaint(Vec<u8>);

impl Complaint {
    fn add(&mut self, bytes: &[u8]) {
        self.0.extend(bytes.iter().take(MOST_COMPLAINT_BYTES - self.0.len()));
    }

    fn into_result(self, doing: &str) -> StepResult {
        failure(doing, String::from_utf8_lossy(&self.0).trim())
    }
}

fn failure(doing: &str, cause: &str) -> StepResult {
    let message = format!("Could not {doing}: {cause}");
    StepResult::failed(format!("could not {doing}")).with_error(
        "puppetlabs.tasks/task_file_error",
        "WRITE_ERROR",
        &message,
        json!({}),
    )
}
