use std::fs;

use super::{names_in, project, recorded, run, shared_folder};
use crate::support::lab;

#[test]
fn every_kind_of_step_runs_with_the_plans_parameters() {
    let home = project("");
    let (_keep, remote) = shared_folder();
    home.write("files/motd", "hello ");
    home.write("scripts/append.sh", "#!/bin/sh\nprintf %s \"$1\" >>\"$2\"\n");
    home.write("tasks/count.sh", "#!/bin/sh\nprintf '{\"twice\": %s}' $((PT_n * 2))\n");
    home.write(
        "plans/init.yaml",
        r#"
parameters:
  targets: {type: TargetSpec}
  folder: {type: String}
  n: {type: Integer, default: 21}
  token: {type: 'Sensitive[String]'}
steps:
  - message: "into ${folder}"
  - {upload: site/motd, destination: $folder, targets: $targets}
  - {script: site/scripts/append.sh, arguments: [$n, "${folder}/motd"], targets: $targets}
  - {command: 'echo "$TOKEN has ${#TOKEN} as $(id -un)"; exit 9', env_vars: {TOKEN: $token}, run_as: root, catch_errors: true, targets: $targets}
  - {download: "${folder}/motd", destination: fetched, targets: $targets}
  - {task: site::count, parameters: {n: $n}, targets: $targets}
  - message: all done
"#,
    );
    let node = lab::spare(5);
    let ended = run(&home, &format!("plan run site folder={remote} token=plan-secret -t {node}")).exits(0);
    let item = &ended.json()["items"][0];
    assert_eq!((&item["object"], &item["value"]["twice"]), (&"site::count".into(), &42.into()));
    assert_eq!(fs::read_to_string(home.path().join("downloads/fetched").join(node).join("motd")).unwrap(), "hello 21");
    let everything = recorded(&home, &ended);
    assert!(
        ["redacted] has 11 as root", &format!("into {remote}"), "all done"]
            .iter()
            .all(|text| everything.contains(text))
    );
    assert!(!everything.contains("plan-secret"));
}

#[test]
fn steps_keep_their_order_across_targets_and_a_failure_ends_the_plan() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let [a, b, balancer] = [5, 6, 7].map(lab::spare);
    let plan = format!(
        "parameters: {{targets: {{type: TargetSpec}}}}
steps:
  - {{command: 'whichnode | grep -q {a} && sleep 1; echo first >>{remote}/log', targets: $targets}}
  - {{command: 'whichnode >>{remote}/log', targets: {balancer}}}
  - {{command: 'whichnode | grep -q {a}', targets: $targets}}
  - {{command: 'touch {remote}/never', targets: $targets}}"
    );
    home.write("order.yaml", plan);
    let result = run(&home, &format!("plan run order.yaml targets={a},{b}")).exits(1).json();
    assert_eq!((&result["target_count"], names_in(&remote)), (&3.into(), vec!["log".into()]));
    assert_eq!(fs::read_to_string(folder.path().join("log")).unwrap(), format!("first\nfirst\n{balancer}\n"));
}

#[test]
fn a_plan_rolls_batch_by_batch() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let step = |word| format!("  - {{command: 'echo {word} >>{remote}/log', targets: $targets}}\n");
    home.write("roll.yaml", format!("parameters: {{targets: }}\nsteps:\n{}{}", step("down"), step("up")));
    run(&home, &format!("plan run roll.yaml --batch 2 -t {}", [5, 6, 7].map(lab::spare).join(","))).exits(0);
    assert_eq!(fs::read_to_string(folder.path().join("log")).unwrap(), "down\ndown\nup\nup\ndown\nup\n");
}

#[test]
fn a_failed_canary_leaves_the_balancer_drained_until_a_resume_has_deployed_the_rest() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let [a, b, balancer] = [5, 6, 7].map(lab::spare);
    let plan = format!(
        "parameters: {{targets: {{type: TargetSpec}}}}
steps:
  - {{command: 'echo drain >>{remote}/log', targets: {balancer}}}
  - {{command: 'whichnode >>{remote}/log; whichnode | grep -q {b}', targets: $targets}}
  - {{command: 'echo undrain >>{remote}/log', targets: {balancer}}}"
    );
    home.write("deploy.yaml", plan);
    let log = || fs::read_to_string(folder.path().join("log")).unwrap();
    run(&home, &format!("plan run deploy.yaml -t {a},{b} --canary 1")).exits(1).says("pupdeck runs resume 1");
    assert_eq!(log(), format!("drain\n{a}\n"));
    run(&home, "runs resume 1").exits(1).says("1 failed, 2 ok");
    assert_eq!(log(), format!("drain\n{a}\n{b}\nundrain\n"));
}
