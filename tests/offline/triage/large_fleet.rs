//! What takes more nodes than the troubled fleet has: reports that are seconds apart, and long lists of names.

use jiff::SignedDuration;
use pupdeck::config::Settings;
use pupdeck::demo::Demo;
use pupdeck::demo::fleet::Flavour;
use pupdeck::model::Status;
use pupdeck::pql::Scope;
use pupdeck::source::queries::ScopedSource;
use pupdeck::triage::{Cause, FailureSurvey, Tiles};
use pupdeck::views::nodes::NodeListing;
use strum::VariantArray;

use crate::support::watched::Watched;

#[tokio::test]
async fn the_tiles_agree_with_the_node_list_wherever_the_cutoff_falls() {
    let now = "2026-03-01T03:00:00Z".parse().unwrap();
    let source = Watched::new(Demo::start_as(Flavour::Demo, 120, Some(now)).unwrap());
    let mut query_counts = Vec::new();
    for seconds in (630..3000).step_by(300).chain([7200]) {
        let mut settings = Settings::default();
        settings.fleet.unreported_after = SignedDuration::from_secs(seconds);
        let scoped = ScopedSource::new(source.clone(), Scope::default(), &settings);
        let mut listing = NodeListing::new(scoped.clone(), Vec::new(), false);
        listing.load_nodes(None).await.unwrap();
        source.take_asked();
        let tiles = Tiles::load(&scoped).await.unwrap();
        query_counts.push(source.take_asked().len());
        for &status in Status::VARIANTS {
            let listed = listing.members().iter().filter(|row| row.status == status).count();
            assert_eq!(tiles.count(status), listed, "{status}, with a cut-off {seconds} s ago");
        }
    }
    assert!(query_counts.contains(&1) && query_counts.contains(&3), "{query_counts:?}");
}

#[tokio::test]
async fn a_large_incident_is_asked_for_by_name_and_has_the_same_causes() {
    let source = Watched::new(Demo::start(3200).unwrap());
    let scoped = ScopedSource::new(source.clone(), Scope::default(), &Settings::default());
    let outline = |survey: FailureSurvey| -> Vec<(String, Vec<String>)> {
        let names = |cause: &Cause| cause.names().map(String::from).collect();
        survey.causes(scoped.cutoff()).iter().map(|cause| (cause.text.clone(), names(cause))).collect()
    };
    let picked_out = FailureSurvey::quick(&scoped).await.unwrap();
    let asked = source.take_asked();
    assert!(asked.len() > 5, "each list of names has queries of its own: {asked:?}");
    let by_name = FailureSurvey::default().refreshed(&scoped).await.unwrap();
    assert_eq!(outline(picked_out.refreshed(&scoped).await.unwrap()), outline(by_name));
}
