//! How noop is asked for, shown and recorded. `tests/servers` shows that real Puppet obeys.

use super::DEMO;
use crate::support::home::Home;

const DRY_RUN: &str = "-t a.test --dry-run --ssh-config /dev/null";

#[test]
fn noop_and_no_noop_exclude_each_other() {
    let home = Home::new();
    home.type_in(&format!("puppet run --noop --no-noop {DRY_RUN}")).exits(2).says("cannot be used with");
    home.type_in(&format!("task run pupdeck::puppet_run noop=true no_noop=true {DRY_RUN}")).exits(2).says("both true");
}

#[test]
fn the_builtin_task_turns_noop_off_only_when_told_to() {
    for (words, command) in [
        ("noop=false", "puppet agent --test"),
        ("no_noop=true", "puppet agent --test --no-noop"),
        ("no_noop=true --noop", "puppet agent --test --noop"),
    ] {
        let line = format!(
            "{} --format json task run pupdeck::puppet_run {words} -t web001.example.com --yes",
            DEMO.join(" ")
        );
        assert_eq!(Home::new().type_in(&line).json()["items"][0]["object"], command);
    }
}

#[test]
fn the_summary_shows_what_the_settings_do_to_a_run() {
    let home = Home::new();
    home.write("repo/site.pp", "");
    home.write_settings("[puppet.settings]\nno-noop = true\nnoop = true\ntags = 'base'\nmodulepath = '/old'");
    for job in ["puppet run", "apply --control-repo repo", "task run pupdeck::puppet_run"] {
        home.type_in(&format!("{job} {DRY_RUN}")).exits(0).says("noop, from [puppet.settings]").says("tags = base");
    }
    let real = home.type_in(&format!("apply --control-repo repo --no-noop {DRY_RUN}")).exits(0);
    real.says("real changes, although").says("`modulepath` under [puppet.settings] is not used");
}
