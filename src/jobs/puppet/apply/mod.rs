//! Ships a control repository to a node and applies it there.
//!
//! The rule: a node compiles with the code and data that `lookup` shows for the checkout, or nothing is applied.
//!
//! [`Shipment::pack`] runs once. `pack.rs` chooses the files, and `audit.rs` finds where a copy of them would differ
//! from the checkout. [`Shipment::apply`] runs for each node. `probe.sh` tells how its Puppet is set up, `identity.rs`
//! and `enc.rs` settle its name, environment and classifier, and every setting that says where code and data are is
//! then given on Puppet's command line.

mod audit;
mod copy;
mod edits;
mod enc;
mod identity;
mod node_setup;
mod outside;
mod pack;
mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::audit::Findings;
use self::edits::Edit;
use self::enc::{Agreement, LookupClassifier};
use self::identity::{EnvironmentClaims, Identity};
use self::node_setup::NodeSetup;
use self::pack::PackedFiles;
use super::options::{is_local_cache, only_environment};
use super::protocol::{FACT_IS_GONE, LEFT_OUT, Reply, RunnerReplies};
use super::{PuppetCommand, PuppetRun, ReportSource, ScriptEnd, checkout_refusal, run_script};
use crate::classify::NodeFacts;
use crate::classify::checkout::Checkout;
use crate::config::Settings;
use crate::jobs::remote::Script;
use crate::problem::{Problem, Result, UserOption};
use crate::run::{Abort, NodeRun};
use crate::text;

const EMPTY_HIERARCHY: &str = "version: 5\nhierarchy: []\n";
/// The script's work folder, from the copy of the checkout, which is its `environments/NAME`.
const WORK_DIR: &str = "../..";
const LONGEST_LIST: usize = 400;

pub(super) struct Shipment {
    /// As the operator named it.
    dir: PathBuf,
    checkout: Checkout,
    files: PackedFiles,
    findings: Findings,
    classifier: LookupClassifier,
    lock_timeout: u32,
}

/// What is settled for one node.
struct NodePlan<'a> {
    identity: Identity<'a>,
    environment: &'a str,
    classifier_answer: Option<&'a str>,
    needed_paths: Vec<String>,
}

