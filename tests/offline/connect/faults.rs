//! A PuppetDB that is down, slow, hidden behind a proxy or dying, and a machine that gives pupdeck little.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pupdeck::config::puppetdb::PuppetDbOverrides;
use pupdeck::session::{Options, Session};
use serde_json::{Value, json};

use super::fake::{self, Fake, OK_HEAD, Reply, ok};
use crate::support::home::{Ended, Home, finish};

const ONE_NODE: &str = r#"[{"certname":"a"}]"#;
const HALF: &str = r#"[{"certname":"a.invalid"},{"certname":"b.invalid"}"#;
const PAGE: &str = "<html><head><title>Sign in\x1b[2J</title></head><body>long</body></html>";

fn query(home: &Home, urls: &[&str]) -> Ended {
    home.run(&["query", "nodes[certname] {}", "--format", "json", "--url", &urls.join(",")])
}

fn impatient() -> Home {
    let home = Home::new();
    home.write_settings("[puppetdb]\nstall_timeout = '1s'");
    home
}

#[test]
fn a_cut_answer_is_an_error_and_never_a_shorter_list() {
    for reply in [ok(HALF), Reply::Dies(HALF), ok(format!("{HALF}PDBQuery:1: timeout"))] {
        let ended = query(&Home::new(), &[&Fake::start([reply]).url]).exits(1).says("the answer was cut short");
        assert!(serde_json::from_str::<Value>(&ended.stdout).is_err(), "{}", ended.stdout);
    }
}

#[test]
fn a_cut_while_choosing_targets_starts_no_run() {
    let home = Home::new();
    let server = Fake::start([ok(HALF)]);
    home.run(&["command", "run", "true", "-r", "web", "--yes", "--url", &server.url]).exits(1).says("cut short");
    assert_eq!(home.run(&["runs", "list", "--format", "json"]).exits(0).json(), json!([]));
}

#[test]
fn a_web_page_is_named_by_its_title_as_plain_text() {
    for (status, expected) in
        [("200 OK", "not PuppetDB's JSON"), ("502 Bad Gateway", "502"), ("400 Bad Request", "400")]
    {
        let server = Fake::start([Reply::Whole(status, PAGE.into())]);
        let ended = query(&Home::new(), &[&server.url]).exits(1).says(expected).says(r"Sign in\e[2J");
        assert!(!ended.stderr.contains("<html>") && ended.stdout.is_empty(), "{ended:?}");
    }
}

#[test]
fn a_server_that_hangs_is_given_up_on_before_or_during_its_answer() {
    for sent in ["", OK_HEAD] {
        query(&impatient(), &[&Fake::start([Reply::Hangs(sent)]).url]).exits(1).says("nothing came for 1s");
    }
}

#[test]
fn every_kind_of_failure_moves_on_to_the_next_server() {
    let (down, _port) = fake::refusing();
    let replies = [Reply::Closes, Reply::Whole("503 Busy", "wait".into()), ok(PAGE), Reply::Dies("[{")];
    let sick = replies.map(|reply| Fake::start([reply]));
    let mut urls: Vec<&str> = sick.iter().map(|server| server.url.as_str()).chain([down.as_str()]).collect();
    let all_failed = query(&Home::new(), &urls).exits(1);
    assert!(urls.iter().all(|url| all_failed.stderr.contains(url)), "{}", all_failed.stderr);

    let well = Fake::start([ok(ONE_NODE)]);
    urls.push(&well.url);
    assert_eq!(query(&Home::new(), &urls).exits(0).json(), json!([{"certname": "a"}]));
}

