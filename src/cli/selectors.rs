//! The flags that pick nodes.

use crate::model::Status;
use crate::pql::{Below, Selectors};

/// The ids keep these apart from subcommands' own arguments of the same names.
#[derive(clap::Args)]
#[group(skip)]
pub struct SelectorFlags {
    /// Nodes that a PQL filter or query picks
    #[arg(id = "selector_query", short = 'q', long = "query", value_name = "PQL")]
    query: Option<String>,
    /// Nodes with this role, or one of several: web,db
    #[arg(id = "selector_role", short = 'r', long = "role", value_name = "ROLE")]
    role: Option<String>,
    /// Nodes in this environment, or one of several
    #[arg(id = "selector_env", short = 'e', long = "env", value_name = "ENV")]
    env: Option<String>,
    /// Nodes with this status, or one of several
    #[arg(id = "selector_status", long = "status", value_name = "STATUS", ignore_case = true)]
    #[arg(value_parser = super::choices::one_of::<Status>(), value_delimiter = ',', action = clap::ArgAction::Set)]
    status: Vec<Status>,
    /// Nodes whose fact has this value; may be repeated
    #[arg(id = "selector_fact", long = "fact", value_name = "PATH=VALUE")]
    facts: Vec<String>,
    /// Nodes whose catalog has this class
    #[arg(id = "selector_class", long = "class", value_name = "CLASS")]
    class: Option<String>,
    /// Nodes whose fact, or package:NAME, is below this version; may be repeated
    #[arg(id = "selector_below", long = "below", value_name = "PATH=VERSION", value_parser = below)]
    below: Vec<Below>,
    /// Nodes in a saved scope
    #[arg(id = "selector_scope", long = "scope", value_name = "NAME")]
    saved: Option<String>,
}

impl From<SelectorFlags> for Selectors {
    fn from(SelectorFlags { query, role, env, status, facts, class, below, saved }: SelectorFlags) -> Self {
        Self { query, role, env, status, facts, class, below, saved }
    }
}

fn below(text: &str) -> Result<Below, String> {
    Below::parse(text).map_err(|problem| problem.to_string())
}
