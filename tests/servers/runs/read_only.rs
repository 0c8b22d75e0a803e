//! Walks every subcommand and every action in read-only mode, with tripwires on all that it must not do.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use pupdeck::tui::Action;
use strum::VariantArray;

use super::open_to_all;
use crate::support::home::{Home, commit_all, finish};
use crate::support::lab;
use crate::support::terminal::{ENTER, ESC, Terminal};

/// A line for every subcommand, and whether it must be refused. `NODE` is a tripwire.
const LINES: &[(&str, &str, bool)] = &[
    ("nodes", "", false),
    ("node", "web004.lab.test", false),
    ("scope save", "a -r db", false),
    ("scope list", "", false),
    ("scope delete", "a", false),
    ("failures", "", false),
    ("reports", "", false),
    ("events", "", false),
    ("facts", "", false),
    ("resources", "", false),
    ("packages", "", false),
    ("drift", "", false),
    ("flapping", "", false),
    ("rollout", "", false),
    ("timeline", "", false),
    ("patches", "", false),
    ("warnings", "", false),
    ("slowest", "", false),
    ("check", "--critical-failed 100%", false),
    ("incident", "INC-7", false),
    ("query", "nodes{}", false),
    ("command run", "true -t NODE --yes", true),
    ("script run", "script.sh -t NODE --yes", true),
    ("task show", "-m modules", false),
    ("task run", "site::hello -m modules -t NODE --yes", true),
    ("plan show", "-m modules", false),
    ("plan run", "site::hello -m modules -t NODE --yes", true),
    ("file upload", "script.sh /tmp/never -t NODE --yes", true),
    ("file download", "/etc/hostname never -t NODE --yes", true),
    ("puppet run", "-t NODE --yes", true),
    ("puppet disable", "--reason test -t NODE --yes", true),
    ("puppet enable", "-t NODE --yes", true),
    ("puppet status", "-t NODE --yes", true),
    ("apply", "--control-repo repo -t NODE --yes", true),
    ("runs list", "", false),
    ("runs show", "1", false),
    ("runs resume", "1 --yes", true),
    ("runs retry", "1 --yes", true),
    ("runs verify", "", false),
    ("runs prune", "--before 0s --yes", true),
    ("inventory show", "-r db", false),
    ("snapshot save", "a.db -r db", false),
    ("snapshot diff", "a.db a.db", false),
    ("lookup", "key --node web001.lab.test --control-repo repo", false),
    ("classes", "--control-repo repo -r db", false),
    ("lookup", "key --node web001.lab.test --control-repo repo --compile", true),
    ("classes", "--control-repo repo -r db --compile", true),
    ("impact", "--control-repo repo -r db", false),
    ("plan show", "site::code -m modules", false),
    ("plan run", "site::code -m modules -t NODE --yes", true),
    ("apply", "--execute notice(1) -t NODE --yes", true),
    ("terraform check", "state.json", false),
    ("doctor", "NODE", true),
    ("completions", "bash", false),
    ("man", "", false),
];

struct Tripwires {
    home: Home,
    node: String,
    dials: Arc<Mutex<Vec<String>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

fn listen(each: impl Fn(TcpStream) + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().flatten().for_each(each));
    port
}

/// Passes a connection on to PuppetDB, and notes the first line of each request.
fn relay(mut client: TcpStream, requests: Arc<Mutex<Vec<String>>>) {
    let mut server = TcpStream::connect(lab::PUPPETDB.trim_start_matches("http://")).unwrap();
    let mut from_server = server.try_clone().unwrap();
    let mut to_client = client.try_clone().unwrap();
    thread::spawn(move || (std::io::copy(&mut from_server, &mut to_client), to_client.shutdown(Shutdown::Both)));
    thread::spawn(move || {
        let mut buffer = [0; 65536];
        while let Ok(size @ 1..) = client.read(&mut buffer) {
            let text = String::from_utf8_lossy(&buffer[..size]);
            requests.lock().unwrap().extend(text.lines().filter(|line| line.ends_with(" HTTP/1.1")).map(String::from));
            let _ = server.write_all(&buffer[..size]);
        }
        server.shutdown(Shutdown::Both)
    });
}

