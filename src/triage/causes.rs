//! Troubled nodes, grouped by what went wrong.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::survey::TroubledNode;
use super::wording::{Fingerprint, ParsedMessage};
use super::{CommonAttribute, Cure, FailureSurvey, Flag, PuppetError};
use crate::model::{DisabledNodes, Status};
use crate::source::queries::tally;

#[derive(Clone, Debug)]
pub struct Cause {
    /// Stays the same from one refresh to the next, although the text may not.
    pub shape: Fingerprint,
    pub text: String,
    /// In order of name, each once, and never empty.
    pub nodes: Vec<AffectedNode>,
    /// Filled in from [`onsets`](super::onsets).
    pub since: Option<Timestamp>,
    /// Filled in from [`in_common`](super::in_common).
    pub in_common: Option<Vec<CommonAttribute>>,
    /// Filled in from [`cures`](super::cures).
    pub cure: Option<Cure>,
}

#[derive(Clone, Debug)]
pub struct AffectedNode {
    pub certname: String,
    pub role: Option<String>,
    pub report: String,
    pub reported: Timestamp,
    pub status: Status,
    pub flags: Vec<Flag>,
    pub fault: PuppetError,
}

impl FailureSurvey {
    /// Largest first. A node with several faults is under each. Reports older than `cutoff` are from silent nodes.
    pub fn causes(&self, cutoff: Timestamp) -> Vec<Cause> {
        let faults: Vec<(&TroubledNode, &PuppetError)> =
            self.troubled.values().flat_map(|node| node.run.faults.iter().map(move |fault| (&**node, fault))).collect();
        let wordings: Vec<_> =
            faults.iter().map(|(node, fault)| fault.wording(&node.run.certname, node.role.as_deref())).collect();
        let readings = best_readings(wordings.iter().map(|wording| wording.readings()).collect());

        let mut groups: BTreeMap<Fingerprint, (Vec<AffectedNode>, Vec<Vec<&str>>)> = BTreeMap::new();
        for ((node, fault), reading) in faults.into_iter().zip(readings) {
            let (nodes, values) = groups.entry(reading.shape).or_default();
            values.push(reading.values);
            if nodes.last().is_none_or(|last| last.certname != node.run.certname) {
                nodes.push(AffectedNode::new(node, fault, cutoff, &self.disabled));
            }
        }
        let cause = |(shape, (nodes, values)): (Fingerprint, (_, Vec<_>))| Cause {
            text: shape.describe(&values),
            shape,
            nodes,
            since: None,
            in_common: None,
            cure: None,
        };
        let mut causes: Vec<Cause> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| Reverse(cause.nodes.len()));
        causes
    }

    /// The nodes that have a cause which was found earlier.
    pub fn nodes_with(&self, shape: &Fingerprint, cutoff: Timestamp) -> Vec<AffectedNode> {
        let affected = |node: &TroubledNode| {
            let has_shape =
                |fault: &&PuppetError| fault.wording(&node.run.certname, node.role.as_deref()).can_read_as(shape);
            Some(AffectedNode::new(node, node.run.faults.iter().find(has_shape)?, cutoff, &self.disabled))
        };
        self.troubled.values().filter_map(|node| affected(node)).collect()
    }
}

/// Whether a word is the node's role or only looks like it is settled by which reading more faults share.
fn best_readings(choices: Vec<Vec<ParsedMessage<'_>>>) -> Vec<ParsedMessage<'_>> {
    let mut support: HashMap<Fingerprint, usize> = HashMap::new();
    for reading in choices.iter().flatten() {
        *support.entry(reading.shape.clone()).or_default() += 1;
    }
    let best = choices.into_iter().map(|choice| choice.into_iter().min_by_key(|one| Reverse(support[&one.shape])));
    best.flatten().collect()
}

impl AffectedNode {
    fn new(node: &TroubledNode, fault: &PuppetError, cutoff: Timestamp, disabled: &DisabledNodes) -> Self {
        Self {
            certname: node.run.certname.clone(),
            role: node.role.clone(),
            report: node.run.hash.clone(),
            reported: node.run.ended,
            status: if node.run.ended < cutoff { Status::Unreported } else { node.run.status },
            flags: node.flags(cutoff, disabled),
            fault: fault.clone(),
        }
    }
}

impl Cause {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.certname.as_str())
    }

    /// With the number of nodes for each, commonest first.
    pub fn resources(&self) -> Vec<(&str, usize)> {
        tally(self.nodes.iter().filter_map(|node| node.fault.resource.as_deref()))
    }

    /// `Service[web] +2`
    pub fn resource_summary(&self) -> String {
        match self.resources().as_slice() {
            [] => String::new(),
            [(only, _)] => (*only).into(),
            [(commonest, _), others @ ..] => format!("{commonest} +{}", others.len()),
        }
    }

    pub fn in_common_summary(&self) -> Option<String> {
        Some(self.in_common.as_ref()?.iter().map(CommonAttribute::to_string).collect::<Vec<_>>().join(", "))
    }

    pub fn places(&self) -> Vec<(String, usize)> {
        tally(self.nodes.iter().filter(|node| node.fault.place.file.is_some()).map(|node| node.fault.place.to_string()))
    }

    pub fn flags(&self) -> Vec<(Flag, usize)> {
        tally(self.nodes.iter().flat_map(|node| node.flags.iter().copied()))
    }

    /// The fault of a node on which it struck the commonest resource.
    pub fn example(&self) -> &AffectedNode {
        let commonest = self.resources().first().map(|&(resource, _)| resource);
        self.nodes.iter().find(|node| node.fault.resource.as_deref() == commonest).unwrap_or(&self.nodes[0])
    }
}
