//! Reads from the log of `ssh` why it gave up. OpenSSH's messages are never translated.

use super::process::FACT_KEYS_FILE;
use crate::transport::ssh::built_in::NoGreeting;
use crate::transport::ssh::dialer::NoLink;
use crate::transport::ssh::route::{Route, Via};
use crate::transport::ssh::trust;
use crate::transport::{Failure, FailureKind};

/// `was_asked`: the operator answered a question meanwhile.
pub fn explain(route: &Route, log: &str, was_asked: bool) -> NoLink {
    let log = Log(log.lines().map(str::trim).filter(|line| !line.is_empty()).collect());
    if let Some(failure) = host_key_fault(route, &log) {
        return failure.into();
    }
    if let Some(methods) = log.after(": Permission denied (") {
        let takes = format!("it takes {}", methods.trim_end_matches([')', '.']).replace(',', ", "));
        return route.login_refused(&[vec![takes], log.login_faults()].concat().join("; ")).into();
    }
    if log.has("Too many authentication failures") {
        let refusal = route.login_refused("it said \"Too many authentication failures\"");
        return refusal.cure("Name the key with IdentityFile, and set IdentitiesOnly.").into();
    }
    let has_greeted = log.has("Remote protocol version");
    let failure = if log.has("timed out during banner exchange") || (has_greeted && log.has(" timed out")) {
        route.timed_out("it accepted the connection but did not speak SSH")
    } else if log.has(": Connection timed out") {
        route.timed_out("no answer")
    } else if let Some(why) = log.after("ssh: connect to host ").or(log.after("ssh: Could not resolve hostname ")) {
        route.unreachable(why.rsplit(": ").next().unwrap_or(why))
    } else if let Some(theirs) = log.after("Their offer: ") {
        route.cannot_connect(NoGreeting::NoCommonAlgorithm(theirs.replace(',', ", ")))
    } else if let Some(said) = log.proxy_words().filter(|_| matches!(route.via, Via::Command(_)) && !has_greeted) {
        route.cannot_connect(format!("ProxyCommand said: {said}"))
    } else if !has_greeted && log.has("exchange_identification") {
        return NoLink::Dropped(route.dropped(NoGreeting::Dropped));
    } else if was_asked {
        return NoLink::TooSlow(route.cannot_connect("it closed the connection during the login"));
    } else {
        route.cannot_connect(format!("ssh said: {}", log.messages().last().unwrap_or("nothing")))
    };
    failure.into()
}

/// `ssh` goes on to ask about the bare key, as if it had never been certified.
pub fn bad_certificate(route: &Route, log: &str) -> Option<Failure> {
    let log = Log(log.lines().map(str::trim).collect());
    let is_bare_key_known = log.after("is known and matches ").is_some_and(|what| what.ends_with(" host key."));
    let fault = match log.after("Certificate invalid: ").filter(|_| !is_bare_key_known)? {
        "expired" => "has expired",
        "name is not a listed principal" => "is for another host",
        other => &format!("is not valid: {other}"),
    };
    let reason = format!("the host certificate of {} {fault}", route.host_keys.name);
    Some(Failure::new(FailureKind::HostKeyError, reason).cure("Have the node's key signed again."))
}

fn host_key_fault(route: &Route, log: &Log) -> Option<Failure> {
    let name = &route.host_keys.name;
    if log.has("REVOKED HOST KEY") {
        return Some(trust::revoked(name, "in known_hosts"));
    }
    if let Some(file) = log.after(" revoked by file ") {
        return Some(trust::revoked(name, file));
    }
    if log.has("REMOTE HOST IDENTIFICATION HAS CHANGED") {
        let key = log.after("Server host key: ").unwrap_or("its key");
        let place = log.after("Offending ").and_then(|rest| rest.split_once(" key in ")?.1.rsplit_once(':'));
        return Some(match place {
            Some((file, _)) if file.ends_with(FACT_KEYS_FILE) => trust::not_the_facts(name, key),
            Some((file, line)) => trust::changed(name, key, &format!("{file}, line {line}")),
            None => trust::changed(name, key, "KnownHostsCommand"),
        });
    }
    let before_verdict = log.messages().take_while(|line| *line != "Host key verification failed.").last();
    let why = before_verdict.map(|why| format!(": {why}")).unwrap_or_default();
    let reason = format!("ssh does not trust the host key of {name}{why}");
    log.has("Host key verification failed").then(|| Failure::new(FailureKind::HostKeyError, reason))
}

struct Log<'a>(Vec<&'a str>);

impl<'a> Log<'a> {
    fn has(&self, words: &str) -> bool {
        self.after(words).is_some()
    }

    /// The rest of the last line that holds the words.
    fn after(&self, words: &str) -> Option<&'a str> {
        self.0.iter().rev().find_map(|line| Some(line.split_once(words)?.1))
    }

    /// What `ssh` would print without being asked for detail.
    fn messages(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().copied().filter(|line| !line.starts_with("debug") && !line.starts_with("OpenSSH_"))
    }

    fn proxy_words(&self) -> Option<&'a str> {
        let is_from_ssh =
            |line: &&str| line.contains("exchange_identification") || line.starts_with("Connection closed");
        self.messages().filter(|line| !is_from_ssh(line)).last()
    }

    /// Why a key or a ticket was of no use.
    fn login_faults(&self) -> Vec<String> {
        let signs = ["Load key ", "signing failed", "not accessible", "No Kerberos credentials", "Ticket expired"];
        let faults = signs.iter().filter_map(|sign| self.0.iter().find(|line| line.contains(sign)));
        faults.map(|line| line.trim_start_matches("debug1: ").into()).collect()
    }
}
