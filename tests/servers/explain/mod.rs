//! Hiera against Puppet's own, and classification and Terraform against PuppetDB.

mod declarations;
mod fleet;
mod generated;
mod oracle;
#[path = "../../offline/explain/site.rs"]
mod site;