impl Tripwires {
    /// Has made run 1, which halted, and in doing so has shown that the tripwires work.
    fn set() -> Self {
        let dials = Arc::<Mutex<Vec<String>>>::default();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let dialled = dials.clone();
        let asked = requests.clone();
        let node = format!("127.0.0.1:{}", listen(move |_| dialled.lock().unwrap().push("dialled".into())));
        let url = format!("http://127.0.0.1:{}", listen(move |client| relay(client, asked.clone())));
        let classify = "[classify]\ncontrol_repo = '~/repo'\nexternal.command = ['classifier']";
        let home = lab::home(
            &url,
            &format!("{classify}\n[puppet]\nruby = '~/bin/ruby'\n[terraform]\nstates = ['~/state.json']"),
        );
        for (name, then) in
            [("ssh", "exec /usr/bin/ssh \"$@\""), ("classifier", "echo 'classes: []'"), ("ruby", "exit 1")]
        {
            open_to_all(
                &home.write(&format!("bin/{name}"), format!("#!/bin/sh\necho {name} >> \"$HOME/started\"\n{then}\n")),
                0o755,
            );
        }
        home.write("script.sh", "true");
        home.write("modules/site/tasks/hello.sh", "true");
        home.write(
            "modules/site/plans/hello.yaml",
            "parameters:\n  targets:\n    type: TargetSpec\nsteps:\n  - command: 'true'\n    targets: $targets\n",
        );
        home.write("repo/hiera.yaml", "version: 5\n");
        home.write("repo/manifests/site.pp", "node default {}\n");
        home.write("modules/site/plans/code.pp", "plan site::code(TargetSpec $targets) { }");
        commit_all(&home.path().join("repo"));
        home.write("state.json", r#"{"version": 4, "resources": []}"#);
        let wires = Self { home, node, dials, requests };
        let targets = format!("{0},root@{0}", wires.node);
        finish(wires.command(&["command", "run", "true", "-t", &targets, "--canary", "1", "--yes"]), "")
            .exits(1)
            .says("halted");
        finish(wires.command(&["classes", "-q", "certname = 'web001.lab.test'"]), "");
        finish(wires.command(&["plan", "show", "site::code", "-m", "modules"]), "");
        let tripped = wires.take_tripped();
        assert!(
            ["ssh", "ruby", "classifier", "dialled"].iter().all(|wire| tripped.contains(&wire.to_string())),
            "{tripped:?}"
        );
        wires
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(args);
        command.env("PATH", format!("{}/bin:/usr/bin:/bin", self.home.path().display()));
        command
    }

    fn take_tripped(&self) -> Vec<String> {
        let started = fs::read_to_string(self.home.path().join("started")).unwrap_or_default();
        self.home.write("started", "");
        let is_read = |line: &String| {
            ["GET ", "POST /pdb/query/v4", "POST /metrics/v2/read "].iter().any(|read| line.starts_with(read))
        };
        let writes: Vec<String> = self.requests.lock().unwrap().iter().filter(|line| !is_read(line)).cloned().collect();
        started.lines().map(Into::into).chain(std::mem::take(&mut *self.dials.lock().unwrap())).chain(writes).collect()
    }

    #[track_caller]
    fn assert_untouched(&self, by: &str) {
        assert_eq!(self.take_tripped(), [""; 0], "after {by}");
        assert!(!self.requests.lock().unwrap().is_empty());
    }
}

fn leaves(command: &clap::Command, path: &str) -> Vec<String> {
    if !command.has_subcommands() {
        return vec![path.trim().into()];
    }
    command.get_subcommands().flat_map(|inner| leaves(inner, &format!("{path} {}", inner.get_name()))).collect()
}

#[test]
fn no_subcommand_connects_starts_a_program_or_writes() {
    let wires = Tripwires::set();
    for leaf in leaves(&pupdeck::cli::arguments::definition(), "") {
        assert!(LINES.iter().any(|(name, ..)| *name == leaf), "`{leaf}` needs a line in this test");
    }
    for (name, rest, is_refused) in LINES {
        let line = format!("--read-only {name} {}", rest.replace("NODE", &wires.node));
        let ended = finish(wires.command(&line.split_whitespace().collect::<Vec<_>>()), "");
        assert!(
            if *is_refused { ended.code == Some(3) } else { matches!(ended.code, Some(0 | 1 | 3)) },
            "{line}: {ended:#?}"
        );
        wires.assert_untouched(&line);
    }
}

/// What a terminal sends for a key of the keymap.
fn typed(key: &str) -> String {
    let named = [
        ("up", "\x1b[A"),
        ("down", "\x1b[B"),
        ("right", "\x1b[C"),
        ("left", "\x1b[D"),
        ("pageup", "\x1b[5~"),
        ("pagedown", "\x1b[6~"),
        ("home", "\x1b[H"),
        ("end", "\x1b[F"),
        ("tab", "\t"),
        ("backtab", "\x1b[Z"),
        ("shift-backtab", "\x1b[Z"),
        ("enter", ENTER),
        ("esc", ESC),
        ("space", " "),
    ];
    match (named.iter().find(|(name, _)| *name == key), key.strip_prefix("ctrl-").map(str::as_bytes)) {
        (Some((_, bytes)), _) => (*bytes).into(),
        (_, Some(&[letter])) => char::from(letter & 0x1f).into(),
        _ if key.len() == 1 => key.into(),
        _ => panic!("this test cannot type {key:?}"),
    }
}

/// Sends keys until they have their effect: the answer to an earlier key can open a dialog that swallows them.
#[track_caller]
fn insist(terminal: &mut Terminal, keys: &str, has_worked: impl Fn(&str) -> bool) {
    let mut sent: Option<Instant> = None;
    terminal.until(&format!("the effect of {keys:?}"), |terminal| {
        if sent.is_none_or(|at| at.elapsed() > Duration::from_secs(3)) {
            terminal.send(keys);
            sent = Some(Instant::now());
        }
        has_worked(&terminal.text())
    });
}

/// Closes whatever is open and goes to a tab. Opening and closing the help shows that the console has caught up.
fn start_over(terminal: &mut Terminal, tab: &str) {
    const HELP: &str = "\x1bOP";
    let escapes = ESC.repeat(4);
    insist(terminal, &format!("{escapes}{tab}{tab}{escapes}{HELP}"), |screen| screen.contains("Help: "));
    insist(terminal, ESC, |screen| !screen.contains("esc cancel"));
    terminal.no_longer_sees("Loading");
}

fn press_keys(wires: &Tripwires, is_pressed: fn(Action) -> bool, go_there: impl Fn(&mut Terminal)) {
    let keymap = pupdeck::tui::Keymap::load("default", None).unwrap();
    let stays = |action: &Action| !matches!(action, Action::Quit | Action::Interrupt | Action::Suspend);
    let actions = Action::VARIANTS.iter().copied().filter(|action| stays(action) && is_pressed(*action));
    let keys: BTreeSet<String> = actions.map(|action| typed(&keymap.hint(action))).collect();
    let mut terminal = Terminal::start(&wires.command(&["--read-only", "-q", "certname = 'web004.lab.test'"]), 80, 24);
    terminal.sees("read-only");
    for key in &keys {
        go_there(&mut terminal);
        terminal.no_longer_sees("Loading");
        // Whatever the key opens is accepted, and confirmed; then any change of scope is undone.
        terminal.send(key).send(ENTER).send("y").send(ENTER).send(&ESC.repeat(4)).send("<");
    }
    start_over(&mut terminal, "1");
}

#[test]
fn no_action_connects_starts_a_program_or_writes() {
    let wires = &Tripwires::set();
    // Each tab, and for some the page that its first row opens: a node, and a run that could be resumed.
    let places = ["1", "2", "3", "4", "5", "6"].map(|tab| (tab, false)).into_iter().chain([("2", true), ("6", true)]);
    thread::scope(|scope| {
        for (tab, opens_a_row) in places {
            let go_there = move |terminal: &mut Terminal| {
                start_over(terminal, tab);
                if opens_a_row {
                    insist(terminal, &format!("{}{tab}{tab}{ENTER}", ESC.repeat(4)), |screen| screen.contains(" › "));
                }
            };
            scope.spawn(move || press_keys(wires, |_| true, go_there));
        }
    });
    wires.assert_untouched("every action");
}

/// Read from the source, so that a page added later is walked too.
fn palette_pages() -> Vec<String> {
    let page = regex::Regex::new(r#"Destination::page\(\s*"([^"]+)""#).unwrap();
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tui")).into_iter().flatten();
    let source: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    page.captures_iter(&source).map(|found| found[1].into()).collect()
}

#[test]
fn no_action_on_a_page_of_the_palette_connects_starts_a_program_or_writes() {
    const PALETTE: &str = "Go to, or do";
    let wires = &Tripwires::set();
    let pages = palette_pages();
    assert!(["classification", "terraform", "drift"].iter().all(|page| pages.contains(&page.to_string())), "{pages:?}");
    let walk = |page: &String| {
        let go_there = |terminal: &mut Terminal| {
            start_over(terminal, "2");
            insist(terminal, &format!("{}22:{page}", ESC.repeat(4)), |screen| screen.contains(PALETTE));
            terminal.send(ENTER).no_longer_sees(PALETTE);
        };
        // The other keys do the same on every page, and are pressed on the tabs.
        press_keys(wires, |action| !action.is_global() && !action.is_movement(), go_there);
    };
    thread::scope(|scope| {
        for share in pages.chunks(pages.len().div_ceil(4)) {
            scope.spawn(move || share.iter().for_each(walk));
        }
    });
    wires.assert_untouched("every action on the palette's pages");
}
