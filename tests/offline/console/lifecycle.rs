use std::io::Read;
use std::net::TcpListener;

use nix::sys::signal::{Signal, kill};
use pupdeck::session::{Options, Session};
use pupdeck::tui::{App, Display};

use super::{demo, node_list};
use crate::support::home::Home;
use crate::support::terminal::{ENTER, ESC, Terminal};

fn is_restored(terminal: &mut Terminal) -> bool {
    let screen = terminal.screen();
    let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
    !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste() || has_mouse) && terminal.echoes()
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    let home = Home::new();
    for (signal, code) in
        [(None, 0), (Some(Signal::SIGTERM), 130), (Some(Signal::SIGINT), 130), (Some(Signal::SIGHUP), 130)]
    {
        let mut terminal = node_list(&demo(&home, &[]));
        assert!(terminal.screen().alternate_screen() && terminal.screen().bracketed_paste() && !terminal.echoes());
        match signal {
            Some(signal) => kill(terminal.pid(), signal).unwrap(),
            None => _ = terminal.send("q"),
        }
        assert_eq!(terminal.exit_code(), code, "{signal:?}");
        terminal.until("the terminal restored", is_restored);
    }
}

#[test]
fn a_dead_terminal_ends_the_console_or_a_question_even_if_no_signal_comes() {
    assert_eq!(exit_code_without_a_terminal("", "Overview"), 130);
    assert_eq!(exit_code_without_a_terminal("command run id -q 'nodes {}'", "[y/N]"), 3);
}

/// Closes the terminal once it shows `sign`, under a wrapper that takes the signal and lives on.
fn exit_code_without_a_terminal(args: &str, sign: &str) -> u32 {
    let home = Home::new();
    let pty = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let mut wrapper = portable_pty::CommandBuilder::new("/bin/sh");
    let script = format!(r#"trap "" HUP; timeout --foreground 60 "$0" --demo --demo-nodes 1 {args}; exit $?"#);
    wrapper.args(["-c", &script]);
    wrapper.arg(env!("CARGO_BIN_EXE_pupdeck"));
    wrapper.env_clear();
    wrapper.env("HOME", home.path());
    wrapper.env("PATH", "/usr/bin:/bin");
    wrapper.cwd(home.path());
    let mut wrapper = pty.slave.spawn_command(wrapper).unwrap();
    drop(pty.slave);
    let mut reader = pty.master.try_clone_reader().unwrap();
    let mut shown = Vec::new();
    while !shown.ends_with(sign.as_bytes()) {
        assert_eq!(reader.by_ref().take(1).read_to_end(&mut shown).unwrap(), 1, "never saw {sign}");
    }
    drop((reader, pty.master));
    wrapper.wait().unwrap().exit_code()
}

#[test]
fn the_first_frame_does_not_wait_for_a_silent_server() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let home = Home::new();
    let mut terminal =
        Terminal::start(&home.command(&["--url", &format!("http://{}", silent.local_addr().unwrap())]), 80, 24);
    assert_eq!(terminal.sees("Overview").send("2").sees("Loading").send("q").exit_code(), 0);
}

#[test]
fn a_filter_that_was_open_when_the_load_failed_can_be_left() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let home = Home::new();
    let address = server.local_addr().unwrap().to_string();
    let mut terminal = Terminal::start(&home.command(&["--url", &format!("http://{address}")]), 80, 24);
    terminal.sees("Overview").send("2").sees("/ filter").send("/").no_longer_sees("/ filter");
    drop(server);
    assert_eq!(terminal.sees(&address).send(ESC).send("q").exit_code(), 0);
}

#[test]
fn with_no_settings_the_pane_says_where_it_looked() {
    let home = Home::new();
    Terminal::start(&home.command(&[]), 100, 30).sees("Overview").send("2").sees("puppetdb.conf").sees("--url");
}

#[test]
fn every_tab_and_dialog_survives_any_size() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    for keys in ["1", "3", "4", "6", "2", ENTER, "p", "f", "?", "r", "5"] {
        terminal.send(keys);
        for (cols, rows) in [(1, 1), (2, 30), (200, 2), (9, 5), (33, 9), (120, 35)] {
            let before = terminal.raw().len();
            terminal.resize(cols, rows).until("a new frame", |terminal| terminal.raw().len() > before);
        }
        terminal.sees("Overview");
        if ["f", "?", "r"].contains(&keys) {
            terminal.send(ESC);
        }
    }
    assert_eq!(terminal.send("\x03").exit_code(), 0);
}

#[test]
fn suspending_gives_the_shell_its_terminal_and_fg_takes_it_back() {
    let home = Home::new();
    let mut shell = std::process::Command::new("/bin/bash");
    shell.arg("--norc").current_dir(home.path()).env("HOME", home.path()).envs([("LANG", "C.UTF-8"), ("TERM", "dumb")]);
    let mut terminal = Terminal::start(&shell, 120, 35);
    terminal
        .send(concat!("'", env!("CARGO_BIN_EXE_pupdeck"), "' --demo --demo-nodes 40\r"))
        .sees("39 nodes")
        .send("2")
        .sees("CERTNAME");
    terminal.send("\x1a").sees("Stopped").send("echo $((6 * 7))x\r").sees("42x");
    terminal.send("fg\r").sees("CERTNAME").send("/web001").sees("1 of 39 match");
}

#[test]
fn an_empty_scope_opens_in_every_view() {
    let home = Home::new();
    let mut terminal = Terminal::start(&demo(&home, &["-r", "no-such-role"]), 80, 24);
    terminal.sees("0 of 39 nodes").sees("No nodes.");
    let views =
        ["drift", "flapping", "chart", "events", "classes", "packages", "overview", "reports", "facts", "nodes"];
    for view in views {
        let before = terminal.text();
        terminal
            .palette(view)
            .until(view, |terminal| terminal.text() != before && !terminal.text().contains("Go to, or do"));
        let screen = terminal.no_longer_sees("oading").text();
        assert!(!screen.lines().any(|line| line.starts_with(" ✗ ") && !line.contains("0 failed")), "{screen}");
    }
    assert_eq!(terminal.sees("No node is in this scope").send("q").exit_code(), 0);
}

/// The product has no way to panic on purpose, so this test starts itself in a terminal and runs the console there.
#[test]
fn a_panic_on_any_thread_restores_the_terminal_and_shows_its_message() {
    const INSIDE: &str = "PUPDECK_TEST_PANIC";
    if std::env::var_os(INSIDE).is_some() {
        let session = Session::open(Options { demo: true, demo_nodes: Some(1), ..Options::default() }).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let setup = runtime.block_on(pupdeck::cli::console::setup(&session, &Default::default())).unwrap();
        let (mut app, inbox) = App::new(session, setup);
        std::thread::spawn(|| {
            while !std::path::Path::new("now").exists() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            panic!("a planted bug");
        });
        let console = pupdeck::tui::runtime::run(&mut app, inbox, Display { has_colour: true, has_unicode: true });
        return println!("{}", runtime.block_on(console).unwrap_err());
    }
    let home = Home::new();
    let mut this_test = std::process::Command::new(std::env::current_exe().unwrap());
    this_test
        .args(["a_panic_on_any_thread", "--nocapture"])
        .current_dir(home.path())
        .env("HOME", home.path())
        .env(INSIDE, "1");
    let mut terminal = Terminal::start(&this_test, 120, 35);
    terminal.sees("2 Nodes");
    home.write("now", "");
    terminal.sees("a planted bug").sees("the console met a bug").until("the terminal restored", is_restored);
}
