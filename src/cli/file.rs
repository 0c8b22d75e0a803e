//! `pupdeck file`.

use super::{Call, Exit};
use crate::problem::{Problem, Result};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _call: &Call) -> Result<Exit> {
    Err(Problem::failed("`file` is not built yet"))
}
