//! `pupdeck file`.

use std::path::PathBuf;

use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::problem::Result;

#[derive(clap::Args)]
pub struct FileArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Copy a local file or folder to nodes
    Upload {
        /// A path, or MODULE/FILE
        source: String,
        /// Its path on the nodes, or a folder there to put it in
        destination: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Copy a file or folder from nodes
    Download {
        /// A path on the nodes
        source: String,
        /// A local folder, which gains one folder for each node
        destination: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
}

pub async fn run(args: FileArgs, call: &Invocation) -> Result<Exit> {
    let (request, options) = match args.verb {
        Verb::Upload { source, destination, options } => (JobRequest::Upload { source, destination }, options),
        Verb::Download { source, destination, options } => (JobRequest::Download { source, destination }, options),
    };
    super::start(call, &options, request).await
}