impl Shipment {
    pub fn pack(dir: &Path, settings: &Settings) -> Result<Self> {
        let checkout = Checkout::open(dir, &settings.classify.hiera_config)?;
        check_main_manifest(dir, &checkout)?;
        let files = PackedFiles::pack(dir, &settings.puppet.exclude)?;
        let mut findings = audit::audit(&checkout, &files)?;

        // The rest of environment.conf goes on the command line. `config_version` asks git, whose files stay here.
        let conf = checkout.conf.get("rich_data").map(|value| format!("rich_data = {value}\n"));
        findings.edits.set("environment.conf", Edit::Write(conf.unwrap_or_default()));
        // The node's global layer would beat the checkout's data.
        findings.edits.set(format!("{WORK_DIR}/hiera.yaml"), Edit::Write(EMPTY_HIERARCHY.into()));
        // A node may have old roles and profiles among its own modules. Empty ones hide them.
        for name in &settings.classify.site_modules {
            if !findings.modules.contains(name) && super::request::is_word(name, "_") {
                findings.edits.set(format!("{WORK_DIR}/hidden_modules/{name}"), Edit::EmptyFolder);
            }
        }
        let classifier = LookupClassifier::of(settings);
        Ok(Self { dir: dir.into(), checkout, files, findings, classifier, lock_timeout: settings.puppet.lock_timeout })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn digest(&self) -> &str {
        self.files.bundle.digest()
    }

    /// For the summary.
    pub fn notes(&self, run: &PuppetRun) -> Vec<String> {
        let levels = self.checkout.hierarchy.iter().flat_map(|hierarchy| &hierarchy.levels);
        let lists: [(&str, BTreeSet<&str>); 5] = [
            ("private keys left out", self.files.keys_left_out.iter().map(String::as_str).collect()),
            (
                "left out, so a node that needs one fails before any change",
                self.findings.placeholders.iter().map(String::as_str).collect(),
            ),
            ("read from the checkout", levels.filter_map(|level| level.relocated_from.as_deref()).collect()),
            ("each node must have its own", self.findings.outside.iter().map(|it| it.path.as_str()).collect()),
            ("modules that the checkout lacks come from each node's own", self.node_module_folders().collect()),
        ];
        let mut notes = Vec::new();
        for (heading, items) in lists {
            if !items.is_empty() {
                notes.push(format!("{heading}: {}", text::fit(&Vec::from_iter(items).join(", "), LONGEST_LIST)));
            }
        }
        if let Some(name) = &run.environment
            && self.findings.variables.has("environment")
        {
            notes.push(format!("nodes get the data of {name}; `lookup` shows that of each node's last environment"));
        }
        notes
    }

    fn node_module_folders(&self) -> impl Iterator<Item = &str> {
        let folders = self.checkout.module_folders.iter().map(|folder| folder.path());
        let absolute = folders.filter(|folder| folder.starts_with('/'));
        absolute.chain(self.checkout.node_module_folders.iter().map(String::as_str))
    }

    pub async fn apply(
        &self,
        puppet: &PuppetCommand<'_>,
        run: &PuppetRun,
        reports: &ReportSource,
        node: &mut NodeRun,
    ) -> Result<ScriptEnd, Abort> {
        let probe = puppet.script("apply-probe", include_str!("probe.sh"), node)?;
        let probe = run_script(probe.set("MORE_NAMES", node_setup::SETTING_NAMES), node).await?;
        if probe.code != 0 {
            return Ok(probe);
        }
        let setup = or_refuse(NodeSetup::read(&probe.replies), node)?;
        let target = node.target().name.clone();
        let stored = stored_nodes(reports, &target, &setup, node).await?;
        let identity = or_refuse(Identity::choose(&target, &setup, &stored), node)?;

        let agreement = if setup.node_terminus() == "exec" {
            let script = script_after_probe(puppet, "apply-classify", include_str!("classify.sh"), &setup, node)?;
            let asked = run_script(script.set("NODE", identity.name), node).await?;
            if asked.code != 0 {
                return Ok(asked);
            }
            self.classifier.agree_with(asked.replies.text(Reply::Classifier), identity.name, &self.findings.variables)
        } else {
            self.classifier.agree_without_program(&setup, identity.name)
        };
        let agreement = or_refuse(agreement, node)?;
        let plan = or_refuse(self.plan(run, &setup, identity, &agreement), node)?;

        let ended = run_script(self.main_script(puppet, &setup, &plan, node)?, node).await?;
        or_refuse(check_replies(&ended.replies), node)?;
        Ok(ended)
    }

    fn plan<'a>(
        &self,
        run: &'a PuppetRun,
        setup: &NodeSetup<'a>,
        identity: Identity<'a>,
        agreement: &'a Agreement,
    ) -> Result<NodePlan<'a>> {
        identity.check_trusted(setup, &self.findings.variables)?;
        let claims = EnvironmentClaims {
            run: run.environment.as_deref(),
            classifier: agreement.environment.as_deref(),
            shown: agreement.shown_environment.as_deref().or(identity.stored_environment()),
        };
        let environment = claims.settle(setup, &self.findings.variables)?;
        let mut needed_paths = BTreeSet::new();
        for outside in &self.findings.outside {
            needed_paths.insert(outside.check(&self.checkout.root, environment)?);
        }
        let classifier_answer = agreement.answer_to_ship.as_deref();
        Ok(NodePlan { identity, environment, classifier_answer, needed_paths: Vec::from_iter(needed_paths) })
    }

    fn main_script(
        &self,
        puppet: &PuppetCommand,
        setup: &NodeSetup,
        plan: &NodePlan,
        node: &NodeRun,
    ) -> Result<Script> {
        let body = [include_str!("unpack.sh"), include_str!("../run.sh")].concat();
        let script = script_after_probe(puppet, "apply", &body, setup, node)?;
        let work = script.work_dir().to_owned();
        let copy = format!("{work}/environments/{}", plan.environment);

        let mut options = plan.identity.options(setup);
        options.extend(only_environment(plan.environment));
        options.extend([
            format!("--environmentpath={work}/environments"),
            format!("--modulepath={}", self.modulepath(&work, &copy)),
            format!("--hiera_config={work}/hiera.yaml"),
        ]);
        options.extend(["--data_binding_terminus=hiera", "--catalog_terminus=compiler", "--code="].map(String::from));
        if is_local_cache(setup.user.get("catalog_cache_terminus")) {
            options.push("--catalog_cache_terminus=".into());
        }
        let mut edits = self.findings.edits.clone();
        if let Some(code) = plan.identity.fact_guard(&self.findings.variables) {
            edits.set(&self.findings.manifest_file, Edit::Append(code));
        }
        if let Some(answer) = plan.classifier_answer {
            edits.set(format!("{WORK_DIR}/classify"), Edit::Write("cat \"$0.yaml\"\n".into()));
            edits.set(format!("{WORK_DIR}/classify.yaml"), Edit::Write(answer.into()));
            options.extend(["--node_terminus=exec".into(), format!("--external_nodes=/bin/sh {work}/classify")]);
        }

        let manifest = format!("{copy}/{}", self.checkout.manifest.path());
        let fact_program = self.findings.fact_program.as_deref().unwrap_or(Path::new(""));
        Ok(script
            .set_words("WORDS", &["apply".into(), "--detailed-exitcodes".into(), manifest])?
            .set_words("CHECKOUT_SETTINGS", &options)?
            .set_words("NEEDED_PATHS", &plan.needed_paths)?
            .set("CHECKOUT", copy)
            .set("FACT_PROGRAM", fact_program.to_string_lossy())
            .set("LOCK_TIMEOUT", self.lock_timeout.to_string())
            .send(edits.to_lines(), &self.files.bundle, node))
    }

    /// The checkout's folders come first, whatever environment.conf says, since they are what `lookup` shows.
    fn modulepath(&self, work: &str, copy: &str) -> String {
        let inside = self.checkout.module_folders.iter().filter(|folder| !folder.is_outside());
        let mut folders: Vec<String> = inside.map(|folder| format!("{copy}/{}", folder.path())).collect();
        folders.push(format!("{work}/hidden_modules"));
        folders.extend(self.node_module_folders().map(String::from));
        folders.join(":")
    }
}

