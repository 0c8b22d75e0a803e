//! `pupdeck apply`.

use std::path::PathBuf;

use super::puppet::PuppetFlags;
use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::jobs::puppet::{CompiledIn, Manifest};
use crate::pql::Selectors;
use crate::problem::{Problem, Result};

#[derive(clap::Args)]
pub struct ApplyArgs {
    /// Apply this manifest, with the Bolt project's modules and Hiera, in place of a control repository
    manifest: Option<PathBuf>,
    /// Apply this Puppet code, as a manifest
    #[arg(long, value_name = "CODE", conflicts_with = "manifest")]
    execute: Option<String>,
    /// Compile the control repository on this machine, and send each node only its catalog; with --class, of that class
    #[arg(long, conflicts_with_all = ["manifest", "execute"])]
    compile_here: bool,
    #[command(flatten)]
    flags: PuppetFlags,
    #[command(flatten)]
    options: RunOptions,
}

pub async fn run(
    ApplyArgs { manifest, execute, compile_here, flags, options }: ApplyArgs,
    call: &Invocation,
) -> Result<Exit> {
    if let Some(manifest) = manifest.map(Manifest::File).or(execute.map(Manifest::Code)) {
        if call.session.options().control_repo.is_some() {
            return Err(Problem::usage("a manifest is applied with the Bolt project, not with --control-repo")
                .next("Leave one of them out. --compile-here --class applies one class of a control repository."));
        }
        return super::start(call, &options, JobRequest::ApplyManifest { manifest, run: flags.into() }).await;
    }
    let repo = call.session.control_repo().ok_or_else(|| {
        Problem::usage("apply needs a control repository or a manifest")
            .next("Give it with --control-repo DIR. For code that is already on the nodes, use `pupdeck puppet run`.")
    })?;
    if !compile_here {
        return super::start(call, &options, JobRequest::Apply { repo, run: flags.into(), compiled: CompiledIn::Node })
            .await;
    }
    // The class selects the nodes too, but only if nothing else does.
    let others = Selectors { class: None, ..call.selectors.clone() };
    let is_only_selector = others.is_empty() && options.targets.targets.is_empty() && options.targets.rerun.is_none();
    let selectors = if is_only_selector { call.selectors.clone() } else { others };
    let job = JobRequest::Apply {
        repo,
        run: flags.into(),
        compiled: CompiledIn::Here { class: call.selectors.class.clone() },
    };
    super::start(&Invocation { session: call.session.clone(), selectors, format: call.format }, &options, job).await
}
