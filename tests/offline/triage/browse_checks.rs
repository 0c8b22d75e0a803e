//! What the browsing queries must say of the troubled fleet, whichever source holds it.

use pupdeck::model::Status;
use pupdeck::pql::{Naming, Path, Scope};
use pupdeck::source::queries::*;
use serde_json::{Value, json};

use super::{fleet, scoped};

#[tokio::test]
async fn every_awkward_fact_has_a_distribution() {
    let scoped = scoped().await;
    let awkward = fleet::awkward_facts();
    let mut paths = FactPath::list(&scoped).await.unwrap();
    paths.retain(|fact| fact.path.find(&awkward).is_some() && fact.name != "db_password");
    assert_eq!(paths.len(), 8, "{paths:?}");
    for FactPath { path, .. } in paths {
        let bars = FactValue::distribution(&scoped, &path).await.unwrap();
        let bars: Vec<_> = bars.iter().map(|bar| (bar.value.as_ref(), bar.nodes.len())).collect();
        assert_eq!(bars, [(path.find(&awkward), 1), (None, fleet::NODES - 1)], "{path}");
    }
}

#[tokio::test]
async fn fact_names_are_those_of_the_scope() {
    let mut scoped = scoped().await;
    scoped.scope = Scope::of_names([fleet().name(35)]);
    let names: Vec<String> = FactPath::list(&scoped).await.unwrap().into_iter().map(|fact| fact.name).collect();
    assert!(names.contains(&"site.rack".into()) && !names.contains(&"mixed".into()), "{names:?}");
    let names: Vec<String> = FactPath::top_level(&scoped).await.unwrap().into_iter().map(|fact| fact.name).collect();
    assert!(names.contains(&"site".into()), "{names:?}");
    assert!(!names.contains(&"site.rack".into()) && !names.contains(&"mixed".into()), "{names:?}");
}

#[tokio::test]
async fn values_keep_their_types_and_secrets_stay_masked() {
    let scoped = scoped().await;
    let bars = async |name: &str| -> Value {
        let bars = FactValue::distribution(&scoped, &Path::keys([name])).await.unwrap();
        bars.iter().map(|bar| json!([bar.value, bar.nodes.len()])).collect()
    };
    assert_eq!(bars("mixed").await, json!([[8, 2], ["8", 1], [false, 1], [null, 36]]));
    assert_eq!(bars("db_password").await, json!([["[masked]", 1], [null, 39]]));
}

#[tokio::test]
async fn compared_facts_tell_null_from_absent() {
    let found = compare_facts(&scoped().await, &fleet().name(4), &fleet().name(10)).await.unwrap();
    let expected = [
        Difference { what: "mixed".into(), left: Some(Value::Null), right: None },
        Difference { what: "site.rack".into(), left: Some(json!("r7")), right: Some(json!("r1")) },
    ];
    assert_eq!(found, expected);
    let problem = compare_facts(&scoped().await, &fleet().name(4), "nobody").await.unwrap_err();
    assert_eq!(problem.cause, "there are no facts for nobody");
}

#[tokio::test]
async fn reports_filter_on_the_server() {
    let scoped = scoped().await;
    let all = ReportFilter::default;
    for (filter, count) in [
        (all(), 52),
        (ReportFilter { status: Some(Status::Failed), ..all() }, 24),
        (ReportFilter { status: Some(Status::Noop), ..all() }, 3),
        (ReportFilter { status: Some(Status::Changed), ..all() }, 4),
        (ReportFilter { status: Some(Status::Unchanged), ..all() }, 21),
        (ReportFilter { node: Some("WEB00.".into()), version: Some("10".into()), ..all() }, 5),
        (ReportFilter { from: Some(fleet().ago(540)), until: Some(fleet().ago(360)), ..all() }, 2),
    ] {
        let page = ReportPage::load(&scoped, &filter, 0).await.unwrap();
        assert_eq!((page.reports.len(), page.has_more), (count, false), "{filter:?}");
        assert_eq!(ReportPage::count(&scoped, &filter, count).await.unwrap(), Some(count));
        if let Some(fewer) = count.checked_sub(1) {
            assert_eq!(ReportPage::count(&scoped, &filter, fewer).await.unwrap(), None);
        }
        assert!(page.reports.is_sorted_by(|a, b| a.end_time >= b.end_time));
        assert!(page.reports.iter().all(|report| filter.status.is_none_or(|status| report.status() == status)));
    }
    assert!(ReportPage::load(&scoped, &all(), 1).await.unwrap().reports.is_empty());
}

