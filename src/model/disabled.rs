//! Nodes on which Puppet was disabled when a run last looked.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The state of Puppet's own disabled lock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentLock {
    Enabled,
    Disabled { message: String, since: Option<Timestamp> },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Disablement {
    pub message: String,
    pub since: Option<Timestamp>,
    /// When a run last found it so, and which.
    pub seen: Timestamp,
    pub run: u64,
}

/// By certname.
#[derive(Clone, Debug, Default)]
pub struct DisabledNodes(pub HashMap<String, Disablement>);

impl DisabledNodes {
    /// `reported` is the time of the node's latest report. A later one shows that Puppet runs again.
    pub fn of(&self, certname: &str, reported: Option<Timestamp>) -> Option<&Disablement> {
        self.0.get(certname).filter(|disabled| reported <= Some(disabled.seen))
    }
}
