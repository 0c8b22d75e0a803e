//! The demo's simulated nodes. They recognise a few commands and print what a real node would. Nothing is executed.
//!
//! Start at `shell.rs`, which hands each command to the file for its subject.

mod boot;
mod packages;
mod puppet;
mod services;
mod shell;
mod system;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::fleet::{Activity, Condition, DemoNode, Silence};
use super::{Demo, infrastructure};
use crate::jobs::puppet::protocol::{self, HEADER};
use crate::problem::Result;
use crate::transport::ssh::simulated::{Simulated, SimulatedCommand, SimulatedOutput, Simulation};
use crate::transport::{Failure, FailureKind, Stream, Transport};

const RED: &str = "\x1b[1;31m";
const GREEN: &str = "\x1b[32m";
const YELLOW: &str = "\x1b[33m";
const DIM: &str = "\x1b[2m";

/// A shell's status for a command that it does not have.
const NOT_FOUND: u8 = 127;

impl Demo {
    /// Starts the simulated nodes, which last as long as the transport.
    pub async fn transport(self: Arc<Self>) -> Result<Arc<dyn Transport>> {
        let disabled = self.site.fleet.nodes().filter(|node| node.silence() == Some(Silence::Disabled));
        let disabled = Mutex::new(disabled.map(|node| (node.index, "testing a kernel fix".into())).collect());
        Ok(Arc::new(Simulated::start(Nodes { demo: self, disabled }).await?))
    }
}

struct Nodes {
    demo: Arc<Demo>,
    /// Why Puppet is disabled, by node index.
    disabled: Mutex<HashMap<usize, String>>,
}

impl Nodes {
    /// A machine that never checked in is known by its address, as Terraform gives it, or by its name.
    fn find(&self, host: &str) -> Option<DemoNode> {
        let site = &self.demo.site;
        let is_host = |node: &DemoNode| node.address == host || node.certname == host;
        site.find(host).or_else(|| infrastructure::unborn(&site.fleet).find(is_host))
    }
}

#[async_trait]
impl Simulation for Nodes {
    async fn reach(&self, host: &str) -> Result<(), Failure> {
        let unreachable =
            |why| Failure::new(FailureKind::ConnectError, format!("cannot connect to {host} port 22: {why}"));
        let Some(node) = self.find(host) else {
            return Err(unreachable("the demo has no such node").cure("The demo never dials a real host."));
        };
        let is_down = node.silence() == Some(Silence::Down) || node.condition == Condition::Deactivated;
        let milliseconds = match (is_down, node.datacenter) {
            (true, _) => 1_500,
            (_, "sin1") => 180,
            (_, "iad2") => 90,
            _ => 20,
        };
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        if is_down { Err(unreachable("No route to host (simulated)")) } else { Ok(()) }
    }

    async fn run(&self, host: &str, request: SimulatedCommand, screen: &SimulatedOutput) -> u8 {
        let Some(node) = self.find(host) else { return NOT_FOUND };
        let mut machine = Machine { nodes: self, node, user: request.user, screen };
        if request.command.starts_with(&format!("{HEADER}clean")) {
            return 0;
        }
        machine.complain(paint(DIM, "(simulated node)")).await;
        match protocol::RunnerRequest::recognise(&request.command, &request.env) {
            Some(_) if machine.is_unborn() => machine.lacks("puppet").await,
            Some(request) => machine.answer(request).await,
            None if request.command.starts_with(HEADER) => {
                machine.fail(NOT_FOUND, "Scripts, tasks and files are not simulated. Try the command `help`.").await
            }
            None => machine.run_script(&request.command).await,
        }
    }
}

/// One node, for the length of one command line.
struct Machine<'a> {
    nodes: &'a Nodes,
    node: DemoNode,
    user: String,
    screen: &'a SimulatedOutput,
}

impl Machine<'_> {
    async fn say(&self, line: impl Into<String>) {
        self.screen.print(Stream::Stdout, line.into() + "\n").await;
    }

    async fn complain(&self, line: impl Into<String>) {
        self.screen.print(Stream::Stderr, line.into() + "\n").await;
    }

    async fn succeed(&self, line: impl Into<String>) -> u8 {
        self.say(line).await;
        0
    }

    async fn fail(&self, status: u8, line: impl Into<String>) -> u8 {
        self.complain(line).await;
        status
    }

    async fn lacks(&self, program: &str) -> u8 {
        self.fail(NOT_FOUND, format!("sh: {program}: not found")).await
    }

    /// Each node has a pace of its own, from 0.7 to 1.6 times the usual.
    async fn work(&self, usual_milliseconds: u64) {
        let tenths = 7 + self.node.index as u64 * 7 % 10;
        tokio::time::sleep(Duration::from_millis(usual_milliseconds * tenths / 10)).await;
    }

    fn disabled(&self) -> MutexGuard<'_, HashMap<usize, String>> {
        self.nodes.disabled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As they would be sent now.
    fn facts(&self) -> Value {
        let site = &self.nodes.demo.site;
        let node = site.find(&self.node.certname).unwrap_or_else(|| self.node.clone());
        let facts = site.fleet.facts(&node, site.current_run(&node)).values.into_iter();
        facts.map(|(name, value)| (name, serde_json::from_str::<Value>(value.get()).unwrap_or_default())).collect()
    }

    fn is_disk_full(&self) -> bool {
        self.facts()["mountpoints"]["/var"]["available_bytes"].as_u64() == Some(0)
    }

    fn is_exporter_down(&self) -> bool {
        self.nodes.demo.site.current_run(&self.node).is_some_and(|run| run.activity == Activity::FailExporter)
    }

    fn is_root(&self) -> bool {
        self.user == "root"
    }
}

fn paint(colour: &str, text: &str) -> String {
    format!("{colour}{text}\x1b[0m")
}
