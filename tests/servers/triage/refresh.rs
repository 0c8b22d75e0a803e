//! A survey follows a changing fleet.

use jiff::tz::TimeZone;
use pupdeck::model::Status;
use pupdeck::pql::{Entity, Scope};
use pupdeck::source::queries::ScopedSource;
use pupdeck::triage::{Cause, FailureSurvey, Period, RunChart};
use serde_json::json;

use super::fleet::{Fleet, failure, run};
use super::{domain, scoped_to, submit};
use crate::support::lab;
use crate::support::watched::Watched;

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
    let scoped = scoped_to(&fleet).await;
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

#[tokio::test]
async fn a_refresh_finds_reports_that_are_late_or_from_a_wrong_clock() {
    let mut fleet = Fleet::empty(&domain("late"));
    for number in 0..3 {
        fleet.facts(number, json!({}));
        fleet.report(number, 600, run("unchanged"));
    }
    submit(&mut fleet);
    let scoped = scoped_to(&fleet).await;
    let survey = FailureSurvey::default().refreshed(&scoped).await.unwrap();
    let mut chart = RunChart::empty(Period::Hour).refreshed(&scoped).await.unwrap();
    let failed_runs = |chart: &RunChart| -> usize {
        chart.bars(&TimeZone::UTC).iter().filter_map(|bar| bar.runs.get(&Status::Failed)).sum()
    };
    assert_eq!((troubled(&survey, &scoped).len(), failed_runs(&chart)), (0, 0));

    fleet.report(0, 500, failure("Exec", "x", "broken"));
    fleet.report(1, -500, failure("Exec", "x", "broken"));
    submit(&mut fleet);
    let survey = survey.refreshed(&scoped).await.unwrap();
    assert_eq!(troubled(&survey, &scoped), fleet.names(0..2));
    chart.note_arrivals(survey.arrivals());
    assert_eq!(failed_runs(&chart.refreshed(&scoped).await.unwrap()), 2);
}

#[tokio::test]
async fn reports_are_found_that_are_old_or_whose_producer_is_days_behind() {
    let mut fleet = Fleet::empty(&domain("behind"));
    let runs = [failure("Exec", "x", "broken"), run("changed").log("err", "Puppet", "half done")];
    let three_days = 3 * 24 * 60;
    for (number, run) in runs.iter().cycle().take(6).enumerate() {
        fleet.facts(number, json!({}));
        fleet.report(number, if number < 2 { three_days } else { 30 }, run.clone());
        if number >= 4 {
            fleet.commands.last_mut().unwrap().payload["producer_timestamp"] = json!(fleet.ago(three_days));
        }
    }
    submit(&mut fleet);
    let mut scoped = scoped_to(&fleet).await;
    assert_eq!(troubled(&FailureSurvey::whole(&scoped).await.unwrap(), &scoped), fleet.names(0..6));

    // With no old run among them, only the recent days are read at first.
    scoped.scope = scoped.scope.and(Scope::of_names(fleet.names(2..6)));
    assert_eq!(troubled(&FailureSurvey::quick(&scoped).await.unwrap(), &scoped), fleet.names([2, 4]));
    assert_eq!(troubled(&FailureSurvey::whole(&scoped).await.unwrap(), &scoped), fleet.names(2..6));
}

#[tokio::test]
async fn the_logs_of_a_half_silent_fleet_take_one_query_for_each_half() {
    let mut fleet = Fleet::empty(&domain("halves"));
    for (number, minutes) in [30, 30, 3 * 24 * 60, 3 * 24 * 60].into_iter().enumerate() {
        fleet.facts(number, json!({}));
        fleet.report(number, minutes, run("unchanged"));
    }
    submit(&mut fleet);
    let mut scoped = scoped_to(&fleet).await;
    let watched = Watched::new(scoped.source.clone());
    scoped.source = watched.clone();
    FailureSurvey::default().refreshed(&scoped).await.unwrap();
    assert_eq!(watched.take_asked(), [Entity::Nodes, Entity::Reports, Entity::Reports]);
}

#[tokio::test]
async fn a_quiet_refresh_asks_only_for_the_nodes_yet_sees_a_node_join_the_scope() {
    let mut fleet = Fleet::empty(&domain("quiet"));
    for number in 0..2 {
        fleet.facts(number, json!({"watched": number == 0}));
        fleet.report(number, 30, failure("Exec", "x", "broken"));
    }
    submit(&mut fleet);
    let mut scoped = scoped_to(&fleet).await;
    let watched = Watched::new(scoped.source.clone());
    scoped.source = watched.clone();
    scoped.scope = scoped.scope.and(Scope::parse("facts.watched = true").unwrap());
    let survey = FailureSurvey::default().refreshed(&scoped).await.unwrap();

    watched.take_asked();
    let survey = survey.refreshed(&scoped).await.unwrap();
    assert_eq!(watched.take_asked(), [Entity::Nodes]);
    assert_eq!(troubled(&survey, &scoped), fleet.names([0]));

    fleet.now = fleet.ago(-1);
    fleet.facts(1, json!({"watched": true}));
    submit(&mut fleet);
    assert_eq!(troubled(&survey.refreshed(&scoped).await.unwrap(), &scoped), fleet.names(0..2));
}
