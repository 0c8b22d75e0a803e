//! A survey follows a changing fleet.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use pupdeck::pql::{Query, Scope};
use pupdeck::problem::Result;
use pupdeck::source::queries::ScopedSource;
use pupdeck::source::{Health, Origin, RowSink, Source};
use pupdeck::triage::{Cause, FailureSurvey};
use serde_json::json;

use super::fleet::{Fleet, failure, run};
use super::{domain, lens_on, submit};
use crate::support::lab;

fn troubled(survey: &FailureSurvey, scoped: &ScopedSource) -> Vec<String> {
    let mut names: Vec<String> = survey.causes(scoped.cutoff()).iter().flat_map(Cause::names).map(Into::into).collect();
    names.sort();
    names
}

#[tokio::test]
async fn a_refresh_sees_recoveries_new_faults_and_departures() {
    let mut fleet = Fleet::empty(&domain("refresh"));
    for number in 0..5 {
        fleet.facts(number, json!({}));
        fleet.report(number, 30, if number < 3 { failure("Exec", "x", "broken") } else { run("unchanged") });
    }
    submit(&mut fleet);
    let scoped = lens_on(&fleet).await;
    let survey = FailureSurvey::default().refreshed(&scoped).await.unwrap();
    assert_eq!(troubled(&survey, &scoped), fleet.names(0..3));

    fleet.report(0, 20, run("unchanged"));
    fleet.report(3, 20, failure("Exec", "x", "broken"));
    fleet.report(4, 20, run("changed").log("err", "Puppet", "half done"));
    submit(&mut fleet);
    let gone = json!({"certname": fleet.name(1), "producer_timestamp": fleet.ago(-1)});
    lab::submit("deactivate_node", 3, &gone);
    let survey = survey.refreshed(&scoped).await.unwrap();
    assert_eq!(troubled(&survey, &scoped), fleet.names(2..5));
}

/// The real server, with a clock that puts every stored report outside the refresh's overlap, and a record of the rows.
struct Later {
    real: Arc<dyn Source>,
    rows: Mutex<Vec<String>>,
}

#[async_trait]
impl Source for Later {
    fn origin(&self) -> Origin {
        self.real.origin()
    }

    fn now(&self) -> Timestamp {
        self.real.now()
    }

    async fn stream(&self, query: &Query, take: &mut RowSink<'_>) -> Result<()> {
        let mut record = |row: &str| {
            self.rows.lock().unwrap().push(row.into());
            take(row)
        };
        self.real.stream(query, &mut record).await
    }

    async fn server_time(&self) -> Result<Timestamp> {
        Ok(self.real.server_time().await? + SignedDuration::from_mins(10))
    }

    async fn health(&self) -> Result<Health> {
        self.real.health().await
    }
}

#[tokio::test]
async fn a_quiet_refresh_fetches_only_a_count_yet_sees_a_node_join_the_scope() {
    let mut fleet = Fleet::empty(&domain("quiet"));
    for number in 0..2 {
        fleet.facts(number, json!({"watched": number == 0}));
        fleet.report(number, 30, failure("Exec", "x", "broken"));
    }
    submit(&mut fleet);
    let mut scoped = lens_on(&fleet).await;
    let later = Arc::new(Later { real: scoped.source.clone(), rows: Mutex::default() });
    scoped.source = later.clone();
    scoped.scope = scoped.scope.and(Scope::parse("facts.watched = true").unwrap());
    let survey = FailureSurvey::default().refreshed(&scoped).await.unwrap();

    later.rows.lock().unwrap().clear();
    let survey = survey.refreshed(&scoped).await.unwrap();
    assert_eq!(*later.rows.lock().unwrap(), [r#"{"count":1}"#]);
    assert_eq!(troubled(&survey, &scoped), fleet.names([0]));

    fleet.now = fleet.ago(-1);
    fleet.facts(1, json!({"watched": true}));
    submit(&mut fleet);
    assert_eq!(troubled(&survey.refreshed(&scoped).await.unwrap(), &scoped), fleet.names(0..2));
}
