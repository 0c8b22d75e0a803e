//! `pupdeck apply`.

use super::puppet::PuppetFlags;
use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::problem::{Problem, Result};

#[derive(clap::Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    flags: PuppetFlags,
    #[command(flatten)]
    options: RunOptions,
}

pub async fn run(ApplyArgs { flags, options }: ApplyArgs, call: &Invocation) -> Result<Exit> {
    let repo = call.session.control_repo().ok_or_else(|| {
        Problem::usage("apply needs a control repository")
            .next("Give it with --control-repo DIR. For code that is already on the nodes, use `pupdeck puppet run`.")
    })?;
    super::start(call, &options, JobRequest::Apply { repo, run: flags.into() }).await
}