#[tokio::test]
async fn a_group_of_events_leads_to_its_events() {
    let scoped = scoped().await;
    let classes = EventGrouping::Class.count(&scoped, &EventFilter::default()).await.unwrap();
    assert_eq!((classes[0].name.as_str(), classes[0].failed, classes[0].changed), ("Profile::Base", 18, 2));
    for grouping in [EventGrouping::Class, EventGrouping::Resource, EventGrouping::Node] {
        let worst = &grouping.count(&scoped, &EventFilter::default()).await.unwrap()[0];
        assert_eq!(
            ResourceEvent::list(&scoped, &worst.filter).await.unwrap().len(),
            worst.failed + worst.changed + worst.noop
        );
    }
}

#[tokio::test]
async fn catalogs_compare_even_with_a_huge_title() {
    let scoped = scoped().await;
    let catalog = async |number| Catalog::of(&scoped, &fleet().name(number)).await;
    let odd = catalog(30).await.unwrap();
    let old = catalog(33).await.unwrap();
    assert_eq!((odd.edges[0].source.as_str(), odd.edges[0].target.as_str()), ("Class[Profile::Base]", "Package[code]"));
    let huge = reference("Notify", &fleet::huge_title());
    let expected = [
        Difference { what: huge, left: Some(json!({"password": "[masked]"})), right: None },
        Difference { what: "Package[code] ensure".into(), left: Some(json!("1.10")), right: Some(json!("1.9")) },
    ];
    assert!(odd.compare(&old) == expected);
    assert!(catalog(23).await.unwrap_err().cause.starts_with("there is no catalog"));
}

#[tokio::test]
async fn resources_are_found_as_people_name_them() {
    let scoped = scoped().await;
    for (text, expected) in [
        ("package", vec![("code", 39)]),
        ("Package['code']", vec![("code", 39)]),
        ("class[role::*b]", vec![("Role::Web", 14), ("Role::Db", 13)]),
        ("base", vec![("Profile::Base", 39)]),
        ("Package[cod]", vec![]),
        (r#"c.de" ("#, vec![]),
    ] {
        let groups = ResourceSearch::parse(text).unwrap().groups(&scoped).await.unwrap();
        assert_eq!(groups.iter().map(|group| (group.title.as_str(), group.nodes)).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn classes_and_packages_count_their_nodes() {
    let scoped = scoped().await;
    let profiles = CatalogClass::list(&scoped, ClassKind::Profile).await.unwrap();
    assert_eq!((profiles.len(), profiles[0].total(), profiles[0].nodes[&Status::Failed]), (1, 39, 17));
    assert_eq!(CatalogClass::list(&scoped, ClassKind::Role).await.unwrap().len(), 3);
    let packages = Package::list(&scoped, &PackageFilter::default()).await.unwrap();
    let versions: Vec<_> = packages.iter().map(|package| (package.version.as_str(), package.nodes)).collect();
    assert_eq!(versions, [("1.10", 2), ("1.6", 1)]);
}

#[tokio::test]
async fn a_node_with_three_environments_is_whole_in_that_of_its_facts() {
    let mut scoped = scoped().await;
    scoped.scope = scoped.scope.and(Scope::environment("facts_env", &Naming::default()));
    let page = ReportPage::load(&scoped, &ReportFilter::default(), 0).await.unwrap();
    assert_eq!(page.reports.iter().map(|one| one.environment.as_deref()).collect::<Vec<_>>(), [Some("reports_env")]);
    assert_eq!(CatalogClass::list(&scoped, ClassKind::Any).await.unwrap().len(), 2);
}
