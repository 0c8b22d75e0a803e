//! The console's own figures, on generated snapshots of 10,000 and 100,000 nodes. `PUPDECK` names the binary.

#[path = "../tests/support/terminal.rs"]
#[allow(dead_code)]
mod terminal;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use terminal::{DOWN, ESC, Terminal};

const KEYS_TIMED: usize = 500;
const BETWEEN_KEYS: Duration = Duration::from_millis(200);
const IDLE: Duration = Duration::from_secs(10);
/// Each changes the number of matches. The last is in no name, so it is matched fuzzily.
const FILTER_KEYS: [&str; 5] = ["c", "ache", "1", "2", "xm"];

struct Figures {
    list_ms: f64,
    key_ms: f64,
    bytes_per_key: f64,
    filter_ms: f64,
    peak_mb: f64,
    idle_percent: f64,
}

fn pupdeck(home: &Path) -> Command {
    let mut command = Command::new(env::var_os("PUPDECK").expect("PUPDECK should name a release binary"));
    command.current_dir(home).env("HOME", home).env("LANG", "C.UTF-8");
    command
}

/// Milliseconds from sending `keys` until the screen passes the test.
fn time_until(terminal: &mut Terminal, keys: &str, holds: impl Fn(&str) -> bool) -> f64 {
    let start = Instant::now();
    terminal.send(keys);
    while !holds(&terminal.text()) {
        assert!(start.elapsed() < Duration::from_secs(120), "stuck on:\n{}", terminal.text());
        thread::sleep(Duration::from_micros(200));
    }
    start.elapsed().as_secs_f64() * 1e3
}

fn match_count(screen: &str) -> Option<String> {
    let (before, _) = screen.lines().find_map(|line| line.split_once(" match"))?;
    before.split_whitespace().nth_back(2).map(String::from)
}

/// The first number after `label` in one of the process's files under /proc.
fn process_figure(terminal: &Terminal, file: &str, label: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{}/{file}", terminal.pid())).unwrap();
    text.split_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// In hundredths of a second, over all threads.
fn processor_time(terminal: &Terminal) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{}/stat", terminal.pid())).unwrap();
    stat.split_whitespace().skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum()
}

fn measure(nodes: usize) -> Figures {
    let home = tempfile::tempdir().unwrap();
    let size = nodes.to_string();
    let saved =
        pupdeck(home.path()).args(["--demo", "--demo-nodes", &size, "snapshot", "save", "fleet"]).output().unwrap();
    assert!(saved.status.success(), "{}", String::from_utf8_lossy(&saved.stderr));
    let mut terminal = Terminal::start(pupdeck(home.path()).args(["--snapshot", "fleet"]), 120, 35);
    terminal.sees("CAUSE").no_longer_sees("loading");
    let list_ms = time_until(&mut terminal, "2", |screen| screen.contains("CERTNAME") && !screen.contains("so far"));
    terminal.sees("OS.NAME").no_longer_sees("loading");

    let sent_before = terminal.raw().len();
    let moved_to = |row: usize| time_until(&mut terminal, DOWN, |screen| screen.contains(&format!(" {row}/")));
    let mut keys: Vec<f64> = (2..22).map(moved_to).collect();
    let bytes_per_key = (terminal.raw().len() - sent_before) as f64 / keys.len() as f64;
    for row in 22..2 + KEYS_TIMED {
        keys.push(time_until(&mut terminal, DOWN, |screen| screen.contains(&format!(" {row}/"))));
    }
    keys.sort_by(f64::total_cmp);

    terminal.send("/");
    let mut filter_ms = 0.0_f64;
    for keys in FILTER_KEYS {
        thread::sleep(BETWEEN_KEYS);
        let before = match_count(&terminal.text());
        filter_ms = filter_ms.max(time_until(&mut terminal, keys, |screen| {
            match_count(screen).is_some_and(|count| Some(count) != before)
        }));
    }
    terminal.send(ESC).no_longer_sees(" match");

    let busy_before = processor_time(&terminal);
    thread::sleep(IDLE);
    let idle_percent = (processor_time(&terminal) - busy_before) / IDLE.as_secs_f64();
    let peak_mb = process_figure(&terminal, "status", "VmHWM:") * 1024.0 / 1e6;
    Figures { list_ms, key_ms: keys[KEYS_TIMED * 99 / 100], bytes_per_key, filter_ms, peak_mb, idle_percent }
}

fn main() {
    let small = measure(10_000);
    let large = measure(100_000);
    println!("\n{:44} {:>10} {:>10} {:>8}  target", "== scale", "10,000", "100,000", "ratio");
    let line = |figure: &str, of: fn(&Figures) -> f64, most: Option<f64>, most_ratio: Option<f64>| {
        let small = of(&small);
        let large = of(&large);
        let verdict = |is_met| if is_met { "met" } else { "MISSED" };
        let limit = most.map(|most| format!("< {most} {}  ", verdict(large < most))).unwrap_or_default();
        let growth =
            most_ratio.map(|most| format!("<= {most}x {}", verdict(large <= small * most))).unwrap_or_default();
        println!("{figure:44} {small:10.1} {large:10.1} {:7.1}x  {limit}{growth}", large / small.max(0.1));
    };
    line("whole node list, ms", |figures| figures.list_ms, None, Some(12.0));
    line("key to frame, 99th percentile, ms", |figures| figures.key_ms, Some(16.7), Some(12.0));
    line("slowest filter result, ms", |figures| figures.filter_ms, Some(50.0), Some(12.0));
    line("peak memory, MB", |figures| figures.peak_mb, Some(250.0), Some(12.0));
    line("idle, % of a core", |figures| figures.idle_percent, Some(1.0), None);
    line("bytes sent for a cursor move", |figures| figures.bytes_per_key, None, None);
}
