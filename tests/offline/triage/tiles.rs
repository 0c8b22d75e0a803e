//! The tiles, where the cut-off falls among reports that are seconds apart.

use jiff::SignedDuration;
use pupdeck::config::Settings;
use pupdeck::demo::Demo;
use pupdeck::demo::fleet::Flavour;
use pupdeck::model::Status;
use pupdeck::pql::Scope;
use pupdeck::source::queries::ScopedSource;
use pupdeck::triage::Tiles;
use pupdeck::views::nodes::NodeListing;
use strum::VariantArray;

use crate::support::watched::Watched;

#[tokio::test]
async fn they_agree_with_the_node_list_wherever_the_cutoff_falls() {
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
