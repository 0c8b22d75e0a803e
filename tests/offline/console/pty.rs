//! What needs the real program in a real terminal: signals, escape sequences, the environment and sockets.

use std::io::Read;
use std::net::TcpListener;
use std::process::Command;

use base64::Engine;
use nix::sys::signal::{Signal, kill};
use pupdeck::session::{Options, Session};
use pupdeck::tui::{App, Display};

use super::{awkward, demo};
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, Terminal};

fn node_list(command: &Command) -> Terminal {
    let mut terminal = Terminal::start(command, 120, 35);
    terminal.sees("39 nodes").send("2").sees("CERTNAME").no_longer_sees("loading");
    terminal
}

fn on_row<'a>(terminal: &'a mut Terminal, text: &str) -> &'a mut Terminal {
    let is_it = |line: &str| line.starts_with('▶') && line.contains(text);
    terminal.until(&format!("the cursor on {text}"), |terminal| terminal.text().lines().any(is_it))
}

fn wrote(terminal: &Terminal, bytes: &str) -> bool {
    memchr::memmem::find(&terminal.raw(), bytes.as_bytes()).is_some()
}

fn colours(terminal: &Terminal) -> Vec<vt100::Color> {
    let screen = terminal.screen();
    let cells = (0..35).flat_map(|row| (0..120).map(move |column| (row, column)));
    cells
        .filter_map(|(row, column)| screen.cell(row, column))
        .flat_map(|cell| [cell.fgcolor(), cell.bgcolor()])
        .collect()
}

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
fn suspending_gives_the_shell_its_terminal_and_fg_takes_it_back() {
    let home = Home::new();
    let mut shell = Command::new("/bin/bash");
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
    let mut this_test = Command::new(std::env::current_exe().unwrap());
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

#[test]
fn copy_sends_the_certname_by_osc_52() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.send("/web001").send(ENTER).send("y").sees("Copied web001.example.com");
    let encoded = base64::engine::general_purpose::STANDARD.encode("web001.example.com");
    assert!(wrote(&terminal, &format!("\x1b]52;c;{encoded}")));
}

#[test]
fn a_click_selects_a_row_and_a_second_opens_it() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    let row = terminal.text().lines().position(|line| line.contains("web009")).unwrap() + 1;
    let click = format!("\x1b[<0;10;{row}M\x1b[<0;10;{row}m");
    on_row(terminal.send(&click), "web009").send(&click).sees("Nodes › web009");
}

#[test]
fn no_color_leaves_symbols_and_words() {
    let home = Home::new();
    let mut terminal = node_list(demo(&home, &["--theme", "dark"]).env("NO_COLOR", "1"));
    on_row(&mut terminal, "✗ failed");
    assert!(colours(&terminal).iter().all(|colour| *colour == vt100::Color::Default));
}

#[test]
fn a_locale_without_utf_8_gets_only_ascii() {
    let home = Home::new();
    let mut terminal = Terminal::start(demo(&home, &[]).env("LANG", "C"), 80, 24);
    terminal
        .sees("39 nodes")
        .no_longer_sees("loading")
        .send("2")
        .sees("x failed")
        .send(ENTER)
        .sees("Facts")
        .send("?")
        .sees("Help");
    assert!(terminal.raw().is_ascii());
}

#[test]
fn moving_the_cursor_sends_only_the_rows_that_changed() {
    let home = Home::new();
    let mut terminal = node_list(demo(&home, &[]).env("PUPDECK_DEMO_NOW", "2025-03-04T10:30:00Z"));
    let before = terminal.raw().len();
    terminal.send(DOWN).sees("2/39");
    let sent = String::from_utf8_lossy(&terminal.raw()[before..]).into_owned();
    assert_eq!(sent.matches(".example.com").count(), 2, "{sent:?}");
}

#[test]
fn the_mouse_can_be_left_to_the_terminal() {
    let home = Home::new();
    home.write_settings("[console]\nmouse = false\n");
    let mut terminal = node_list(&demo(&home, &[]));
    assert!(!wrote(&terminal, "\x1b[?1000h"));
    assert!(wrote(terminal.send("M").sees("Mouse on"), "\x1b[?1000h"));
}

#[test]
fn pasted_text_is_never_read_as_keys() {
    let home = Home::new();
    node_list(&demo(&home, &[])).paste("q\rr").send("/").paste("web001\r").sees("1 of 39 match");
}

#[test]
fn a_resized_terminal_gets_a_whole_new_frame() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.resize(80, 24).no_longer_sees("pupdeck ").sees("CERTNAME").sees("? help");
}

#[test]
fn escape_sequences_in_a_fact_never_reach_the_terminal() {
    let home = Home::new();
    let mut terminal = node_list(&awkward(&home, &[]));
    terminal.send("/app001").send(ENTER).send(ENTER).sees("Nodes › app001");
    terminal.sees("Timeline").send("\t/banner").sees("\\e]0;").send(ENTER).send(ENTER).sees("› banner");
    assert!(!wrote(&terminal, "\x1b]0;") && !wrote(&terminal, "\x07"));
}
