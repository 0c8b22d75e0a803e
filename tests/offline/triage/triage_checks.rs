//! What triage must say of the troubled fleet, whichever source holds it.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use pupdeck::model::Status;
use pupdeck::pql::{Path, Scope};
use pupdeck::source::queries::{ScopedSource, TimeRange};
use pupdeck::triage::{
    self, Cause, FailureSurvey, Flag, FlappingResource, Period, RunChart, Tiles, VersionReport, VersionSource,
    VersionStatus,
};
use serde_json::json;

use super::{failures, fleet, scoped};

async fn causes(scoped: &ScopedSource) -> Vec<Cause> {
    FailureSurvey::default().refreshed(scoped).await.unwrap().causes(scoped.cutoff())
}

#[tokio::test]
async fn faults_group_into_their_causes() {
    let causes = causes(&scoped().await).await;
    let found: BTreeMap<&str, Vec<String>> =
        causes.iter().map(|cause| (cause.text.as_str(), cause.names().map(Into::into).collect())).collect();
    let expected = [
        ("No space left on device", 0..10),
        ("Systemd start for <role> failed on <node> (pid <n>)", 10..14),
        // One of these has the role "cache", which is in the message by chance.
        ("'warm-cache' returned 1 instead of one of [0]", 14..16),
        ("'warm-cache' returned 2 instead of one of [0]", 16..17),
        ("Could not retrieve catalog: Could not find class ntp for <node>", 17..19),
        ("=cmd could not prefetch", 19..20),
        ("wrong fs type", 21..22),
    ];
    assert_eq!(found, expected.map(|(text, nodes)| (text, fleet().names(nodes))).into());
    assert!(causes.is_sorted_by(|a, b| a.nodes.len() >= b.nodes.len()));
    assert_eq!(causes[0].resource_summary(), "Service[web] +2");
    assert_eq!(causes[0].places(), [("/code/base.pp:7".into(), 10)]);
}

#[tokio::test]
async fn the_quick_survey_lacks_only_the_errors_in_healthy_logs() {
    let scoped = scoped().await;
    let quick = FailureSurvey::quick(&scoped).await.unwrap();
    let texts = |causes: Vec<Cause>| causes.into_iter().map(|cause| cause.text).collect::<Vec<_>>();
    let mut whole = texts(causes(&scoped).await);
    whole.retain(|text| !text.contains("prefetch"));
    assert_eq!(texts(quick.causes(scoped.cutoff())), whole);
    assert!(!quick.is_complete());
    let completed = quick.refreshed(&scoped).await.unwrap();
    assert_eq!(texts(completed.causes(scoped.cutoff())), texts(causes(&scoped).await));
}

#[tokio::test]
async fn broken_nodes_that_look_healthy_are_flagged() {
    let mut listing = pupdeck::views::nodes::NodeListing::new(scoped().await, Vec::new(), false);
    listing.load_nodes(None).await.unwrap();
    listing.scan_logs().await.unwrap();
    let members = listing.members().into_iter().filter(|member| !member.flags.is_empty());
    let flagged: BTreeMap<_, _> = members.map(|member| (member.node.certname.clone(), member.flags)).collect();
    use Flag::*;
    let expected =
        [(16, NoopFailed), (17, Cached), (18, Cached), (19, Errors), (21, FailedSilent), (22, Silent), (23, Never)];
    assert_eq!(flagged, expected.map(|(number, flag)| (fleet().name(number), vec![flag])).into());
}

#[tokio::test]
async fn a_cause_begins_with_its_unbroken_series() {
    let scoped = scoped().await;
    let causes = causes(&scoped).await;
    let onsets = triage::onsets(&scoped, &causes).await.unwrap();
    // The node had this fault before it recovered, and another fault before this series.
    assert_eq!(onsets[&causes[0].shape], fleet().ago(360));
    assert_eq!(onsets[&causes[1].shape], fleet().ago(5));
}

#[tokio::test]
async fn what_sets_a_cause_apart_is_found_without_being_named() {
    let scoped = scoped().await;
    let causes = causes(&scoped).await;
    let traits = triage::in_common(&scoped, &causes).await.unwrap();
    let expected = json!([
        {"name": "code version", "value": "10", "percent": 100, "percent_of_rest": 0},
        {"name": "site.rack", "value": "r7", "percent": 100, "percent_of_rest": 3},
    ]);
    assert_eq!(json!(traits[&causes[0].shape]), expected);
    assert_eq!(traits[&causes[1].shape], []);
}

#[tokio::test]
async fn tiles_count_every_node_once_in_every_environment() {
    let tiles = Tiles::load(&scoped().await).await.unwrap();
    use Status::*;
    assert_eq!([Failed, Unreported, Noop, Changed, Unchanged].map(|status| tiles.count(status)), [17, 3, 3, 2, 15]);
    assert_eq!((tiles.total(), tiles.never_reported, tiles.gone_silent()), (fleet::NODES, 1, 2));
}

#[tokio::test]
async fn the_chart_counts_each_run_once_however_often_it_is_refreshed() {
    let scoped = scoped().await;
    for (period, failed) in [(Period::Hour, 23), (Period::Day, 24)] {
        let chart = RunChart::empty(period).refreshed(&scoped).await.unwrap().refreshed(&scoped).await.unwrap();
        let bars = chart.bars(&TimeZone::fixed(jiff::tz::offset(-7)));
        assert_eq!(bars.len() as i64, period.bars());
        assert_eq!(bars.iter().filter_map(|bar| bar.runs.get(&Status::Failed)).sum::<usize>(), failed);
    }
}

