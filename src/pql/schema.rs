//! PuppetDB's entities: their fields, the fields' types, and how the entities join.

use Access::{Both, ColumnOnly, FilterOnly};
use FieldType::{Boolean, Children, FactPath, Json, Number, Serialised, Strings, Text, Timestamp, Tree};

use super::Entity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum FieldType {
    Text,
    Number,
    Boolean,
    Timestamp,
    /// A list of strings; `=` and `~` test its members.
    Strings,
    /// A list of keys and indexes.
    #[strum(serialize = "path")]
    FactPath,
    /// A fact's value, of any JSON type.
    Json,
    /// Any JSON value, stored and matched as its JSON text.
    #[strum(serialize = "json")]
    Serialised,
    /// A map that dotted paths go into.
    Tree,
    /// `{href, data}`
    Children,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Both,
    FilterOnly,
    ColumnOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldInfo {
    pub name: &'static str,
    pub kind: FieldType,
    pub access: Access,
}

impl FieldInfo {
    pub fn filters(&self) -> bool {
        self.access != ColumnOnly
    }

    pub fn projects(&self) -> bool {
        self.access != FilterOnly
    }
}

/// An implicit subquery keeps the rows whose `local` fields equal the `foreign` fields of a row that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Join {
    pub local: &'static [&'static str],
    pub foreign: &'static [&'static str],
}

macro_rules! fields {
    ($($kind:ident $access:ident: $($name:literal)+;)+) => {
        &[$($(FieldInfo { name: $name, kind: $kind, access: $access }),+),+]
    };
}

impl Entity {
    pub fn fields(self) -> &'static [FieldInfo] {
        match self {
            Self::Nodes => fields! {
                Text Both: "certname" "facts_environment" "catalog_environment" "report_environment"
                    "latest_report_status" "latest_report_hash" "latest_report_job_id" "cached_catalog_status";
                Boolean Both: "latest_report_noop" "latest_report_noop_pending" "latest_report_corrective_change";
                Timestamp Both: "report_timestamp" "facts_timestamp" "catalog_timestamp" "deactivated" "expired";
                Text FilterOnly: "node_state";
            },
            Self::Inventory => fields! {
                Text Both: "certname" "environment";
                Tree Both: "facts" "trusted";
                Timestamp Both: "timestamp";
                Text FilterOnly: "node_state";
            },
            Self::Facts => fields! {
                Text Both: "certname" "environment" "name";
                Json Both: "value";
                Text FilterOnly: "node_state";
            },
            Self::FactContents => fields! {
                Text Both: "certname" "environment" "name";
                FactPath Both: "path";
                Json Both: "value";
                Text FilterOnly: "node_state";
            },
            Self::FactPaths => fields! {
                Text Both: "name" "type";
                FactPath Both: "path";
                Number FilterOnly: "depth";
            },
            Self::Factsets => fields! {
                Text Both: "certname" "environment" "producer" "hash";
                Timestamp Both: "timestamp" "producer_timestamp";
                Children ColumnOnly: "facts";
                Text FilterOnly: "node_state";
            },
            Self::Reports => fields! {
                Text Both: "certname" "hash" "environment" "status" "type" "cached_catalog_status" "puppet_version"
                    "configuration_version" "producer" "transaction_uuid" "catalog_uuid" "code_id" "job_id";
                Boolean Both: "noop" "noop_pending" "corrective_change";
                Timestamp Both: "start_time" "end_time" "receive_time" "producer_timestamp";
                Number Both: "report_format";
                Children ColumnOnly: "logs" "metrics" "resource_events";
                Boolean FilterOnly: "latest_report?";
                Text FilterOnly: "node_state";
            },
            Self::Events => fields! {
                Text Both: "certname" "report" "environment" "status" "resource_type" "resource_title" "property"
                    "name" "message" "file" "containing_class" "configuration_version";
                Serialised Both: "old_value" "new_value";
                Number Both: "line";
                Strings Both: "containment_path";
                Boolean Both: "corrective_change";
                Timestamp Both: "timestamp" "run_start_time" "run_end_time" "report_receive_time";
                Boolean FilterOnly: "latest_report?";
                Text FilterOnly: "node_state";
            },
            Self::Resources => fields! {
                Text Both: "certname" "environment" "type" "title" "resource" "file";
                Tree Both: "parameters";
                Strings Both: "tags";
                Boolean Both: "exported";
                Number Both: "line";
                Strings FilterOnly: "tag";
                Text FilterOnly: "node_state";
            },
            Self::Catalogs => fields! {
                Text Both: "certname" "environment" "version" "hash" "producer" "transaction_uuid" "catalog_uuid"
                    "code_id" "job_id";
                Timestamp Both: "producer_timestamp";
                Children ColumnOnly: "resources" "edges";
                Text FilterOnly: "node_state";
            },
            Self::Edges => fields! {
                Text Both: "certname" "relationship" "source_type" "source_title" "target_type" "target_title";
                Text FilterOnly: "node_state";
            },
            Self::Environments => fields! { Text Both: "name"; },
            Self::Packages => fields! { Text Both: "package_name" "version" "provider"; },
            Self::PackageInventory => fields! {
                Text Both: "certname" "package_name" "version" "provider";
                Text FilterOnly: "node_state";
            },
        }
    }

    pub fn field(self, name: &str) -> Option<&'static FieldInfo> {
        self.fields().iter().find(|field| field.name == name)
    }

    pub fn has_certname(self) -> bool {
        self.field("certname").is_some()
    }

    /// How `self { other { … } }` joins, if PuppetDB allows it.
    pub fn join(self, other: Self) -> Option<Join> {
        let on = |local, foreign| Some(Join { local, foreign });
        let has_environment = |entity: Self| entity.field("environment").is_some();
        match (self, other) {
            (Self::Reports, Self::Events) => on(&["hash"], &["report"]),
            (Self::Events, Self::Reports) => on(&["report"], &["hash"]),
            (Self::Facts, Self::FactContents) | (Self::FactContents, Self::Facts) => {
                on(&["certname", "name"], &["certname", "name"])
            }
            (Self::FactPaths, Self::Facts) => on(&["name"], &["name"]),
            (Self::FactPaths, Self::FactContents) => on(&["path"], &["path"]),
            (Self::Environments, _) if has_environment(other) => on(&["name"], &["environment"]),
            (_, Self::Environments) if has_environment(self) && self != Self::Inventory => {
                on(&["environment"], &["name"])
            }
            (Self::Resources, Self::Catalogs | Self::Nodes) => on(&["certname"], &["certname"]),
            (Self::Resources, _) | (_, Self::PackageInventory) => None,
            _ if self.has_certname() && other.has_certname() => on(&["certname"], &["certname"]),
            _ => None,
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Nodes => "nodes and their latest run",
            Self::Inventory => "nodes with their facts",
            Self::Facts => "top-level facts",
            Self::FactContents => "every leaf of every fact",
            Self::FactPaths => "the known fact paths",
            Self::Factsets => "each node's facts as one row",
            Self::Reports => "Puppet runs",
            Self::Events => "what runs changed or failed on",
            Self::Resources => "resources in catalogs",
            Self::Catalogs => "each node's latest catalog",
            Self::Edges => "relations between resources",
            Self::Environments => "environment names",
            Self::Packages => "known package versions",
            Self::PackageInventory => "packages on each node",
        }
    }
}
