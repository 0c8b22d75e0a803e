//! One of the `[actions.NAME]` settings: a team's usual command or plan.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NamedAction {}
