//! Compiles a node's catalog on this machine, and sends the node only that. Data and keys stay here.
//!
//! Start at [`CompiledHere::prepare`]. `facts.rs` gathers the node's facts first, and `plugins.rs` chooses what goes with
//! the catalog. `run.sh` then applies it, under the same locks as any other run.

mod facts;
mod plugins;

use std::path::Path;

use serde_json::{Value, json};

pub use self::facts::FactsStep;
use self::facts::{Gathered, gather};
use self::plugins::CATALOG_FILE;
pub use self::plugins::Plugins;
use super::protocol::RunnerReplies;
use super::request::check_environment_name;
use super::{Manifest, PuppetCommand, PuppetRun, ReportSource, ScriptEnd, checkout_refusal, run_script_with};
use crate::bolt::modules::Modules;
use crate::bolt::secrets::Secrets;
use crate::classify::checkout::Checkout;
use crate::classify::{EncResult, EncResults, NodeFacts, code_digest};
use crate::evaluator::{Compiled, Compiler, Environment, Evaluator, NodeInput, PuppetFault};
use crate::jobs::builder::{Evaluation, StepBuilder};
use crate::pql::{Entity, Expr, Query};
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, StepResult};
use crate::text::{self, file};

pub struct ApplyBlock {
    pub evaluator: Evaluator,
    pub number: usize,
    /// The plan has gathered them already.
    pub has_facts: bool,
    /// Its description, or its place.
    pub shown: String,
}

pub(super) struct CompiledHere {
    code: Code,
    plugins: Plugins,
    /// For the journal: what is applied, and the digest of its code.
    pub shown: String,
    pub digest: Option<String>,
}

enum Code {
    Block(ApplyBlock),
    Files(Box<CodeFiles>),
}

struct CodeFiles {
    environment: Environment,
    /// A dry run needs no evaluator.
    tools: Result<(Evaluation, Compiler)>,
    extent: Extent,
}

#[derive(PartialEq, Eq)]
enum Extent {
    /// All that the control repository gives the node.
    Site,
    Class(String),
    Manifest,
}

impl CompiledHere {
    pub fn of_block(block: ApplyBlock, plugins: Plugins) -> Self {
        Self { shown: block.shown.clone(), code: Code::Block(block), plugins, digest: None }
    }

    pub fn of_manifest(manifest: &Manifest, builder: &StepBuilder) -> Result<Self> {
        let paths = &builder.paths;
        let (name, code) = match manifest {
            Manifest::File(path) => (crate::jobs::script::base_name(path), file::read(&paths.working_dir.join(path))?),
            Manifest::Code(code) => ("--execute".into(), code.clone()),
        };
        if code.trim().is_empty() {
            return Err(Problem::usage("the manifest is empty").next("Give some Puppet code, such as `include ntp`."));
        }
        let code = code.replace("\r\n", "\n");
        let name = format!("{}.pp", name.trim_end_matches(".pp").trim_start_matches('-'));
        let environment =
            Environment::of_project(&paths.modules, &paths.hiera_config, &paths.working_dir, &name, &code)?;
        Self::of_files(environment, Extent::Manifest, name, text::sha256(code.as_bytes()), builder)
    }

    pub fn of_checkout(dir: &Path, class: Option<String>, builder: &StepBuilder) -> Result<Self> {
        let settings = &builder.settings.classify;
        let checkout = Checkout::open(dir, &settings.hiera_config)?;
        let environment = Environment::of_checkout(&checkout, settings)?;
        let digest = code_digest(&checkout.root)?;
        match class {
            Some(class) => {
                let shown = format!("{class}, from {}", dir.display());
                Self::of_files(environment.without_manifest(), Extent::Class(class), shown, digest, builder)
            }
            None => {
                super::apply::check_main_manifest(dir, &checkout)?;
                Self::of_files(environment, Extent::Site, dir.display().to_string(), digest, builder)
            }
        }
    }

    fn of_files(
        environment: Environment,
        extent: Extent,
        shown: String,
        digest: String,
        builder: &StepBuilder,
    ) -> Result<Self> {
        let tools = builder.evaluation_for("compiling here needs Puppet's evaluator")?.map(|evaluation| {
            let compiler = Compiler::new(evaluation.launcher.clone(), &environment.root, evaluation.host.clone());
            (evaluation, compiler)
        });
        let plugins = Plugins::of(Modules::in_folders(environment.modulepath.clone()));
        Ok(Self {
            code: Code::Files(CodeFiles { environment, tools, extent }.into()),
            plugins,
            shown,
            digest: Some(digest),
        })
    }

