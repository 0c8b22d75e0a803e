//! The nodes that a change may reach. Their facts wait in a temporary file, since a fleet's would fill the memory.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::names::OwnNames;
use crate::classify::{EncResult, NodeFacts, NodeToClassify};
use crate::problem::{Result, ResultExt};

const DOING: &str = "cannot keep the nodes' facts in a temporary file";

pub struct Candidate {
    pub certname: String,
    pub names: OwnNames,
    pub verdict: EncResult,
    start: u64,
    length: usize,
}

pub struct Candidates {
    file: File,
    pub all: Vec<Candidate>,
}

impl Candidates {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().or_failed(DOING)?, all: Vec::new() })
    }

    /// `row` is the text that `node` was read from.
    pub fn add(&mut self, node: &NodeFacts, row: &str) -> Result<()> {
        let start = self.all.last().map_or(0, |last| last.start + last.length as u64);
        self.file.write_all_at(row.as_bytes(), start).or_failed(DOING)?;
        let names = OwnNames::of(&node.certname, &node.facts);
        self.all.push(Candidate {
            certname: node.certname.clone(),
            names,
            verdict: EncResult::default(),
            start,
            length: row.len(),
        });
        Ok(())
    }

    pub fn subject(&self, index: usize) -> Result<NodeToClassify> {
        let Candidate { start, length, verdict, .. } = &self.all[index];
        let mut row = vec![0; *length];
        self.file.read_exact_at(&mut row, *start).or_failed(DOING)?;
        Ok(NodeToClassify { node: serde_json::from_slice(&row).or_failed(DOING)?, verdict: verdict.clone() })
    }
}
