use super::DEMO;
use crate::support::home::Home;
use crate::support::terminal::{ENTER, ESC, TAB, Terminal};

const OTHER_JOBS: &str = "\x0f";

/// The console, on the list of one node.
fn console_on(home: &Home, node: &str) -> Terminal {
    let query = format!("certname = '{node}.example.com'");
    let mut terminal = Terminal::start(&home.command(&[&DEMO[..], &["-q", &query]].concat()), 100, 30);
    terminal.sees("Nodes").send("2").sees("CERTNAME").sees(&format!("{node}.example.com "));
    terminal
}

fn confirm(terminal: &mut Terminal, step: &str) {
    terminal.sees(step).send(ENTER).sees("y yes").send("y");
}

#[test]
fn a_puppet_run_from_the_run_dialog_shows_its_verdict() {
    let home = Home::new();
    let mut terminal = console_on(&home, "db004");
    terminal.send("r").sees("Canary").send(OTHER_JOBS).sees("Choose a job").sees("pupdeck::wait").send(ENTER);
    terminal.sees("manifest").send(TAB).send("/code/site.pp").send(ENTER);
    confirm(&mut terminal, "puppet run --manifest /code/site.pp");
    terminal.sees("1 still failing");
}

#[test]
fn what_was_typed_survives_choosing_a_job_and_stepping_back() {
    let home = Home::new();
    let mut terminal = console_on(&home, "db004");
    terminal.send("r").sees("Canary").send(TAB).send("INC-7").send(OTHER_JOBS).sees("Choose a job").send(ENTER);
    terminal.sees("manifest").send(TAB).send("/code/site.pp").send(ENTER).sees("Canary").sees("INC-7");
    terminal.send("7").send(ESC).no_longer_sees("Canary").sees("/code/site.pp").send(ENTER).sees("INC-77");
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
    let mut terminal = console_on(&home, "web001");
    terminal.send("P").sees("Canary").send(ESC).no_longer_sees("Canary").sees("unused").send(ENTER);
    confirm(&mut terminal, "Canary");
    terminal.sees("✓ 2 ok").send("/second").send(ENTER).sees("lines on 1 node");
}

#[test]
fn a_tasks_form_is_built_from_its_metadata_and_checks_its_types() {
    let home = Home::new();
    let mut terminal = console_on(&home, "web001");
    terminal
        .palette("tasks and plans")
        .sees("pupdeck::wait")
        .send("pupdeck::wait")
        .no_longer_sees("file upload")
        .send(ENTER);
    terminal.sees("interval").send(&TAB.repeat(3)).sees("Integer[1, 604800], default 600").send("soon").send(ENTER);
    terminal.sees("the parameter `timeout` must be Integer");
}

#[test]
fn a_named_action_is_on_its_key() {
    let home = Home::new();
    home.write_settings("[actions.drift]\nkey = 'P'\ntask = 'pupdeck::puppet_run'\nparameters = { noop = true }");
    let mut terminal = console_on(&home, "db002");
    confirm(terminal.send("P"), "task run pupdeck::puppet_run noop=true");
    terminal.sees("noop confirmed");
}

#[test]
fn a_second_click_flips_a_forms_switch() {
    let home = Home::new();
    let mut terminal = console_on(&home, "web001");
    let screen = terminal.send("r").sees("[ ] no").text();
    let row = screen.lines().position(|line| line.contains("Gate")).unwrap() + 1;
    let click = format!("\x1b[<0;20;{row}M\x1b[<0;20;{row}m");
    terminal.send(&click).sees("▶ Gate").sees("[ ] no").send(&click).sees("[x] yes");
}
