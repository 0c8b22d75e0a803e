//! Imports the archive that `puppet db export` writes.
//!
//! Entries are read as a stream and never unpacked. Their paths only say which command each one holds.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::from_str;

use super::wire::{WireCatalog, WireFacts, WireReport};
use super::{EXPORT_SOURCE, Receipt, SnapshotInfo, Store, StoreError, WHAT_OPENS, damaged};
use crate::problem::{Problem, Result, ResultExt};
use crate::text;

/// Several times the largest real catalog or report.
const LARGEST_ENTRY: u64 = 128 << 20;
const METADATA: &str = "export-metadata.json";
/// What PuppetDB 5 to 8 and OpenVoxDB write.
const COMMAND_VERSIONS: [(&str, u32); 3] = [("replace_facts", 5), ("replace_catalog", 9), ("store_report", 8)];

#[derive(Deserialize)]
struct Metadata {
    timestamp: Timestamp,
    command_versions: HashMap<String, u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Metadata,
    Facts,
    Catalog,
    Report,
}

impl Holds {
    fn of(name: &Path) -> Option<Self> {
        // macOS adds a `._` file beside each one that it archives.
        let file = name.file_name()?.to_str().filter(|file| file.ends_with(".json") && !file.starts_with("._"))?;
        match name.parent().and_then(Path::file_name).and_then(OsStr::to_str) {
            Some("facts") => Some(Self::Facts),
            Some("catalogs") => Some(Self::Catalog),
            Some("reports") => Some(Self::Report),
            _ => (file == METADATA).then_some(Self::Metadata),
        }
    }
}

pub(super) fn import(path: &Path, store: &mut Store) -> Result<SnapshotInfo> {
    let file = File::open(path).or_usage(format!("cannot read {}", path.display()))?;
    let mut archive = tar::Archive::new(MultiGzDecoder::new(BufReader::new(file)));
    let broken = |error: io::Error| damaged(path, error);
    let mut taken = None;
    let mut has_nodes = false;
    for entry in archive.entries().map_err(broken)? {
        let mut entry = entry.map_err(broken)?;
        let name = entry.path().map_err(broken)?.into_owned();
        let Some(holds) = Holds::of(&name).filter(|_| entry.header().entry_type().is_file()) else { continue };
        let place = format!("{}: {}", path.display(), name.display());
        if entry.size() > LARGEST_ENTRY {
            return Err(Problem::usage(format!("{place} is larger than the limit of {}", text::bytes(LARGEST_ENTRY))));
        }
        let mut json = String::new();
        entry.read_to_string(&mut json).map_err(broken)?;
        match store_entry(store, holds, &json) {
            Ok(None) => {}
            Ok(Some(metadata)) => taken = Some(check_versions(metadata).map_err(|problem| problem.within(place))?),
            Err(StoreError::Payload(error)) => return Err(damaged(path, format!("{}: {error}", name.display()))),
            Err(unstored) => return Err(unstored.into()),
        }
        has_nodes |= holds != Holds::Metadata;
    }
    // The checksum comes after the last entry.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(broken)?;
    let Some(taken) = taken else {
        return Err(Problem::usage(format!("{} has no {METADATA}", path.display())).next(WHAT_OPENS));
    };
    if !has_nodes {
        return Err(Problem::usage(format!("{} holds no facts, catalogs or reports", path.display()))
            .next("PuppetDB writes such an archive when its export fails. Use `pupdeck snapshot save` instead."));
    }
    Ok(SnapshotInfo { taken, source: EXPORT_SOURCE.into(), scope: "all nodes".into(), masked: false })
}

/// Gives the metadata, if this entry holds it. An archive keeps no times of receipt.
fn store_entry(store: &mut Store, holds: Holds, json: &str) -> Result<Option<Metadata>, StoreError> {
    match holds {
        Holds::Metadata => return Ok(Some(from_str(json)?)),
        Holds::Facts => {
            let facts: WireFacts = from_str(json)?;
            store.facts(&facts, &Receipt::at(facts.producer_timestamp))?;
        }
        Holds::Catalog => {
            let catalog: WireCatalog = from_str(json)?;
            store.catalog(&catalog, &Receipt::at(catalog.producer_timestamp))?;
        }
        Holds::Report => {
            let report: WireReport = from_str(json)?;
            store.report(&report, &Receipt::at(report.producer_timestamp))?;
        }
    }
    Ok(None)
}

fn check_versions(metadata: Metadata) -> Result<Timestamp> {
    for (command, known) in COMMAND_VERSIONS {
        if let Some(version) = metadata.command_versions.get(command).filter(|&&version| version != known) {
            return Err(Problem::usage(format!("{command} has version {version}, and pupdeck reads version {known}"))
                .next("Use `pupdeck snapshot save` against that PuppetDB instead."));
        }
    }
    Ok(metadata.timestamp)
}
