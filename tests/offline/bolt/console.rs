use super::DEMO;
use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{ENTER, ESC, TAB};

const OTHER_JOBS: &str = "\x0f";

/// The console, on the list of one node.
fn console_on(home: &Home, node: &str) -> Console {
    let query = format!("certname = '{node}.example.com'");
    let mut console = Console::start(home, &[&DEMO[..], &["-q", &query]].concat(), 100, 30);
    console.sees("Nodes").send("2").sees("CERTNAME").sees(&format!("{node}.example.com "));
    console
}

fn confirm(console: &mut Console, step: &str) {
    console.sees(step).send(ENTER).sees("y yes").send("y");
}

#[test]
fn a_puppet_run_from_the_run_dialog_shows_its_verdict() {
    let home = Home::new();
    let mut console = console_on(&home, "db004");
    console.send("r").sees("Canary").send(OTHER_JOBS).sees("Choose a job").sees("pupdeck::wait").send(ENTER);
    console.sees("manifest").send(TAB).send("/code/site.pp").send(ENTER);
    confirm(&mut console, "puppet run --manifest /code/site.pp");
    console.sees("1 still failing");
}

#[test]
fn what_was_typed_survives_choosing_a_job_and_stepping_back() {
    let home = Home::new();
    let mut console = console_on(&home, "db004");
    console.send("r").sees("Canary").send(TAB).send("INC-7").send(OTHER_JOBS).sees("Choose a job").send(ENTER);
    console.sees("manifest").send(TAB).send("/code/site.pp").send(ENTER).sees("Canary").sees("INC-7");
    console.send("7").send(ESC).no_longer_sees("Canary").sees("/code/site.pp").send(ENTER).sees("INC-77");
}

#[test]
fn leaving_the_choice_of_jobs_returns_to_the_form_as_it_was() {
    let home = Home::new();
    let mut console = console_on(&home, "db004");
    console.send("r").sees("Canary").send("uptime\tINC-7").send(OTHER_JOBS).sees("Choose a job").send(ESC);
    console.no_longer_sees("Choose a job").sees("uptime").send("7").sees("INC-77");
    console.send(OTHER_JOBS).sees("Choose a job").send(ENTER).sees("manifest").does_not_see("Run a command");
    console.send(ESC).no_longer_sees("manifest").does_not_see("Run a command");
}

#[test]
fn stepping_back_never_adds_a_plans_own_nodes_to_its_targets() {
    let home = Home::new();
    let plan = home.write(
        "two.yaml",
        "parameters: {targets: {type: TargetSpec}, word: {type: String, default: unused}}
steps: [{command: echo first, targets: web002.example.com}, {command: echo second, targets: $targets}]",
    );
    home.write_settings(&format!("[actions.two]\nkey = 'P'\nplan = '{}'", plan.display()));
    let mut console = console_on(&home, "web001");
    console.send("P").sees("Canary").send(ESC).no_longer_sees("Canary").sees("unused").send(ENTER);
    confirm(&mut console, "Canary");
    console.sees("✓ 2 ok").send("/second").send(ENTER).sees("lines on 1 node");
}

#[test]
fn a_tasks_form_is_built_from_its_metadata_and_checks_its_types() {
    let home = Home::new();
    let mut console = console_on(&home, "web001");
    console
        .palette("tasks and plans")
        .sees("pupdeck::wait")
        .send("pupdeck::wait")
        .no_longer_sees("file upload")
        .send(ENTER);
    console.sees("interval").send(&TAB.repeat(3)).sees("Integer[1, 604800], default 600").send("soon").send(ENTER);
    console.sees("the parameter `timeout` must be Integer");
}

#[test]
fn a_named_action_is_on_its_key() {
    let home = Home::new();
    home.write_settings("[actions.drift]\nkey = 'P'\ntask = 'pupdeck::puppet_run'\nparameters = { noop = true }");
    let mut console = console_on(&home, "db002");
    confirm(console.send("P"), "task run pupdeck::puppet_run noop=true");
    console.sees("1 confirmed, nothing applied");
}

#[test]
fn a_second_click_flips_a_forms_switch() {
    let home = Home::new();
    let mut console = console_on(&home, "web001");
    let screen = console.send("r").sees("[ ] no").text();
    let row = screen.lines().position(|line| line.contains("Gate")).unwrap() as u16;
    console.click(19, row).sees("▶ Gate").sees("[ ] no").click(19, row).sees("[x] yes");
}

#[test]
fn a_puppet_runs_noop_has_three_choices() {
    let home = Home::new();
    for (presses, title) in [(0, "puppet run "), (1, "puppet run --noop "), (2, "puppet run --no-noop ")] {
        let mut console = console_on(&home, "web001");
        console
            .palette("puppet run")
            .sees("as configured")
            .send(&" ".repeat(presses))
            .send(ENTER)
            .sees("Canary")
            .send(ENTER);
        let shown = console.sees("y yes").text();
        assert!(shown.contains(&format!("run       {title} ")), "{shown}");
    }
}
