//! The targets that an evaluated plan knows, as it names and changes them.

use std::collections::HashSet;

use globset::GlobBuilder;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::plugins::SessionPlugins;
use super::{Chooser, Selection, split_words};
use crate::bolt::inventory::{Inventory, Passwords, TargetName, Uri};
use crate::problem::{Problem, Result, ResultExt};
use crate::session::Session;
use crate::transport::{Login, Target};

pub struct PlanTargets<'a> {
    chooser: Chooser<'a>,
    /// By name. One that cannot be reached, as by WinRM, fails only when the plan acts on it.
    known: IndexMap<String, Known>,
    /// The selection as the plan was given it, and its names.
    selection: (String, Vec<String>),
}

struct Known {
    name: TargetName,
    target: Result<Target>,
    /// The plan has had a hand in where it leads.
    is_changed: bool,
}

impl<'a> PlanTargets<'a> {
    /// The confirmed targets stay as they were frozen, unless the plan changes one.
    pub async fn new(session: &'a Session, login: &Login, confirmed: &[Target], selected: Vec<String>) -> Result<Self> {
        let mut chooser = Chooser::new(session).await?;
        chooser.login = login.clone();
        let frozen = |target: &Target| {
            let name =
                if target.name == target.host { TargetName::Literal } else { TargetName::Uri }(target.name.clone());
            (target.name.clone(), Known { name, target: Ok(target.clone()), is_changed: false })
        };
        Ok(Self { chooser, known: confirmed.iter().map(frozen).collect(), selection: (selected.join(","), selected) })
    }

    /// As `get_targets` reads a string. Gives names.
    pub async fn find(&mut self, spec: &str) -> Result<Vec<String>> {
        // A certname is never read as a list, a group or a glob.
        if spec == self.selection.0 {
            return Ok(self.selection.1.clone());
        }
        let words = if self.known.contains_key(spec) { vec![spec.into()] } else { split_words(spec) };
        let mut found = Vec::new();
        for word in words {
            if word == "all" {
                self.chooser.inventory.gap().cloned().map_or(Ok(()), Err)?;
                self.learn(self.chooser.inventory.known_names()).await;
                found.extend(self.known.keys().cloned());
            } else if self.known.contains_key(&word) {
                found.push(word);
            } else {
                let names = self.chooser.names(&Selection::Names(vec![word])).await?;
                found.extend(self.learn(names).await);
            }
        }
        Ok(found)
    }

    pub fn get(&self, name: &str) -> Result<Target> {
        self.known.get(name).ok_or_else(|| Problem::usage(format!("there is no target {name}")))?.target.clone()
    }

    /// For a `Target` in the evaluator.
    pub async fn describe(&mut self, names: &[String]) -> Result<Value> {
        let mut described = Vec::new();
        for name in names {
            let mut fields = json!(self.settled(|inventory| inventory.data_of(name)).await?);
            // A plan may ask about a target that cannot be reached, if only to pass it over.
            let uri = Uri::parse(fields["uri"].as_str().unwrap_or(name)).unwrap_or_default();
            let target = self.get(name).unwrap_or(Target { host: uri.host, login: uri.login, ..Target::named(name) });
            let usual = if target.is_local() { "local" } else { "ssh" };
            let transport = uri.transport.as_deref().or(fields["config"]["transport"].as_str()).unwrap_or(usual);
            let Login { user, port, features, .. } = &target.login;
            let port = port.map_or(fields["config"][transport]["port"].clone(), Value::from);
            let local = target.is_local().then(|| "puppet-agent".to_owned());
            let more = json!({
                "name": name, "host": if target.is_local() { name } else { &target.host }, "user": user, "port": port,
                "transport": transport, "features": Vec::from_iter(features.iter().flatten().chain(&local)),
            });
            fields
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.extend(more.as_object().cloned().unwrap_or_default()));
            described.push(fields);
        }
        Ok(described.into())
    }

    pub async fn resolve_references(&mut self, value: &Value) -> Result<Value> {
        self.settled(|inventory| inventory.resolved(value)).await
    }

    /// As `Target.new`. Gives its name.
    pub async fn define(&mut self, fields: &Value) -> Result<String> {
        let name = TargetName::Uri(self.chooser.inventory.redefine(fields)?);
        Ok(self.build(vec![name], true).await.concat())
    }

    /// Has the target built again after `change`.
    pub async fn change(
        &mut self,
        name: &str,
        change: impl Fn(&mut Inventory, &TargetName) -> Result<()>,
    ) -> Result<()> {
        let name = self.known.get(name).map_or_else(|| TargetName::Uri(name.into()), |known| known.name.clone());
        change(&mut self.chooser.inventory, &name)?;
        self.build(vec![name], true).await;
        Ok(())
    }

    /// To be asked before the plan can change the inventory.
    pub fn allowed_by(&self, words: &[String]) -> Result<AllowedTargets> {
        let mut allowed = AllowedTargets::default();
        for word in words {
            let glob = GlobBuilder::new(word).case_insensitive(true).build().or_usage(word);
            allowed.globs.extend(glob.ok().map(|glob| glob.compile_matcher()));
            if word != "all" || self.chooser.inventory.source.is_some() {
                let found = self.chooser.inventory.expand(std::slice::from_ref(word))?;
                allowed.names.extend(found.names.iter().map(TargetName::key));
            }
        }
        Ok(allowed)
    }

    /// A name that the plan has pointed elsewhere is covered only if its new host is.
    pub fn is_covered(&self, target: &Target, allowed: &AllowedTargets) -> bool {
        let is_changed = self.known.get(&target.name).is_none_or(|known| known.is_changed);
        let place = if target.is_local() { "localhost" } else { &target.host };
        allowed.covers(if is_changed { place } else { &target.name })
    }

    async fn settled<T>(&mut self, read: impl Fn(&Inventory) -> Result<T>) -> Result<T> {
        let Chooser { inventory, project, session, .. } = &mut self.chooser;
        loop {
            let answer = read(inventory);
            if answer.is_ok() || !inventory.settle_plugins(project, &SessionPlugins(session)).await {
                return answer;
            }
        }
    }

    async fn learn(&mut self, names: Vec<TargetName>) -> Vec<String> {
        self.build(names, false).await
    }

    async fn build(&mut self, mut names: Vec<TargetName>, is_changed: bool) -> Vec<String> {
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.key()));
        let login = self.chooser.login.clone();
        let targets = self.chooser.targets(&names, &login, Passwords::Wanted).await;
        let mut built = Vec::new();
        for (name, target) in names.into_iter().zip(targets) {
            let text = target.as_ref().map_or(name.text(), |target| &target.name).to_owned();
            if is_changed || !self.known.contains_key(&text) {
                self.known.insert(text.clone(), Known { name, target, is_changed });
            }
            built.push(text);
        }
        built
    }
}

#[derive(Default)]
pub struct AllowedTargets {
    /// In lower case.
    names: HashSet<String>,
    globs: Vec<globset::GlobMatcher>,
}

impl AllowedTargets {
    fn covers(&self, name: &str) -> bool {
        self.names.contains(&name.to_lowercase()) || self.globs.iter().any(|glob| glob.is_match(name))
    }
}
