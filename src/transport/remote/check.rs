//! What can be refused about a command before any node is dialled.

use super::sudo::Escalation;
use crate::problem::UserOption;
use crate::text;
use crate::transport::{Exec, Failure, FailureKind, Login, is_variable_name};

/// Just under what Linux allows one argument or variable.
const LONGEST_WORD: usize = 128_000;

/// Every check that comes before a command is sent. `login_user` is who logs in, where that is known.
pub fn check(exec: &Exec, login: &Login, login_user: Option<&str>) -> Result<(), Failure> {
    check_word("the command", &exec.command)?;
    if login.plain == Some(true) && !exec.env.is_empty() {
        return Err(Failure::new(FailureKind::CommandError, "plain mode cannot set environment variables")
            .cure(format!("Leave {} out: it is for commands only.", UserOption::Plain)));
    }
    for (name, value) in &exec.env {
        if !is_variable_name(name) {
            let reason = format!("{name:?} cannot name an environment variable");
            return Err(Failure::new(FailureKind::CommandError, reason).cure("Use letters, digits and underscores."));
        }
        check_word(&format!("the value of {name}"), value)?;
    }
    if let Some(user) = exec.run_as.user(login)
        && Some(user) != login_user
    {
        Escalation::new(login, user)?;
    }
    Ok(())
}

fn check_word(what: &str, word: &str) -> Result<(), Failure> {
    let reason = if word.contains('\0') {
        format!("{what} holds a NUL byte")
    } else if word.len() > LONGEST_WORD {
        format!("{what} is longer than the limit of {} bytes", text::thousands(LONGEST_WORD))
    } else {
        return Ok(());
    };
    Err(Failure::new(FailureKind::CommandError, reason).cure("Send it as a script, a file or input."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::RunAs;

    fn refusal(exec: &Exec, login: &Login) -> Option<String> {
        exec.check(login).err().map(|failure| failure.reason)
    }

    fn with_variable(name: &str, value: &str) -> Exec {
        Exec { env: vec![(name.into(), value.into())], ..Exec::new("true") }
    }

    #[test]
    fn a_command_is_refused_for_its_length_or_a_nul_in_either_mode() {
        for plain in [None, Some(true)] {
            let login = Login { plain, ..Login::default() };
            assert_eq!(refusal(&Exec::new("x".repeat(128_000)), &login), None);
            assert_eq!(
                refusal(&Exec::new("x".repeat(128_001)), &login).unwrap(),
                "the command is longer than the limit of 128,000 bytes"
            );
            assert_eq!(refusal(&Exec::new("a\0b"), &login).unwrap(), "the command holds a NUL byte");
        }
    }

    #[test]
    fn variables_need_a_name_a_sendable_value_and_the_wrapper() {
        let login = Login::default();
        assert_eq!(refusal(&with_variable("A_1", "x"), &login), None);
        assert_eq!(refusal(&with_variable("1A", "x"), &login).unwrap(), "\"1A\" cannot name an environment variable");
        assert_eq!(refusal(&with_variable("A", "\0"), &login).unwrap(), "the value of A holds a NUL byte");
        let plain = Login { plain: Some(true), ..login };
        assert_eq!(refusal(&with_variable("A", "x"), &plain).unwrap(), "plain mode cannot set environment variables");
    }

    #[test]
    fn run_as_settings_count_only_where_another_user_is_wanted() {
        let login = Login { user: Some("ada".into()), sudo_executable: Some("su!do".into()), ..Login::default() };
        let as_user = |user: &str| Exec::new("true").run_as(RunAs::User(user.into()));
        assert_eq!(refusal(&as_user("ada"), &login), None);
        assert_eq!(refusal(&as_user("root"), &login).unwrap(), "\"su!do\" cannot be passed to a login shell");
    }
}