#[tokio::test]
async fn drift_is_grouped_by_resource_with_its_values() {
    let drifts = triage::drift(&scoped().await).await.unwrap();
    let resources: Vec<_> = drifts.iter().map(|drift| (drift.resource.as_str(), drift.nodes.len())).collect();
    assert_eq!(resources, [("File[/etc/motd]", 3), ("Package[code]", 1)]);
    let changes: Vec<_> = drifts[0].changes.iter().map(|one| json!([one.old, one.new, one.nodes.len()])).collect();
    assert_eq!(changes, [json!(["absent", "file", 2]), json!(["link", "file", 1])]);
}

#[tokio::test]
async fn only_a_resource_that_changes_on_most_runs_flaps() {
    let last_day = TimeRange { since: Some(fleet().ago(24 * 60)), until: None };
    let found = triage::flapping(&scoped().await, last_day).await.unwrap();
    assert_eq!(found.iter().map(|one| one.resource.as_str()).collect::<Vec<_>>(), ["Exec[churn]"]);
    assert_eq!(found[0].nodes, [(fleet().name(27), FlappingResource { changes: 3, runs: 4 })].into());
}

#[tokio::test]
async fn a_rollout_loses_no_node() {
    let scoped = scoped().await;
    let standing = |rollout: &VersionReport, wanted| {
        let nodes = rollout.nodes.iter().filter(|node| node.standing(rollout.likely_target.as_deref()) == wanted);
        let mut names: Vec<String> = nodes.map(|node| node.certname.clone()).collect();
        names.sort();
        names
    };
    let package = VersionReport::load(&scoped, &VersionSource::Package("code".into())).await.unwrap();
    assert_eq!(package.likely_target.as_deref(), Some("1.10"));
    // One has the new version in its catalog, but ran in noop mode.
    assert_eq!(standing(&package, VersionStatus::Behind), fleet().names([26, 33]));
    assert_eq!(standing(&package, VersionStatus::Stale), fleet().names([21, 22]));
    assert_eq!(standing(&package, VersionStatus::Unknown), fleet().names([23]));

    let code = VersionReport::load(&scoped, &VersionSource::CodeVersion).await.unwrap();
    assert_eq!(standing(&code, VersionStatus::Current), fleet().names(0..10));
    let fact = VersionReport::load(&scoped, &VersionSource::Fact(Path::keys(["site", "rack"]))).await.unwrap();
    assert_eq!((fact.likely_target.as_deref(), fact.nodes.len()), (Some("r1"), fleet::NODES));
}

#[tokio::test]
async fn the_scope_narrows_triage() {
    let mut scoped = scoped().await;
    scoped.scope = scoped.scope.and(Scope::parse(r#"facts.role = "db" and facts.site.rack = "r7""#).unwrap());
    let causes = causes(&scoped).await;
    assert_eq!(causes.iter().flat_map(Cause::names).collect::<Vec<_>>(), fleet().names([1, 4, 7]));
    assert_eq!(Tiles::load(&scoped).await.unwrap().total(), 3);
    assert!(triage::drift(&scoped).await.unwrap().is_empty());
}

#[tokio::test]
async fn no_nodes_give_empty_answers() {
    let mut scoped = scoped().await;
    scoped.scope = Scope::of_names(["nobody"]);
    assert!(causes(&scoped).await.is_empty());
    assert_eq!(Tiles::load(&scoped).await.unwrap().total(), 0);
    assert_eq!(VersionReport::load(&scoped, &VersionSource::CodeVersion).await.unwrap().likely_target, None);
    let chart = RunChart::empty(Period::Hour).refreshed(&scoped).await.unwrap();
    assert!(chart.bars(&TimeZone::UTC).iter().all(|bar| bar.runs.is_empty()));
    assert_eq!(failures("", &["-r", "none", "--format", "json", "--in-common"]).exits(0).json(), json!([]));
}

#[test]
fn failures_prints_each_format() {
    let causes = failures("", &["--format", "json", "--in-common"]).exits(0).json();
    assert_eq!(causes[0]["cause"], "No space left on device");
    assert_eq!((&causes[0]["count"], &causes[0]["nodes"]), (&json!(10), &json!(fleet().names(0..10))));
    assert_eq!((&causes[0]["since"], &causes[0]["line"]), (&json!(fleet().ago(360)), &json!(7)));
    assert_eq!(causes[0]["in_common"][1]["name"], "site.rack");

    assert!(failures("", &["--format", "csv"]).exits(0).stdout.contains("\n'=cmd could not prefetch,1,"));
    assert_eq!(failures("", &["--format", "names"]).exits(0).stdout.lines().count(), 21);
    assert!(failures("", &[]).exits(0).stdout.contains("2 cached"));
}

#[test]
fn a_site_can_ignore_harmless_errors_but_not_failed_runs() {
    let settings = "[triage]\nignore_errors = ['prefetch$', 'No space']";
    let text = failures(settings, &[]).exits(0).stdout;
    assert!(text.contains("No space left") && !text.contains("prefetch"), "{text}");
    failures("[triage]\nignore_errors = ['(']", &[]).exits(2).says("line 2");
}

#[test]
fn selectors_narrow_failures() {
    assert_eq!(failures("", &["-e", "facts_env", "--format", "json"]).exits(0).json(), json!([]));
    assert_eq!(failures("", &["-e", "live", "--format", "json"]).exits(0).json().as_array().unwrap().len(), 7);
}
