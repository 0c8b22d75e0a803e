//! Command lines that nearly work.

use super::run;

#[test]
fn a_help_flag_after_an_operand_is_never_a_success() {
    for (line, advice) in [
        ("command run df -h -r db --yes", "Quote the command"),
        ("command run -r db --yes du -hs", "Quote the command"),
        ("command run ls --help -r db --yes", "Quote the command"),
        ("script run check.sh -h -r db --yes", "after --"),
        ("task run package -h -r db --yes", "task show NAME"),
        ("plan run site::deploy -h -r db --yes", "plan show NAME"),
        ("file upload a -h b -r db --yes", "pupdeck file upload --help"),
        ("puppet disable see -h -r db --yes", "Quote a message"),
    ] {
        assert_eq!(run(line).exits(2).says("nothing was run").says(advice).stdout, "", "{line}");
    }
}

#[test]
fn help_is_still_given_where_it_is_meant() {
    for line in ["command run -h", "command run --help", "command run -r db -h", "help command run", "task show x -h"] {
        assert!(run(line).exits(0).stdout.contains("Usage: pupdeck "), "{line}");
    }
}

#[test]
fn any_other_unquoted_command_gets_the_same_advice() {
    for line in ["command run ls -la -r db --yes", "command run df /var -r db --yes"] {
        run(line).exits(2).says("unexpected argument").says("Quote the command");
    }
}

#[test]
fn a_verb_without_its_noun_is_completed() {
    assert!(!run("run uptime").exits(2).says("'command run'").stderr.contains("'runs'"));
    run("upload a b").exits(2).says("'file upload'");
}
