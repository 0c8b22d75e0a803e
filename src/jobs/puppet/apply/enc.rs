//! Makes a node's external classifier agree with the one that `lookup` goes by.

use std::path::PathBuf;

use super::node_setup::NodeSetup;
use super::variables::UsedVariables;
use crate::classify::{EncResult, ExternalClassifier};
use crate::config::Settings;
use crate::config::classify::{ClassifyMethod, EncSettings};
use crate::problem::{Problem, Result};

/// What `lookup` takes a node's classes and parameters from.
pub(super) enum LookupClassifier {
    None,
    Folder(PathBuf),
    /// It is not started for a run: a node that has a classifier is taken to have this one.
    Program,
}

#[derive(Default)]
pub(super) struct Agreement {
    /// The answer to hand to a node that has no classifier of its own.
    pub answer_to_ship: Option<String>,
    /// The environment that the node's classifier names.
    pub environment: Option<String>,
    /// The environment that the classifier of `lookup` names.
    pub shown_environment: Option<String>,
}

impl LookupClassifier {
    pub fn of(settings: &Settings) -> Self {
        match &settings.classify.external {
            _ if !settings.classify.uses(ClassifyMethod::External) => Self::None,
            None => Self::None,
            Some(EncSettings::Folder(folder)) => Self::Folder(settings.path(folder)),
            Some(EncSettings::Command(_)) => Self::Program,
        }
    }

    /// For a node whose own classifier program gave `answer`.
    pub fn agree_with(&self, answer: &str, name: &str, variables: &UsedVariables) -> Result<Agreement> {
        let own = EncResult::parse(answer, "the answer of the node's external classifier".into())?;
        let shown = match self {
            Self::Program => own.clone(),
            Self::None | Self::Folder(_) => self.saved_answer(name)?.map(|(_, result)| result).unwrap_or_default(),
        };
        for parameter in own.parameters.keys().chain(shown.parameters.keys()) {
            if variables.has(parameter) && own.parameters.get(parameter) != shown.parameters.get(parameter) {
                let cause = format!("the node's external classifier and `lookup` differ on ${parameter}");
                return Err(Problem::usage(cause).next("Make `external` under [classify] give the same answers."));
            }
        }
        Ok(Agreement { answer_to_ship: None, environment: own.environment, shown_environment: shown.environment })
    }

    /// For a node that runs no classifier program.
    pub fn agree_without_program(&self, setup: &NodeSetup, name: &str) -> Result<Agreement> {
        match (self, setup.node_terminus()) {
            (Self::Program, "plain") => Err(Problem::usage(
                "`lookup` asks the external classifier under [classify], but the node has none",
            )
            .next("Set node_terminus and external_nodes under [puppet.settings], or name a folder of its answers.")),
            (_, "plain") => {
                let Some((text, result)) = self.saved_answer(name)? else { return Ok(Agreement::default()) };
                setup.check_takes_classifier()?;
                let environment = result.environment;
                Ok(Agreement { answer_to_ship: Some(text), shown_environment: environment.clone(), environment })
            }
            (Self::Program, _) => Ok(Agreement::default()),
            (_, terminus) => {
                Err(Problem::usage(format!("the node is classified by `{terminus}`, which `lookup` does not see"))
                    .next("To apply without it, set node_terminus = \"plain\" under [puppet.settings]."))
            }
        }
    }

    fn saved_answer(&self, name: &str) -> Result<Option<(String, EncResult)>> {
        let Self::Folder(folder) = self else { return Ok(None) };
        let Some((text, path)) = ExternalClassifier::saved_answer(folder, name)? else { return Ok(None) };
        let result = EncResult::parse(&text, path.to_string_lossy().into())?;
        let says_nothing = result.classes.is_empty() && result.parameters.is_empty() && result.environment.is_none();
        Ok((!says_nothing).then_some((text, result)))
    }
}