#[test]
fn a_refused_query_and_a_half_read_answer_are_not_asked_again() {
    let spare = Fake::start([ok(ONE_NODE)]);
    let refusing = Fake::start([Reply::Whole("400 Bad Request", "no such field".into())]);
    query(&Home::new(), &[&refusing.url, &spare.url]).exits(2).says("no such field");
    query(&Home::new(), &[&Fake::start([ok(HALF)]).url, &spare.url]).exits(1);
    assert!(spare.requests().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let server = Fake::start([Reply::Whole("302 Found\r\nLocation: /elsewhere", "moved".into()), ok(ONE_NODE)]);
    query(&Home::new(), &[&server.url]).exits(1).says("302");
}

#[test]
fn a_query_that_the_join_optimiser_breaks_is_sent_again_without_it() {
    let broken = Reply::Whole("500 Server Error", r#"ERROR: missing FROM-clause entry for table "certnames""#.into());
    let server = Fake::start([broken, ok(ONE_NODE)]);
    query(&Home::new(), &[&server.url]).exits(0);
    assert!(server.requests()[1].contains(r#""optimize_drop_unused_joins":false"#));
}

#[tokio::test]
async fn one_source_lives_through_a_restart() {
    let maintenance = Reply::Whole("503 Service Unavailable", "PuppetDB is currently down".into());
    let server = Fake::start([ok(ONE_NODE), Reply::Dies(HALF), Reply::Closes, maintenance, ok(ONE_NODE)]);
    let home = Home::new();
    let puppetdb = PuppetDbOverrides { urls: vec![server.url.parse().unwrap()], ..PuppetDbOverrides::default() };
    let session = Session::open(Options { puppetdb, config: Some(home.write_settings("")), ..Options::default() });
    let source = session.unwrap().source().await.unwrap();
    let query = pupdeck::pql::parse("nodes {}").unwrap();
    for expected in [Some(1), None, None, None, Some(1)] {
        assert_eq!(source.rows::<Value>(&query).await.ok().map(|rows| rows.len()), expected);
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let rows: Vec<_> = (0..30_000).map(|number| json!({"certname": format!("node{number}")})).collect();
    let home = Home::new();
    let server = Fake::start([Reply::Sound(json!(rows).to_string())]);
    for subcommand in [&["query", "nodes {}"][..], &["nodes"]] {
        for format in ["json", "csv", "table", "names"] {
            let mut command = home.command(subcommand);
            command.args(["--url", &server.url, "--format", format]).stderr(Stdio::piped());
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
            let ended = child.wait_with_output().unwrap();
            assert_eq!((ended.status.code(), ended.stderr), (Some(0), vec![]), "{subcommand:?} {format}");
        }
    }
    let full = File::options().write(true).open("/dev/full").unwrap();
    let ended = home.command(&["query", "nodes {}", "--url", &server.url]).stdout(full).output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("No space left"));
}

#[test]
fn ctrl_c_while_waiting_exits_130() {
    let home = Home::new();
    let server = Fake::start([Reply::Hangs("")]);
    let mut child = home.command(&["query", "nodes {}", "--url", &server.url]).stderr(Stdio::null()).spawn().unwrap();
    while server.requests().is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn reading_needs_no_home_folder() {
    const NOBODY: u32 = 65534;
    let place = Home::new();
    let server = Fake::start([Reply::Sound(ONE_NODE.into())]);
    // Permissions mean nothing to root, and whoever stands in for it may be unable to reach the build folder.
    let program = place.path().join("pupdeck");
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_pupdeck")).arg(&program).status().unwrap().success());
    fs::set_permissions(place.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let folder = |name: &str, mode| {
        fs::create_dir(place.path().join(name)).unwrap();
        fs::set_permissions(place.path().join(name), PermissionsExt::from_mode(mode)).unwrap();
        place.path().join(name)
    };
    for home in [place.path().join("absent"), folder("read-only", 0o555), folder("closed", 0o400)] {
        for args in [["nodes", "--url", &server.url], ["nodes", "--demo", "--demo-nodes=5"]] {
            let mut command = Command::new(&program);
            command.args(args).env_clear().env("HOME", &home).current_dir("/");
            if nix::unistd::geteuid().is_root() {
                command.uid(NOBODY).gid(NOBODY);
            }
            assert!(finish(command, "").exits(0).stdout.contains("CERTNAME"), "{}", home.display());
        }
    }
}

#[test]
fn doctor_finds_an_old_server_with_a_wrong_clock_and_a_dead_agent() {
    let document = ok(r#"{"version": "6.22.1", "server_time": "2020-01-01T00:00:00.000Z"}"#);
    let home = Home::new();
    let server = Fake::start([document]);
    let mut command = home.command(&["doctor", "--url", &server.url]);
    command.env("SSH_AUTH_SOCK", home.path().join("gone"));
    let report = finish(command, "").exits(1).stdout;
    for expected in ["6.22.1 is too old", "behind this machine's", "NTP", "cannot use the agent"] {
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn a_save_sends_a_timeout_until_a_server_refuses_the_parameter() {
    let nodes = ok(ONE_NODE);
    let refusal = Reply::Whole("400 Bad Request", "Unsupported query parameter 'timeout'".into());
    let server = Fake::start([nodes, refusal, ok("[]")]);
    Home::new().run(&["snapshot", "save", "fleet.db", "--url", &server.url]).exits(0);
    let with_timeout: Vec<bool> = server.requests().iter().map(|request| request.contains(r#""timeout":60"#)).collect();
    assert_eq!(with_timeout, [false, true, false, false, false]);
}

#[test]
fn bolts_headers_and_a_bearer_token_are_sent_and_never_shown() {
    let server = Fake::start([Reply::Sound(ONE_NODE.into())]);
    let home = Home::new();
    home.write(
        "bolt-project.yaml",
        format!("puppetdb: {{server_urls: ['{}'], headers: {{X-Site: hunter2}}}}", server.url),
    );
    home.write(".config/pupdeck/bearer", "hunter3\r\n");
    home.write_settings("[puppetdb]\nbearer_token_file = 'bearer'");
    let ended = home.run(&["query", "nodes[certname] {}", "-v"]).exits(0);
    let request = server.requests().pop().unwrap().to_lowercase();
    assert!(
        request.contains("x-site: hunter2\r\n") && request.contains("authorization: bearer hunter3\r\n"),
        "{request}"
    );
    assert!(!format!("{ended:?} {:?}", home.run(&["doctor"])).contains("hunter"));
}
