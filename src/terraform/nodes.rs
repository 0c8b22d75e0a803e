//! The facts that tell which machine a node is.

use std::collections::HashSet;
use std::net::IpAddr;

use serde_json::Value;

use super::pools::PoolFacts;
use crate::model::{Node, value_text};
use crate::pql::{Entity, Field, Path, Query, Scope, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;
use crate::source::mask::MASK;

/// OpenStack, Exoscale and most hypervisors give a machine its instance id as its firmware UUID.
const ID_FACTS: [&str; 6] = [
    "ec2_metadata.instance-id",
    "gce.instance.id",
    "az_metadata.compute.vmId",
    "dmi.product.uuid",
    "uuid",
    "instance_id",
];
const NAME_FACTS: [&str; 4] = ["networking.fqdn", "networking.hostname", "fqdn", "hostname"];
/// Only primary addresses: those of bridges and tunnels repeat from machine to machine.
const ADDRESS_FACTS: [&str; 5] =
    ["networking.ip", "networking.ip6", "ipaddress", "ec2_metadata.local-ipv4", "ec2_metadata.public-ipv4"];

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub certname: String,
    pub is_in_scope: bool,
    pub ids: Vec<String>,
    /// Apart from the certname.
    pub names: Vec<String>,
    pub addresses: Vec<IpAddr>,
    pub pool: PoolFacts,
}

pub async fn identities(source: &dyn Source, scope: &Scope, more_id_facts: &[Path]) -> Result<Vec<Identity>> {
    let column = |path: Path| SelectedColumn::from(Field::fact(path));
    let columns = |facts: &[&str]| facts.iter().map(|fact| column(Path::keys(fact.split('.')))).collect::<Vec<_>>();
    let mut ids = columns(&ID_FACTS);
    for more in more_id_facts.iter().cloned().map(column) {
        if ids.iter().all(|known| known.key() != more.key()) {
            ids.push(more);
        }
    }
    let groups = [ids, columns(&NAME_FACTS), columns(&ADDRESS_FACTS)];
    let keys = groups.each_ref().map(|group| group.iter().map(SelectedColumn::key).collect::<Vec<_>>());
    let query = Query::of(Entity::Inventory).select([vec!["certname".into()], groups.concat()].concat());

    let in_scope: Vec<Node> = source.rows(&scope.certnames()).await?;
    let in_scope: HashSet<String> = in_scope.into_iter().map(|node| node.certname).collect();
    let mut nodes = Vec::new();
    let take = |row: Value| {
        let [ids, names, addresses] = keys.each_ref().map(|keys| {
            let texts = keys.iter().map(|key| value_text(&row[key]).into_owned());
            texts.filter(|text| !text.is_empty() && text != MASK).collect::<Vec<_>>()
        });
        let certname = value_text(&row["certname"]).into_owned();
        let addresses = addresses.iter().filter_map(|text| address(text)).collect();
        let is_in_scope = in_scope.contains(&certname);
        nodes.push(Identity { is_in_scope, certname, ids, names, addresses, pool: PoolFacts::default() });
    };
    source.each(&query, take).await?;
    Ok(nodes)
}

/// OpenStack writes IPv6 addresses in brackets, and some providers add a prefix length.
pub fn address(text: &str) -> Option<IpAddr> {
    text.split('/').next()?.trim_matches(['[', ']']).parse().ok().filter(|address: &IpAddr| !address.is_unspecified())
}
