//! `pupdeck` with no subcommand.

use super::{Call, Exit};
use crate::problem::{Problem, Result};

pub async fn run(_call: &Call) -> Result<Exit> {
    Err(Problem::failed("the console is not built yet"))
}
