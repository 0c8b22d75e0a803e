//! Arguments, one file for each subcommand, and output formats.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
