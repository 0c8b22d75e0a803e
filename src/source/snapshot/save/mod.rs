//! Streams a scope's nodes from any source into a snapshot file.
//!
//! Start at [`save`]. `pieces.rs` fetches the rows, and `rows.rs` turns them into what the store takes.

mod pieces;
mod rows;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest;
use jiff::Timestamp;
use serde::Serialize;
use tempfile::NamedTempFile;

use self::pieces::Pieces;
use self::rows::{NodeRow, PackageLists, store_catalog, store_factset, store_report};
use super::{Attachment, SnapshotInfo, Store, StoreError};
use crate::pql::{Entity, Expr, Op, Query, Scope};
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::source::queries::in_any_state;
use crate::source::{Origin, Source};

pub struct SaveRequest<'a> {
    pub path: &'a Path,
    pub scope: &'a Scope,
    /// Adds to each node's latest report those that ended since then.
    pub since: Option<Timestamp>,
    /// Whether the source masks secrets.
    pub masked: bool,
    /// Whether a file that is not a snapshot may be replaced.
    pub force: bool,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SaveStage {
    Facts,
    Catalogs,
    Reports,
    Packages,
}

pub trait SaveProgress: Sync {
    /// There will be about `rows` calls of [`advance`](Self::advance), if that is known.
    fn begin(&self, stage: SaveStage, rows: Option<usize>);
    fn advance(&self);
}

#[derive(Debug, Serialize)]
pub struct SavedSnapshot {
    pub sha256: String,
    pub bytes: u64,
    pub nodes: usize,
    pub reports: usize,
    pub taken: Timestamp,
    pub masked: bool,
}

/// The file appears whole or not at all, and only its owner can read it.
pub async fn save(source: &dyn Source, request: SaveRequest<'_>, progress: &dyn SaveProgress) -> Result<SavedSnapshot> {
    let destination = destination(request.path, request.force)?;
    if matches!(source.origin(), Origin::Snapshot { path, .. } if path.canonicalize().is_ok_and(|path| path == destination))
    {
        return Err(
            Problem::usage(format!("{} is the file being read", request.path.display())).next("Choose another name.")
        );
    }
    let writing = format!("cannot write {}", request.path.display());
    let folder = destination.parent().unwrap_or(Path::new("."));
    let temporary = || {
        let file = NamedTempFile::with_prefix_in(".pupdeck-snapshot-", folder).map_err(|error| error.kind());
        file.or_usage(&writing).map_err(|problem| problem.next("Name a file in a folder that you can write."))
    };
    // The draft loses its name at once, so a save that is killed leaves nothing behind.
    let draft = temporary()?;
    let store = Store::create(draft.path())?;
    let draft = draft.into_file();

    let taken = source.now();
    let mut copier = Copier { source, progress, store };
    let nodes = copier.nodes(request.scope).await?;
    // An incident's runs are worth keeping even if PuppetDB knows none of their nodes.
    if nodes.is_empty() && !request.scope.is_everything() && request.attachments.is_empty() {
        return Err(Problem::failed(format!("no node matches {}, so nothing was saved", request.scope))
            .next("Try the same selectors with `pupdeck nodes`."));
    }
    let reports = copier.details(&nodes, request.since).await?;
    let nodes = nodes.len();
    let about = about(source.origin(), taken, &request);

    let file = temporary()?;
    let mut store = copier.store;
    let content = file.reopen().or_failed(&writing)?;
    let attachments = request.attachments;
    let finish = move || {
        store.attach(&attachments)?;
        store.finish(&about)?;
        drop(store);
        let (sha256, bytes) = copy_to_disk(draft, content).or_failed("cannot write the snapshot")?;
        Ok::<_, Problem>(SavedSnapshot { sha256, bytes, nodes, reports, taken, masked: about.masked })
    };
    let saved = tokio::task::spawn_blocking(finish).await.or_failed(&writing)??;
    file.persist(&destination).or_failed(&writing)?;
    Ok(saved)
}

/// The absolute path to write, behind any symbolic link.
fn destination(path: &Path, force: bool) -> Result<PathBuf> {
    let Ok(existing) = fs::metadata(path) else {
        return std::path::absolute(path).or_usage("the snapshot's file name");
    };
    if !existing.is_file() {
        return Err(Problem::usage(format!("{} is not a regular file", path.display())).next("Name a file to write."));
    }
    if !force && existing.len() > 0 && !super::is_snapshot(path) {
        return Err(Problem::usage(format!("{} exists and is not a snapshot", path.display()))
            .next(format!("Choose another name, or add {} to replace it.", UserOption::Force)));
    }
    path.canonicalize().or_usage(path.display())
}

