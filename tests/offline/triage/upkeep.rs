//! Versions, patches, warnings, slow runs, the monitoring check and the shell's completion.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::console::Console;
use crate::support::home::{Ended, Home, finish};
use crate::support::terminal::ENTER;

const DEMO: [&str; 3] = ["--demo", "--demo-nodes", "40"];

fn ask(line: &str) -> Ended {
    Home::new().type_in(&format!("{} {line}", DEMO.join(" ")))
}

fn names(line: &str) -> BTreeSet<String> {
    let names: BTreeSet<String> =
        ask(&format!("{line} --format names")).exits(0).stdout.lines().map(Into::into).collect();
    assert!(!names.is_empty(), "{line}");
    names
}

fn rows(line: &str) -> Vec<Value> {
    ask(&format!("{line} --format json")).exits(0).json().as_array().unwrap().clone()
}

#[test]
fn below_orders_versions_and_refuses_to_guess() {
    let old_openssl = &names("packages openssl '1.*'") | &names("packages openssl 3.0.13");
    assert_eq!(names("nodes --below package:openssl=3.0.15"), old_openssl);
    assert_eq!(names("nodes --below kernelrelease=5.9"), names("nodes --fact kernelrelease=4.18.0-553.el8"));
    assert_eq!(
        names("rollout package:openssl --target 3.0.15 --standing behind"),
        &old_openssl - &names("nodes --status unreported")
    );
    assert!(rows("nodes --below package:openssl=1").is_empty());
    ask("nodes --below package:opensll=3").exits(1).says("no node's package inventory");
    ask("nodes --below kernelrelease=6.1.0-99").exits(0).says("6.1.0-28-amd64 does not count");
    ask("nodes --below kernel=3").exits(1).says("no node has a version");
    ask("nodes --below kernelrelease=").exits(2).says("not a version");
}

#[test]
fn a_version_with_no_dot_is_listed_without_quotes() {
    let line = "nodes --fact os.name=AlmaLinux --columns os.release.major";
    let table = ask(line).exits(0).stdout;
    assert!(table.split_whitespace().any(|cell| cell == "8") && !table.contains('"'), "{table}");
    assert!(ask(&format!("{line} --format json")).stdout.contains("\"8\""));
}

#[test]
fn the_builder_asks_for_an_old_package_or_an_old_kernel() {
    let either = &names("nodes --below package:openssl=3.0.15") | &names("nodes --below kernelrelease=6");
    let home = Home::new();
    let mut console = Console::start(&home, &DEMO, 80, 24);
    console.sees("39 nodes").send("f").sees("Filter").send("package:openssl").send(ENTER).sees("is below version");
    console.send(ENTER).send("3.0.15").send(ENTER).send("akernelrelease").send(ENTER).send("version").send(ENTER);
    console.send("6").send(ENTER).send("o").sees(&format!("{} of 39", either.len()));
}

#[test]
fn the_builder_warns_of_a_version_that_only_seems_to_be_below() {
    let home = Home::new();
    let mut console = Console::start(&home, &DEMO, 80, 24);
    let warning = "6.1.0-28-amd64 does not count as below 6.1.0-99";
    console.sees("39 nodes").send("f").sees("Filter").send("kernelrelease").send(ENTER).send("version").send(ENTER);
    console.send("6.1.0-99").sees(warning).send(ENTER).sees("─ nodes").sees(warning);
}

#[test]
fn patches_go_by_package_and_a_node_without_the_facts_is_unknown() {
    let lists_it = "nodes -q 'facts.os_patching.security_package_updates ~ \"curl\"'";
    assert_eq!(names("patches curl --pending security"), names(lists_it));
    assert_eq!(names("patches --pending unknown"), names("nodes --fact os.name=AlmaLinux"));
    ask("patches").exits(0).says("Not known for");
}

#[test]
fn warnings_are_grouped_and_the_slowest_come_first() {
    let warnings = rows("warnings");
    assert!(warnings.len() == 1 && warnings[0]["warning"].as_str().unwrap().contains("deprecated"));
    assert!(names("warnings").is_subset(&names("nodes --fact puppetversion=7.34.0")));
    ask("warnings -q 'facts.puppetversion != \"7.34.0\"'").says("what `puppet apply` printed");
    let seconds: Vec<f64> = rows("slowest").iter().map(|run| run["seconds"].as_f64().unwrap()).collect();
    assert!(seconds.len() == 38 && seconds.is_sorted_by(|a, b| a >= b));
    assert_eq!(rows("slowest --by type")[0]["type"], "package");
}

