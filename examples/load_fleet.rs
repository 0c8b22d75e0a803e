//! Loads the test fleet into a real PuppetDB, or lists its hosts.
//!
//!     load_fleet URL NODES
//!     load_fleet URL NODES DAYS     # the outline of a history, for tests/lab/steps/history.sql to fill in
//!     load_fleet --hosts NODES      # address, certname, role and environment

use std::process::ExitCode;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use pupdeck::demo::fleet::{Activity, Condition, DemoFleet, DemoNode, DemoRun, Flavour, Streak};
use pupdeck::problem::{Problem, Result, ResultExt};
use serde::Serialize;
use serde_json::{Value, json};

/// PostgreSQL indexes resource titles, and refuses an index entry much longer than this.
const LONGEST_TITLE: usize = 2000;
const NODES_AT_ONCE: usize = 8;
/// These hold every condition.
const FIRST_NODES: usize = 40;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("load_fleet: {problem}");
            problem.kind.exit_code().into()
        }
    }
}

async fn run() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (place, size, days) = match arguments.as_slice() {
        [place, size] => (place, size, None),
        [place, size, days] => (place, size, Some(days.parse().or_usage("the number of days")?)),
        _ => return Err(Problem::usage("give a PuppetDB URL or --hosts, then the number of nodes")),
    };
    let fleet = DemoFleet::new(Flavour::Test, size.parse().or_usage("the number of nodes")?, Timestamp::now());
    if place == "--hosts" {
        for DemoNode { address, certname, role, environment, .. } in fleet.nodes() {
            println!("{address} {certname} {role} {environment}");
        }
        return Ok(());
    }
    let client = reqwest::Client::builder().no_proxy().build().or_failed("starting the HTTP client")?;
    let server = Server { client, url: place.trim_end_matches('/') };
    let loads = stream::iter(fleet.nodes()).map(|node| {
        let runs = match days {
            Some(days) => outline(&fleet, &node, days),
            None => fleet.history(&node).into_iter().flat_map(Streak::runs).collect(),
        };
        server.load(&fleet, node, runs)
    });
    loads.buffer_unordered(NODES_AT_ONCE).try_collect().await
}

/// The last of each series of like runs, oldest first, with the fleet's runs spread over half an hour.
fn outline(fleet: &DemoFleet, node: &DemoNode, days: i32) -> Vec<DemoRun> {
    let splay = SignedDuration::from_secs(1 + node.index as i64 * 611 % 1_680);
    let earlier = |run: DemoRun, by: SignedDuration| DemoRun { end: run.end - by, ..run };
    let mut runs: Vec<DemoRun> = fleet.whole_week(node).iter().map(|streak| earlier(streak.last, splay)).collect();
    // Only PuppetDB makes a day's partitions, when it first stores a report and an event of that day.
    if node.condition == Condition::Flapping
        && node.index < FIRST_NODES
        && let Some(&flapped) = runs.iter().rfind(|run| run.activity == Activity::Flap)
    {
        runs.extend((1..=2 * days + 2).map(|halves| earlier(flapped, SignedDuration::from_hours(12) * halves)));
        runs.sort_by_key(|run| run.end);
        runs.dedup_by_key(|run| run.end);
    }
    runs
}

struct Server<'a> {
    client: reqwest::Client,
    url: &'a str,
}

impl Server<'_> {
    async fn load(&self, fleet: &DemoFleet, node: DemoNode, runs: Vec<DemoRun>) -> Result<()> {
        self.send(&node, "replace_facts", 5, &fleet.facts(&node, runs.last().copied())).await?;
        if let Some(&latest) = runs.last() {
            self.send(&node, "replace_catalog", 9, &fleet.catalog(&node, latest)).await?;
        }
        for run in runs {
            let mut report = fleet.transcript(&node, run).report;
            for resource in &mut report.resources {
                resource.resource_title.truncate(LONGEST_TITLE);
            }
            self.send(&node, "store_report", 8, &report).await?;
        }
        if node.condition == Condition::Deactivated {
            let payload = json!({"certname": node.certname, "producer_timestamp": fleet.now});
            self.send(&node, "deactivate_node", 3, &payload).await?;
        }
        Ok(())
    }

    /// Waits for the command to be stored, since PuppetDB queues even a payload that it will discard.
    async fn send(&self, node: &DemoNode, command: &str, version: u8, payload: &impl Serialize) -> Result<()> {
        let DemoNode { certname, .. } = node;
        let options = format!("command={command}&version={version}&certname={certname}&secondsToWaitForCompletion=300");
        let doing = format!("{command} for {certname}");
        let request = self.client.post(format!("{}/pdb/cmd/v1?{options}", self.url)).json(payload);
        let response = request.header("Accept", "application/json").send().await.or_failed(&doing)?;
        let reply = response.text().await.or_failed(&doing)?;
        match reply.parse::<Value>() {
            Ok(outcome) if outcome["processed"] == true && outcome["error"].is_null() => Ok(()),
            _ => Err(Problem::failed(reply).within(doing).next("See PuppetDB's log.")),
        }
    }
}
