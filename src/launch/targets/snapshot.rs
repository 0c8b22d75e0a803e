//! What a summary must say when its targets come from a snapshot.

use crate::problem::Result;
use crate::session::Session;
use crate::source::Origin;
use crate::text;

pub async fn notes(session: &Session) -> Result<Vec<String>> {
    if session.options().snapshot.is_none() {
        return Ok(Vec::new());
    }
    let Origin::Snapshot { taken, .. } = session.source().await?.origin() else { return Ok(Vec::new()) };
    Ok(vec![format!(
        "the targets come from a snapshot taken {} ({taken:.0})",
        text::age(taken, jiff::Timestamp::now())
    )])
}