#[test]
fn sorting_reports_reaches_past_the_first_page() {
    let home = Home::new();
    let mut console = Console::start(&home, &DEMO, 140, 24);
    console.sees("39 nodes").send("3").sees("1–200 of").send("S").sees("All runs, sorted").sees("1–6,");
    let week_ago = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(167)).strftime("%b %d").to_string();
    let day_before = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(168)).strftime("%b %d").to_string();
    console
        .until("the oldest report", |console| [&week_ago, &day_before].iter().any(|day| console.text().contains(*day)));
}

#[test]
fn the_sorted_column_shows_on_a_narrow_terminal() {
    let home = Home::new();
    let mut console = Console::start(&home, &DEMO, 80, 24);
    console.sees("39 nodes").send("3").sees("1–200 of").does_not_see("PUPPET");
    for title in
        ["ENDED", "STATUS", "CERTNAME", "FAILED", "CHANGED", "NOOP", "TOOK", "VERSION", "ENVIRONMENT", "PUPPET"]
    {
        console.send("s").sees(&format!("{title}▾"));
    }
}

#[test]
fn check_follows_the_plugin_convention() {
    let failing = names("failures").len();
    let said = ask("check").exits(2).stdout;
    assert!(
        said.starts_with("PUPDECK CRITICAL - ")
            && said.contains(&format!(" | failed={failing};0;0;0;39 silent=3;0;39;0;39")),
        "{said}"
    );
    assert_eq!(said.lines().count(), 1 + rows("failures").len());
    ask("check --status unchanged").exits(2);
    ask(&format!("check --critical-failed {failing}")).exits(1);
    ask("check --critical-failed 50% --warning-failed 50%").exits(1);
    ask("check --critical-failed 50% --warning-failed 50% --critical-silent 2").exits(2);
    ask("check --critical-failed 50% --warning-failed 50% --warning-silent 3").exits(0);
    for line in
        ["check --nonsense", "check -r nobody", "check --critical-failed x", "check -q '{'", "check --format csv"]
    {
        assert!(ask(line).exits(3).stdout.starts_with("PUPDECK UNKNOWN - "), "{line}");
    }
    assert!(Home::new().type_in("check --format prometheus").exits(3).stdout.ends_with("pupdeck_check_state 3\n"));
    ask("nodes --format prometheus").exits(2).says("only `check`");
}

#[test]
fn bash_completes_nodes_roles_scopes_tasks_and_runs() {
    let home = Home::new();
    home.type_in("--demo --demo-nodes 40 snapshot save fleet").exits(0);
    home.type_in("--snapshot fleet scope save databases -r db").exits(0);
    home.type_in("command run true -t localhost --yes").exits(0);
    home.write("modules/site/tasks/restart.sh", "#!/bin/sh");
    let complete = |words: &str| {
        let pupdeck = home.command(&[]);
        let folder = std::path::Path::new(pupdeck.get_program()).parent().unwrap();
        let script = format!(
            r#"PATH={}:$PATH; source <(pupdeck completions bash); COMP_WORDS=(pupdeck {words})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _clap_complete_pupdeck pupdeck "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}""#,
            folder.display()
        );
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", &script]).current_dir(home.path()).env_clear();
        bash.envs(pupdeck.get_envs().filter_map(|(name, value)| Some((name, value?))));
        finish(bash, "").stdout.trim().to_owned()
    };
    assert_eq!(complete("--snapshot fleet node db002"), "db002.example.com");
    assert_eq!(complete("--snapshot fleet db002"), "db002.example.com");
    assert_eq!(complete("--snapshot fleet c").matches("cache0").count(), 0);
    assert_eq!(complete("--snapshot fleet command run -t db001,db002"), "db001,db002.example.com");
    assert_eq!(complete("--snapshot fleet nodes -r ca"), "cache");
    assert_eq!(complete("nodes --scope d"), "databases");
    assert_eq!(complete("task run -m modules site"), "site::restart");
    assert_eq!(complete("runs show 1"), "1");
    assert_eq!(complete("command run --ca"), "--canary --cacert");
    assert_eq!(complete("fail"), "failures");
    assert_eq!(complete("node web"), "");
}
