//! Autoscaling groups and other pools, whose members are in no state.

use std::collections::HashMap;

use serde_json::Value;

use super::nodes::Identity;
use super::providers::Cloud;
use crate::model::value_text;
use crate::pql::{Entity, Field, Path, Query, Scope, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;

const AWS_GROUP_TAG: &str = "aws:autoscaling:groupName";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    /// Terraform's own name for it.
    pub address: String,
    pub cloud: Cloud,
    pub names: Vec<String>,
    pub prefixes: Vec<String>,
    pub member_ids: Vec<String>,
}

/// What a node's facts say about its pool.
#[derive(Clone, Debug, Default)]
pub struct PoolFacts {
    pool: Option<String>,
    /// An EC2 instance whose tags are not among its facts, so it may be in any group.
    may_be_in_any_group: bool,
}

pub enum Membership<'a> {
    Member(&'a Pool),
    /// It may be in one, and no fact tells.
    Unknown,
    None,
}

pub async fn facts(source: &dyn Source, scope: &Scope) -> Result<HashMap<String, PoolFacts>> {
    let paths = [
        "ec2_metadata.instance-id",
        "ec2_metadata.tags.instance",
        "ec2_tags",
        "ec2_tag_aws_autoscaling_groupname",
        "gce.instance.attributes.created-by",
        "az_metadata.compute.vmScaleSetName",
    ];
    let columns = paths.map(|path| SelectedColumn::from(Field::fact(Path::keys(path.split('.')))));
    let keys = columns.each_ref().map(SelectedColumn::key);
    let query = scope.narrow(Query::of(Entity::Inventory).select([&["certname".into()], &columns[..]].concat()));
    let mut found = HashMap::new();
    let take = |row: Value| {
        let [id, tags, other_tags, group_tag, created_by, scale_set] = keys.each_ref().map(|key| &row[key]);
        let named = [&tags[AWS_GROUP_TAG], &other_tags[AWS_GROUP_TAG], group_tag, created_by, scale_set];
        let pool = named.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty());
        let pool = pool.and_then(|name| name.rsplit('/').next()).map(String::from);
        let may_be_in_any_group = !id.is_null() && tags.is_null() && other_tags.is_null();
        found.insert(value_text(&row["certname"]).into_owned(), PoolFacts { pool, may_be_in_any_group });
    };
    source.each(&query, take).await?;
    Ok(found)
}

pub fn membership<'a>(pools: &'a [Pool], node: &Identity) -> Membership<'a> {
    let holds = |pool: &&Pool| match &node.pool.pool {
        Some(name) => pool.names.contains(name),
        None => {
            let has_id = node.ids.iter().any(|id| pool.member_ids.iter().any(|member| member.eq_ignore_ascii_case(id)));
            has_id || pool.prefixes.iter().any(|prefix| is_numbered_from(prefix, &node.certname))
        }
    };
    match pools.iter().find(holds) {
        Some(pool) => Membership::Member(pool),
        None if node.pool.pool.is_none() && node.pool.may_be_in_any_group => {
            if pools.iter().any(|pool| pool.cloud == Cloud::Aws) { Membership::Unknown } else { Membership::None }
        }
        None => Membership::None,
    }
}

/// Google adds `-` and four characters, Azure six characters, and DigitalOcean `-` and a UUID. `web-01` is not made so.
fn is_numbered_from(prefix: &str, certname: &str) -> bool {
    let host = certname.split('.').next().unwrap_or_default();
    let Some(suffix) = host.strip_prefix(&prefix.to_lowercase()) else { return false };
    match suffix.strip_prefix('-') {
        Some(random) => random.len() == 4 || random.len() >= 36,
        None => suffix.len() == 6 && suffix.starts_with('0'),
    }
}
