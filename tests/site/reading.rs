//! How much of a site's history each screen makes PostgreSQL read. Rows are counted, so the machine's speed is no matter.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use pupdeck::pql::Query;
use pupdeck::problem::Result;
use pupdeck::session::{Options, Session};
use pupdeck::source::{Health, Origin, RowSink, Source};
use serde_json::Value;
use tokio::runtime::{Handle, Runtime};

use crate::support::console::{Console, Surroundings};
use crate::support::home::{Home, finish};
use crate::support::jobs::until;
use crate::support::lab;

const MOST_PER_IDLE_REFRESH: f64 = 10.0;
/// The overview's chart counts a day's runs, which are 48, and each cause is followed to its start. The history holds over 600.
const MOST_PER_FIRST_LOAD: f64 = 150.0;

/// The keys that open each screen from the overview, and whether it shows more than a day of history.
const SCREENS: [(&str, bool); 23] = [
    ("", false),
    ("i", false),
    ("p", false),
    ("2", false),
    ("2\r", true),
    ("2\r\t", true),
    ("3", true),
    ("4", false),
    ("5nodes\r", false),
    (":radiator\r", false),
    (":chart\r", false),
    (":events\r", false),
    (":resources\r\r", false),
    (":packages\r", false),
    (":drift\r", false),
    (":flapping\r", true),
    (":rollout\r", false),
    (":patches\r", false),
    (":warnings\r", false),
    (":slowest\r", false),
    (":timeline\r", true),
    ("2\r\t\t\t", true),
    (":health\r", false),
];
const SCOPES: [&[&str]; 4] = [&[], &["--role", "web"], &["--status", "failed"], &["--env", "production"]];

/// The console's paused clock waits for blocking work, but would jump past the answer of a server.
struct OnRealClock {
    server: Arc<dyn Source>,
    runtime: Handle,
}

impl OnRealClock {
    async fn ask<T: Send + 'static>(&self, work: impl AsyncFnOnce(Arc<dyn Source>) -> T + Send + 'static) -> T {
        let (server, runtime) = (self.server.clone(), self.runtime.clone());
        tokio::task::spawn_blocking(move || runtime.block_on(work(server))).await.unwrap()
    }
}

#[async_trait]
impl Source for OnRealClock {
    fn origin(&self) -> Origin {
        self.server.origin()
    }

    fn now(&self) -> Timestamp {
        self.server.now()
    }

    async fn stream(&self, query: &Query, take: &mut RowSink<'_>) -> Result<()> {
        let query = query.clone();
        let rows = self.ask(async move |server| server.rows::<Value>(&query).await).await?;
        rows.iter().try_for_each(|row| take(&row.to_string()))
    }

    async fn server_time(&self) -> Result<Timestamp> {
        self.ask(async |server| server.server_time().await).await
    }

    async fn health(&self) -> Result<Health> {
        self.ask(async |server| server.health().await).await
    }
}

struct PlanLog(File);

impl PlanLog {
    fn from_now() -> Self {
        let mut file = File::open(lab::POSTGRES_LOG).unwrap();
        file.seek(SeekFrom::End(0)).unwrap();
        Self(file)
    }

    /// Since this was last asked.
    fn report_rows_per_node(&mut self) -> f64 {
        // A plan is logged when its transaction ends, which may be after its answer.
        until("PostgreSQL at rest", || {
            let busy = "select count(*) from pg_stat_activity where datname = 'weighty' and state <> 'idle'";
            let mut psql = Command::new("psql");
            psql.args(["--host=127.0.0.1", "--username=postgres", "--tuples-only", "--command", busy]);
            finish(psql, "").exits(0).stdout.trim() == "0"
        });
        let mut log = String::new();
        self.0.read_to_string(&mut log).unwrap();
        let first_value = |text| serde_json::Deserializer::from_str(text).into_iter::<Value>().next().unwrap().unwrap();
        let rows: f64 = log.split(" plan:\n").skip(1).map(|entry| report_rows(&first_value(entry)["Plan"])).sum();
        rows / lab::fleet().len() as f64
    }
}

fn report_rows(step: &Value) -> f64 {
    let number = |name: &str| step[name].as_f64().unwrap_or_default();
    let reads_reports = step["Relation Name"].as_str().is_some_and(|table| table.starts_with("reports"));
    let each_time = number("Actual Rows") + number("Rows Removed by Filter");
    // Just after midnight the day's partition is so small that every look-up reads it whole. That counts as once.
    let is_tiny = step["Node Type"] == "Seq Scan" && each_time < 50.0;
    let own = each_time * if is_tiny { 1.0 } else { number("Actual Loops") };
    let below: f64 = step["Plans"].as_array().into_iter().flatten().map(report_rows).sum();
    if reads_reports { own + below } else { below }
}

#[test]
fn no_screen_reads_the_whole_history_and_an_idle_one_hardly_any() {
    lab::require_extended();
    let mut log = PlanLog::from_now();
    lab::query(lab::WEIGHTY_PUPPETDB, "reports[count()] {}");
    assert!(log.report_rows_per_node() > 500.0, "the count does not see a query that reads everything");

    let home = lab::home(lab::WEIGHTY_PUPPETDB, "");
    assert_one_nodes_history_costs_only_its_own_reports(&home, &mut log);

    let runtime = Runtime::new().unwrap();
    let options = Options { config: Some(home.path().join(".config/pupdeck/config.toml")), ..Options::default() };
    let server = runtime.block_on(Session::open(options).unwrap().source()).unwrap();
    let source: Arc<dyn Source> = Arc::new(OnRealClock { server, runtime: runtime.handle().clone() });
    let mut excesses = Vec::new();
    for scope in SCOPES {
        let surroundings = || Surroundings { source: Some(source.clone()), ..Surroundings::default() };
        for (keys, shows_history) in SCREENS {
            let mut console = Console::start_in(surroundings(), &home, &[&["--demo"], scope].concat());
            console.sees("Failures by cause").advance(Duration::from_secs(1));
            if !keys.is_empty() {
                log.report_rows_per_node();
            }
            let screen = console.send(keys).advance(Duration::from_secs(1)).text();
            let first = log.report_rows_per_node();
            console.advance(Duration::from_secs(35));
            let idle = log.report_rows_per_node();
            println!("{scope:?} {keys:?}: {first:.1}, then {idle:.1}");
            if idle > MOST_PER_IDLE_REFRESH || (first > MOST_PER_FIRST_LOAD && !shows_history) {
                excesses.push(format!("{first:.0} report rows a node at first, then {idle:.0}, for:\n{screen}"));
            }
        }
    }
    assert!(excesses.is_empty(), "{}", excesses.join("\n"));
}

fn assert_one_nodes_history_costs_only_its_own_reports(home: &Home, log: &mut PlanLog) {
    for list in ["reports", "events", "timeline"] {
        log.report_rows_per_node();
        let listed = home.run(&[list, "--node", "web004", "--since", "7d", "--format", "json"]).exits(0).json();
        assert_ne!(listed, Value::Array(Vec::new()));
        // A week of the whole fleet is 336 rows a node.
        let read = log.report_rows_per_node();
        assert!(read < 30.0, "{list} read {read:.0} report rows for each node of the fleet");
    }
}