    /// A block's step is known by its place alone.
    pub fn is_block(&self) -> bool {
        matches!(self.code, Code::Block(_))
    }

    /// A part's report must not stand for the node in PuppetDB, where it could hide a failure.
    pub fn is_part(&self) -> bool {
        !matches!(&self.code, Code::Files(files) if files.extent == Extent::Site)
    }

    pub fn notes(&self) -> Vec<String> {
        let no_site = matches!(&self.code, Code::Files(files) if matches!(files.extent, Extent::Class(_)));
        let notes = [
            (no_site, "only this class is applied: the main manifest is not read"),
            (self.is_part(), "it applies only part of what a node has, so its report is not sent to PuppetDB"),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
    }

    /// Gathers the facts and compiles. The catalog can then be applied more than once.
    pub async fn prepare(
        &self,
        puppet: &PuppetCommand<'_>,
        run: &PuppetRun,
        reports: &ReportSource,
        secrets: &Secrets,
        node: &mut NodeRun,
    ) -> Result<Parcel, Abort> {
        let gathered = match &self.code {
            Code::Block(ApplyBlock { has_facts: true, .. }) => {
                Gathered { facts: Default::default(), settings: String::new() }
            }
            _ => gather(puppet, &self.plugins, node).await?,
        };
        node.progress().phase("compiling");
        let compiled = match &self.code {
            Code::Block(ApplyBlock { evaluator, number, .. }) => {
                let with = json!({"block": number, "node": {"name": node.target().name, "facts": gathered.facts}});
                node.unless_stopped(evaluator.call("compile_block", with, &())).await?
            }
            Code::Files(files) => files.compile(&gathered, run, reports, node).await?,
        };
        let mut compiled: Compiled = compiled.map_err(|fault| compile_failure(&fault, secrets, node))?;
        let secrets = compiled.secrets.iter().fold(secrets.clone(), Secrets::with_telling);
        for line in compiled.log.iter().filter(|line| ["notice", "warning", "err"].contains(&&*line.level)) {
            node.pane().say(&secrets.redact(&format!("compile {}: {}", line.level, line.text)));
        }
        if compiled.collects_exported && !self.is_part() {
            let problem = Problem::usage("the catalog collects exported resources, which cannot be done here")
                .next("Have the node or a server compile it.");
            return Err(checkout_refusal(node, &problem).into());
        }
        if let Some(resources) = compiled.catalog["resources"].as_array_mut() {
            let exported = resources.extract_if(.., |resource| resource["exported"] == true);
            let gone: Vec<String> =
                exported.map(|it| format!("{}[{}]", text_of(&it["type"]), text_of(&it["title"]))).collect();
            if let Some(edges) = compiled.catalog["edges"].as_array_mut() {
                edges.retain(|edge| !gone.iter().any(|name| edge["source"] == **name || edge["target"] == **name));
            }
        }
        let environment = text_of(&compiled.catalog["environment"]).to_owned();
        let (plugins, catalog) = (self.plugins.clone(), compiled.catalog);
        Ok(Parcel { plugins, catalog, environment, node_settings: gathered.settings, is_part: self.is_part(), secrets })
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl CodeFiles {
    async fn compile(
        &self,
        gathered: &Gathered,
        run: &PuppetRun,
        reports: &ReportSource,
        node: &mut NodeRun,
    ) -> Result<Result<Compiled, PuppetFault>, Abort> {
        let (evaluation, compiler) = self.tools.as_ref().map_err(Clone::clone)?;
        let target = node.target().clone();
        let identity = self.identity([&target.name, &target.host], gathered, reports, evaluation);
        let mut input = node.unless_stopped(identity).await?.map_err(|problem| checkout_refusal(node, &problem))?;
        if let Some(name) = &run.environment {
            input.environment.clone_from(name);
        }
        check_environment_name(&input.environment)?;
        let class = if let Extent::Class(class) = &self.extent { Some(class.as_str()) } else { None };
        let compiled = node.unless_stopped(compiler.compile(&self.environment, &input, class)).await?;
        if let Some(note) = compiled.as_ref().ok().and_then(|compiled| input.version_note(&compiled.puppet_version)) {
            node.pane().say(&note);
        }
        Ok(compiled)
    }

    /// A node's own word for its certname counts only where it fits the name that it was reached by. Otherwise it
    /// could ask for another node's data.
    async fn identity(
        &self,
        names: [&str; 2],
        gathered: &Gathered,
        reports: &ReportSource,
        evaluation: &Evaluation,
    ) -> Result<NodeInput> {
        let facts = Value::Object(gathered.facts.clone());
        if self.extent == Extent::Manifest {
            return Ok(NodeInput::new(
                NodeFacts::new(names[0].into(), Value::Null, facts, Value::Null),
                EncResult::default(),
            ));
        }
        let certname = gathered.setting("certname");
        let fits = |name: &&str| {
            name.eq_ignore_ascii_case(certname) || certname.split_once('.').is_some_and(|(short, _)| short == *name)
        };
        if !names.iter().any(fits) {
            return Err(Problem::usage(format!(
                "the node says that it is {}, which is not the target's name",
                text::fit(certname, 100)
            ))
            .next("Name the target by its certname; an inventory can give it another `uri`."));
        }
        let query =
            Query::of(Entity::Inventory).select(["environment", "trusted"]).and(Expr::equals("certname", certname));
        let stored = match reports {
            Ok(source) => source.rows::<NodeFacts>(&query).await?.pop().unwrap_or_default(),
            Err(_) => NodeFacts::default(),
        };
        let verdict = match evaluation.classifier.as_ref().filter(|_| self.extent == Extent::Site) {
            Some(classifier) => classifier.ask(certname, &EncResults::default()).await?,
            None if self.extent == Extent::Site && gathered.setting("node_terminus") != "plain" => {
                return Err(Problem::usage("the node has an external classifier, and none is set here")
                    .next("Set `external` under [classify]."));
            }
            None => EncResult::default(),
        };
        let environment =
            if stored.environment.is_null() { gathered.setting("environment").into() } else { stored.environment };
        Ok(NodeInput::new(NodeFacts::new(certname.into(), environment, facts, stored.trusted), verdict))
    }
}

/// All that one node is sent.
pub(super) struct Parcel {
    plugins: Plugins,
    catalog: Value,
    environment: String,
    node_settings: String,
    is_part: bool,
    secrets: Secrets,
}

impl Parcel {
    pub async fn apply(
        &self,
        puppet: &PuppetCommand<'_>,
        lock_timeout: u32,
        node: &mut NodeRun,
    ) -> Result<ScriptEnd, Abort> {
        let script =
            puppet.script("apply-catalog", &[include_str!("modules.sh"), include_str!("../run.sh")].concat(), node)?;
        let work = script.work_dir().to_owned();
        let folder = format!("{work}/environments/{}", self.environment);
        let bundle = self.plugins.with_catalog(self.catalog.clone(), folder.clone()).await?;
        let mut options = own_modules(&work, &self.environment);
        options.extend(["--node_terminus=plain".into(), "--rich_data".into()]);
        if self.is_part {
            options.extend(["--reports=none".into(), "--no-storeconfigs".into(), format!("--route_file={work}/none")]);
            options.extend(["lastrunfile", "classfile", "resourcefile"].map(|name| format!("--{name}={work}/{name}")));
        }
        let script = script
            .set_words("WORDS", &["apply".into(), format!("--catalog={folder}/{CATALOG_FILE}")])?
            .set_words("CHECKOUT_SETTINGS", &options)?
            .set("ENVIRONMENT", &self.environment)
            .set("AGENT_CONFIG", &self.node_settings)
            .set("IS_PART", if self.is_part { "1" } else { "" })
            .set("LOCK_TIMEOUT", lock_timeout.to_string())
            .send(String::new(), &bundle, node);
        let mut ended = run_script_with(RunnerReplies::hiding(&self.secrets), script, node).await?;
        // With --catalog, Puppet exits 0 whatever happened.
        if ended.code == 0 {
            ended.code = ended.replies.report().map_or(1, |head| head.detailed_exit_code().into());
        }
        Ok(ended)
    }
}

/// Puppet's options for using the modules that were sent, ahead of the node's own.
fn own_modules(work: &str, environment: &str) -> Vec<String> {
    vec![format!("--environment={environment}"), format!("--environmentpath={work}/environments")]
}

fn compile_failure(fault: &PuppetFault, secrets: &Secrets, node: &mut NodeRun) -> Abort {
    let message = secrets.redact(&fault.to_string());
    // As Puppet words it, so that the run's changes show it.
    node.pane().write(crate::transport::Stream::Stderr, format!("Error: {message}\n").as_bytes());
    let result = StepResult::failed("does not compile").with("puppet", "failed");
    result.with_error("bolt/apply-error", "COMPILE_ERROR", &message, json!({})).into()
}
