//! What a summary must say when its targets come from a snapshot.

use crate::pql::{Entity, Query, SelectedColumn};
use crate::problem::Result;
use crate::session::Session;
use crate::source::Origin;
use crate::source::snapshot::EXPORT_SOURCE;
use crate::text;

const WIDEST_SCOPE: usize = 200;

pub async fn notes(session: &Session) -> Result<Vec<String>> {
    if session.options().snapshot.is_none() {
        return Ok(Vec::new());
    }
    let snapshot = session.source().await?;
    let origin = snapshot.origin();
    let Origin::Snapshot { taken, source, .. } = &origin else { return Ok(Vec::new()) };
    let age = text::age(*taken, jiff::Timestamp::now());
    let mut notes = vec![format!("the targets come from a snapshot taken {age} ({taken:.0})")];
    if let Some(scope) = origin.part() {
        let held = snapshot.count(&Query::of(Entity::Nodes).select([SelectedColumn::count()])).await?;
        notes.push(format!(
            "the snapshot holds only part of the fleet, {} saved with {}, and cannot tell how many other nodes match",
            text::count_of(held, "node"),
            text::fit(scope, WIDEST_SCOPE)
        ));
    }
    if source == EXPORT_SOURCE {
        notes.push("a PuppetDB export does not say whether it holds every node, or which were deactivated".into());
    }
    Ok(notes)
}