/// A copy of a snapshot is as old, as narrow and as masked as its original.
fn about(origin: Origin, taken: Timestamp, request: &SaveRequest) -> SnapshotInfo {
    let ours = request.scope.to_string();
    let masked = request.masked;
    let is_part = origin.part().is_some();
    match origin {
        Origin::Snapshot { source, scope, masked: was_masked, .. } => {
            let scope = match (is_part, request.scope.is_everything()) {
                (false, _) => ours,
                (true, true) => scope,
                (true, false) => format!("{ours}, within {scope}"),
            };
            SnapshotInfo { taken, source, scope, masked: masked || was_masked }
        }
        other => SnapshotInfo { taken, source: other.to_string(), scope: ours, masked },
    }
}

/// Gives the SHA-256 and size of what it copied.
fn copy_to_disk(mut draft: File, mut file: File) -> io::Result<(String, u64)> {
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = draft.read(&mut buffer)? {
        hash.update(&buffer[..length]);
        file.write_all(&buffer[..length])?;
    }
    file.sync_all()?;
    Ok((hex::encode(hash.finish()), file.metadata()?.len()))
}

struct Copier<'a> {
    source: &'a dyn Source,
    progress: &'a dyn SaveProgress,
    store: Store,
}

impl<'a> Copier<'a> {
    /// Fixes the set of nodes, since a node could leave a scope such as "failed" while the rest is copied.
    async fn nodes(&mut self, scope: &Scope) -> Result<Vec<NodeRow>> {
        let query = Query::of(Entity::Nodes).select(NodeRow::FIELDS);
        let query = if scope.is_everything() { query.and(in_any_state()) } else { scope.narrow(query) };
        let mut nodes: Vec<NodeRow> = self.source.rows(&query).await?;
        nodes.sort_by(|a, b| a.certname.cmp(&b.certname));
        for node in &nodes {
            self.store.node(&node.certname, node.deactivated, node.expired)?;
        }
        Ok(nodes)
    }

    /// Gives the number of reports.
    async fn details(&mut self, nodes: &'a [NodeRow], since: Option<Timestamp>) -> Result<usize> {
        let source = self.source;
        let names: Vec<&str> = nodes.iter().map(|node| node.certname.as_str()).collect();
        let of_each_node = |query: Query| Pieces { source, query, field: "certname", values: names.clone() };

        self.progress.begin(SaveStage::Facts, Some(nodes.len()));
        self.copy(of_each_node(Query::of(Entity::Factsets)), store_factset).await?;

        self.progress.begin(SaveStage::Catalogs, Some(nodes.len()));
        let received: HashMap<&str, Option<Timestamp>> =
            nodes.iter().map(|node| (node.certname.as_str(), node.catalog_timestamp)).collect();
        self.copy(of_each_node(Query::of(Entity::Catalogs)), |row, store| store_catalog(row, &received, store)).await?;

        self.progress.begin(SaveStage::Reports, since.is_none().then_some(nodes.len()));
        let mut reports = 0;
        if let Some(since) = since {
            let recent = Query::of(Entity::Reports).and(Expr::compare("end_time", Op::Ge, since));
            reports += self.copy(of_each_node(recent), store_report).await?;
        }
        let not_recent = nodes.iter().filter(|node| since.is_none() || node.report_timestamp < since);
        let hashes = not_recent.filter_map(|node| node.latest_report_hash.as_deref()).collect();
        let latest = Pieces { source, query: Query::of(Entity::Reports), field: "hash", values: hashes };
        reports += self.copy(latest, store_report).await?;

        self.progress.begin(SaveStage::Packages, None);
        let mut lists = PackageLists::default();
        let packages = crate::pql::parse("package_inventory { order by certname }")?;
        self.copy(of_each_node(packages), |row, store| lists.add(row, store)).await?;
        lists.flush(&mut self.store)?;
        Ok(reports)
    }

    async fn copy(
        &mut self,
        pieces: Pieces<'_>,
        mut keep: impl FnMut(&str, &mut Store) -> Result<(), StoreError>,
    ) -> Result<usize> {
        let mut rows = 0;
        let take = |row: &str| {
            keep(row, &mut self.store).map_err(|error| Problem::from(error).within(pieces.query.entity))?;
            rows += 1;
            self.progress.advance();
            Ok(())
        };
        pieces.each(take).await?;
        Ok(rows)
    }
}