pub(super) fn check_main_manifest(dir: &Path, checkout: &Checkout) -> Result<()> {
    let manifest = checkout.manifest.path();
    if checkout.manifest.is_outside() || manifest.starts_with('$') {
        return Err(Problem::usage(format!(
            "the main manifest in environment.conf, {manifest}, is not in the checkout"
        ))
        .next("Keep it in the checkout, and name it with a relative path."));
    }
    if !checkout.root.join(manifest).exists() {
        let sought = checkout.conf.get("manifest").unwrap_or("manifests or site.pp");
        return Err(Problem::usage(format!("{} is not a control repository: it has no {sought}", dir.display()))
            .next(format!("Give {} the folder that holds manifests/site.pp.", UserOption::ControlRepo)));
    }
    Ok(())
}

fn script_after_probe(
    puppet: &PuppetCommand,
    name: &str,
    body: &str,
    setup: &NodeSetup,
    node: &NodeRun,
) -> Result<Script> {
    Ok(puppet.script(name, body, node)?.set("AGENT_CONFIG", setup.agent.0).set("USER_CONFIG", setup.user.0))
}

/// Without PuppetDB `lookup` shows nothing for the node, and its puppet.conf is all there is to go by.
async fn stored_nodes(
    reports: &ReportSource,
    target: &str,
    setup: &NodeSetup<'_>,
    node: &mut NodeRun,
) -> Result<Vec<NodeFacts>, Abort> {
    let Ok(source) = reports else { return Ok(Vec::new()) };
    let rows = node.unless_stopped(identity::stored_nodes(source.as_ref(), target, setup)).await?;
    Ok(rows.unwrap_or_else(|problem| {
        let cause = problem.cause;
        node.pane().say(&format!("going by puppet.conf for the name and environment: cannot ask PuppetDB: {cause}"));
        Vec::new()
    }))
}

/// The differences that show only once the checkout is on the node.
fn check_replies(replies: &RunnerReplies) -> Result<()> {
    if let Some(path) = replies.get(Reply::Lacks) {
        return Err(Problem::usage(format!("the checkout reads from {path}, which neither it nor this node has"))
            .next("Put it on the node, or keep it in the checkout and name it with a relative path."));
    }
    if let Some(folder) = replies.get(Reply::Noexec) {
        return Err(Problem::usage(format!("the checkout has facts that are programs, which cannot run in {folder}"))
            .next(format!("Name another folder with {}.", UserOption::Tmpdir)));
    }
    match (replies.planted_error, replies.report()) {
        (Some(LEFT_OUT), None) => {
            Err(Problem::usage("this node needs a file that was left out, which Puppet's error names")
                .next("Narrow `exclude` under [puppet]. A private key in data must be encrypted."))
        }
        (Some(FACT_IS_GONE), None) => {
            Err(Problem::usage("`lookup` goes by a fact that is missing in this run, which Puppet's error names").next(
                "Set it in the node's facts.d before you try again: PuppetDB may have stored this run's facts, \
                 and then no second run is refused.",
            ))
        }
        _ => Ok(()),
    }
}

fn or_refuse<T>(result: Result<T>, node: &mut NodeRun) -> Result<T, Abort> {
    result.map_err(|problem| checkout_refusal(node, &problem).into())
}
