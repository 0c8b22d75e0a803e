//! What the lower layers' hints call each option.

use crate::problem::UserOption;

pub fn flag(option: UserOption) -> String {
    format!("--{}", <&str>::from(option))
}

/// What the console cannot change is still given as a flag when starting it.
pub fn in_console(option: UserOption) -> String {
    match option {
        UserOption::Reason => "the Reason field".into(),
        other => flag(other),
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::cli::arguments;

    fn has_flag(command: &clap::Command, flag: &str) -> bool {
        command.get_arguments().filter_map(clap::Arg::get_long).any(|long| format!("--{long}") == flag)
            || command.get_subcommands().any(|inner| has_flag(inner, flag))
    }

    #[test]
    fn every_option_in_a_hint_is_a_flag_of_some_command() {
        let definition = arguments::definition();
        for &option in UserOption::VARIANTS {
            assert!(has_flag(&definition, &flag(option)), "{option:?}");
        }
    }
}
