//! What the words that the inventory lacks mean in PuppetDB.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use globset::GlobMatcher;

use super::Chooser;
use super::fleet::SessionFleet;
use crate::bolt::inventory::{Passwords, TargetName};
use crate::pql::Scope;
use crate::problem::{Problem, Result, UserOption};
use crate::text;
use crate::transport::Target;

const LOOKUPS_AT_ONCE: usize = 32;

fn first_label(certname: &str) -> &str {
    certname.split('.').next().unwrap_or(certname)
}

impl Chooser<'_> {
    /// A name that leads to a host stays as it is, and PuppetDB is asked only about the others.
    pub(super) async fn with_certnames_for_short_names(&mut self, mut names: Vec<TargetName>) -> Vec<TargetName> {
        let nowhere = self.leading_nowhere(&names).await;
        if nowhere.is_empty() {
            return names;
        }
        // Without PuppetDB they fail as unknown hosts, each by itself.
        let certnames = SessionFleet(self.session).active_nodes(&Scope::default()).await.unwrap_or_default();
        let mut by_label: HashMap<&str, Vec<&str>> = HashMap::new();
        for certname in &certnames {
            by_label.entry(first_label(certname)).or_default().push(certname);
        }
        let mut taken = Vec::new();
        for at in nowhere {
            let word = names[at].key();
            match by_label.get(word.as_str()).map_or(&[][..], Vec::as_slice) {
                [] => {}
                [only] if *only == word => {}
                [only] => {
                    taken.push(*only);
                    names[at] = TargetName::Literal((*only).into());
                }
                several => {
                    let several = text::fit(&several.join(", "), 200);
                    self.notes.push(format!("{word} is no known host, and is short for several nodes: {several}"));
                }
            }
        }
        if !taken.is_empty() {
            let taken = text::fit(&text::fold_names(taken).join(", "), 200);
            self.notes.push(format!("short names completed from PuppetDB: {taken}"));
        }
        names
    }

    /// The positions of the bare words that neither the inventory, OpenSSH's settings nor the resolver knows.
    async fn leading_nowhere(&mut self, names: &[TargetName]) -> Vec<usize> {
        let is_bare = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_short = |&at: &usize| matches!(&names[at], TargetName::Uri(word) if is_bare(word) && !self.inventory.has_target(word));
        let short: Vec<usize> = (0..names.len()).filter(is_short).collect();
        let (false, Ok(permit)) = (short.is_empty(), self.session.policy().permit()) else { return Vec::new() };
        let Ok(transport) = self.session.transport().await else { return Vec::new() };
        let words: Vec<TargetName> = short.iter().map(|&at| names[at].clone()).collect();
        let targets = self.targets(&words, &self.login.clone(), Passwords::Unwanted).await;
        let check = async |(at, target): (usize, Result<Target>)| {
            transport.leads_nowhere(&permit, &target.ok()?).await.then_some(at)
        };
        let checks: Vec<_> = short.into_iter().zip(targets).map(check).collect();
        let found: Vec<Option<usize>> = stream::iter(checks).buffered(LOOKUPS_AT_ONCE).collect().await;
        found.into_iter().flatten().collect()
    }

    pub(super) async fn with_certnames_for_globs(
        &mut self,
        mut names: Vec<TargetName>,
        globs: Vec<(usize, GlobMatcher)>,
    ) -> Result<Vec<TargetName>> {
        let Some((_, first)) = globs.first() else { return Ok(names) };
        let certnames = SessionFleet(self.session).active_nodes(&Scope::default()).await.map_err(|problem| {
            let why = problem.cause.lines().next().unwrap_or_default();
            no_match(first, &format!("and PuppetDB cannot be asked: {why}"))
        })?;
        for (at, glob) in globs.into_iter().rev() {
            let matches = |certname: &&String| glob.is_match(certname) || glob.is_match(first_label(certname));
            let found: Vec<_> = certnames.iter().filter(matches).cloned().map(TargetName::Literal).collect();
            if found.is_empty() {
                return Err(no_match(&glob, "and no active node in PuppetDB"));
            }
            self.notes.push(format!("{} matches {} in PuppetDB", glob.glob(), text::count_of(found.len(), "node")));
            names.splice(at..at, found);
        }
        Ok(names)
    }
}

fn no_match(glob: &GlobMatcher, rest: &str) -> Problem {
    Problem::failed(format!("`{}` matches nothing in the inventory, {rest}", glob.glob()))
        .next(format!("See `pupdeck inventory show`, or choose the nodes with {}.", UserOption::Query))
}
