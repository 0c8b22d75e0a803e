//! The demo's simulated nodes, over real SSH on loopback.

use std::sync::Arc;

use pupdeck::demo::Demo;
use pupdeck::policy::Policy;
use pupdeck::transport::{Dialer, Exec, ExecEnd, Stop, Stream, Target, Unattended};
use tokio::sync::watch;

use crate::support::home::Home;

async fn nodes() -> Arc<dyn Dialer> {
    let transport = Demo::start(40).unwrap().transport().await.unwrap();
    transport.begin(&Policy::unrestricted().permit().unwrap(), &[], Arc::new(Unattended))
}

/// The end, stdout and stderr. A stop is asked for as soon as the command prints "stop me".
async fn run(nodes: &dyn Dialer, node: &str, command: &str) -> (ExecEnd, String, String) {
    let connection = nodes.connect(&Target::named(format!("{node}.example.com"))).await.unwrap();
    let mut stdout = String::new();
    let mut stderr = String::new();
    let (ask, stop) = watch::channel(Stop::None);
    let mut keep = |stream, bytes: &[u8]| {
        *(if stream == Stream::Stdout { &mut stdout } else { &mut stderr }) += str::from_utf8(bytes).unwrap();
        if stdout.contains("stop me") {
            ask.send_replace(Stop::Term);
        }
    };
    let end = connection.exec(Exec::new(command), &mut keep, stop).await;
    (end, stdout, stderr)
}

#[tokio::test]
async fn nodes_say_that_they_are_simulated_and_execute_nothing() {
    let nodes = nodes().await;
    let home = Home::new();
    let (end, stdout, stderr) =
        run(&*nodes, "web001", "hostname -f && echo 'a;b' && false && echo no; sudo whoami").await;
    assert_eq!((end, &*stdout), (ExecEnd::Exited(0), "web001.example.com\na;b\nroot\n"));
    assert!(stderr.contains("simulated"));
    let file = home.path().join("file");
    for (command, status) in [("touch", 127), ("echo x >", 2)] {
        assert_eq!(run(&*nodes, "web001", &format!("{command} {}", file.display())).await.0, ExecEnd::Exited(status));
    }
    assert!(!file.exists());
}

#[tokio::test]
async fn silent_nodes_and_real_hosts_are_unreachable() {
    let nodes = nodes().await;
    for (host, words) in [("web009.example.com", "No route to host"), ("localhost", "no such node")] {
        let failure = nodes.connect(&Target::named(host)).await.err().unwrap();
        assert!(failure.issue.is_unreachable() && failure.reason.contains(words), "{failure}");
    }
}

#[tokio::test]
async fn a_command_can_be_stopped() {
    let (end, stdout, _) = run(&*nodes().await, "web001", "echo stop me; sleep 600; echo late").await;
    assert_eq!((end, &*stdout), (ExecEnd::Stopped { confirmed: true }, "stop me\n"));
}

#[tokio::test]
async fn a_full_disk_shows_fails_an_upgrade_and_can_be_cleaned() {
    let nodes = nodes().await;
    assert!(run(&*nodes, "app004", "df -h /var").await.1.contains("100% /var"));
    let (end, stdout, stderr) = run(&*nodes, "app004", "sudo apt-get -y upgrade").await;
    assert_eq!(end, ExecEnd::Exited(100));
    assert!(stdout.contains("\rDownloading") && stderr.contains("No space left"), "{stdout}{stderr}");
    let (end, stdout, _) = run(&*nodes, "app004", "sudo apt-get clean && df -h /var").await;
    assert!(end == ExecEnd::Exited(0) && stdout.contains("% /var") && !stdout.contains("100%"), "{stdout}");
}

#[tokio::test]
async fn puppet_brings_the_exporter_back_where_a_restart_cannot() {
    let nodes = nodes().await;
    assert_eq!(run(&*nodes, "web004", "sudo systemctl restart web-exporter").await.0, ExecEnd::Exited(1));
    assert_eq!(run(&*nodes, "web004", "sudo puppet agent -t").await.0, ExecEnd::Exited(2));
    assert_eq!(run(&*nodes, "web004", "systemctl is-active web-exporter").await.1, "active\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_command_line_ends_without_a_status() {
    let words = [
        "sudo",
        "systemctl",
        "journalctl",
        "-u",
        "df",
        "facter",
        "os.",
        "exit",
        "sleep",
        "-1",
        "é",
        "'",
        "&&",
        "&",
        ";",
    ];
    let nodes = nodes().await;
    let mut random = fastrand::Rng::with_seed(3);
    let mut line = || (0..random.usize(..5)).map(|_| random.choice(words).unwrap()).collect::<Vec<_>>().join(" ");
    let lines: Vec<_> = (0..100).map(|_| line()).collect();
    let ends = futures::future::join_all(lines.iter().map(|line| run(&*nodes, "web001", line))).await;
    for (line, (end, ..)) in lines.iter().zip(ends) {
        assert!(matches!(end, ExecEnd::Exited(_)), "{line}: {end:?}");
    }
}
