//! Each PQL entity as SQL over the store's tables. Wherever there is a node, it is `n`.

use super::{Answer, refuse};
use crate::pql::{Entity, Field};

/// How a field is stored, which decides how it is compared and printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnKind {
    Text,
    Time,
    Number,
    Flag,
    /// Any JSON value, with the meaning of PostgreSQL's `jsonb`.
    Json,
    /// JSON that PuppetDB keeps and compares as text.
    JsonText,
    /// A JSON array of strings.
    Strings,
    /// A JSON array of keys and indexes.
    Path,
    /// A JSON object that dotted paths lead into.
    Tree,
    /// `{href, data}`, which can only be projected.
    Child,
}

use ColumnKind::*;

pub(super) type ColumnDefinition = (&'static str, ColumnKind, &'static str);

pub(super) struct EntityView {
    pub tables: &'static str,
    /// What a query with no projection gives.
    pub fields: &'static [ColumnDefinition],
}

/// Stands for the SQL that gives a fact's leaves, as `[path, value]` pairs.
pub(super) const LEAVES: &str = "LEAVES";

const CERTNAME: ColumnDefinition = ("certname", Text, "n.certname");

pub(super) fn view(entity: Entity) -> EntityView {
    let (tables, fields) = match entity {
        Entity::Nodes => (
            "nodes n left join factsets f on f.node = n.id left join catalogs c on c.node = n.id
             left join reports r on r.id = n.latest_report",
            NODES,
        ),
        Entity::Inventory => ("nodes n join factsets f on f.node = n.id", INVENTORY),
        Entity::Factsets => ("nodes n join factsets f on f.node = n.id", FACTSETS),
        Entity::Facts => (
            "nodes n join factsets f on f.node = n.id join facts x on x.node = n.id
             join fact_names k on k.id = x.name join fact_values v on v.id = x.value and v.name = k.id",
            FACTS,
        ),
        Entity::FactContents => (
            "nodes n join factsets f on f.node = n.id join facts x on x.node = n.id
             join fact_names k on k.id = x.name join fact_values v on v.id = x.value and v.name = k.id
             cross join json_each(LEAVES) leaf",
            FACT_CONTENTS,
        ),
        Entity::FactPaths => ("(select * from fact_paths where type != 'json') p", FACT_PATHS),
        Entity::Reports => ("nodes n join reports r on r.node = n.id", REPORTS),
        Entity::Events => ("nodes n join reports r on r.node = n.id join events e on e.report = r.id", EVENTS),
        Entity::Resources => (
            "nodes n join catalogs c on c.node = n.id join resource_lists l on l.list = c.resource_list
             join resources s on s.id = l.resource",
            RESOURCES,
        ),
        Entity::Catalogs => ("nodes n join catalogs c on c.node = n.id", CATALOGS),
        Entity::Edges => (
            "nodes n join catalogs c on c.node = n.id join documents d on d.id = c.edges
             cross join json_each(d.json) edge",
            EDGES,
        ),
        Entity::Environments => ("environments m", &[("name", Text, "m.name")] as &[_]),
        Entity::Packages => (
            "(select distinct value from documents d cross join json_each(d.json)
              where d.id in (select document from package_lists)) package",
            &PACKAGE_INVENTORY[1..],
        ),
        Entity::PackageInventory => (
            "nodes n join package_lists l on l.node = n.id join documents d on d.id = l.document
             cross join json_each(d.json) package",
            PACKAGE_INVENTORY,
        ),
    };
    EntityView { tables, fields }
}

/// The kind and SQL of a field, whatever path follows it.
pub(super) fn field(entity: Entity, field: &Field) -> Answer<(ColumnKind, &'static str)> {
    match (entity, field.name.as_str()) {
        (Entity::FactPaths, "depth") => Ok((Number, "p.depth")),
        (Entity::Resources, "tag") => Ok((Strings, "s.tags")),
        (_, name) => match view(entity).fields.iter().find(|definition| definition.0 == name) {
            Some(&(_, kind, sql)) => Ok((kind, sql)),
            None => refuse(format!("this use of {name} in {entity}")),
        },
    }
}

const NODES: &[ColumnDefinition] = &[
    CERTNAME,
    ("deactivated", Time, "n.deactivated"),
    ("expired", Time, "n.expired"),
    ("facts_environment", Text, "f.environment"),
    ("facts_timestamp", Time, "f.timestamp"),
    ("catalog_environment", Text, "c.environment"),
    ("catalog_timestamp", Time, "c.timestamp"),
    ("report_environment", Text, "r.environment"),
    ("report_timestamp", Time, "r.end_time"),
    ("latest_report_hash", Text, "r.hash"),
    ("latest_report_status", Text, "r.status"),
    ("latest_report_noop", Flag, "r.noop"),
    ("latest_report_noop_pending", Flag, "r.noop_pending"),
    ("latest_report_corrective_change", Flag, "r.corrective_change"),
    ("latest_report_job_id", Text, "r.job_id"),
    ("cached_catalog_status", Text, "r.cached_catalog_status"),
];

const INVENTORY: &[ColumnDefinition] = &[
    CERTNAME,
    ("timestamp", Time, "f.timestamp"),
    ("environment", Text, "f.environment"),
    (
        "facts",
        Tree,
        "(select concat('{', group_concat(json_quote(k.name) || ':' || v.json), '}')
          from facts x cross join fact_names k on k.id = x.name cross join fact_values v on v.id = x.value
          where x.node = n.id)",
    ),
    (
        "trusted",
        Tree,
        "(select v.json from facts x join fact_values v on v.id = x.value
          where x.node = n.id and x.name = (select id from fact_names where name = 'trusted'))",
    ),
];

const FACTSETS: &[ColumnDefinition] = &[
    CERTNAME,
    ("environment", Text, "f.environment"),
    ("timestamp", Time, "f.timestamp"),
    ("producer", Text, "f.producer"),
    ("producer_timestamp", Time, "f.producer_timestamp"),
    ("hash", Text, "f.hash"),
    (
        "facts",
        Child,
        r#"(select concat('{"data":',
                coalesce('[' || group_concat('{"name":' || json_quote(k.name) || ',"value":' || v.json || '}') || ']', 'null'),
                ',"href":', json_quote('/pdb/query/v4/factsets/' || n.certname || '/facts'), '}')
            from facts x cross join fact_names k on k.id = x.name cross join fact_values v on v.id = x.value
            where x.node = n.id)"#,
    ),
];

const FACTS: &[ColumnDefinition] =
    &[CERTNAME, ("environment", Text, "f.environment"), ("name", Text, "k.name"), ("value", Json, "v.json")];

const FACT_CONTENTS: &[ColumnDefinition] = &[
    CERTNAME,
    ("environment", Text, "f.environment"),
    ("name", Text, "k.name"),
    ("path", Path, "(leaf.value -> 0)"),
    ("value", Json, "(leaf.value -> 1)"),
];

const FACT_PATHS: &[ColumnDefinition] = &[("name", Text, "p.name"), ("path", Path, "p.path"), ("type", Text, "p.type")];

const REPORTS: &[ColumnDefinition] = &[
    CERTNAME,
    ("hash", Text, "r.hash"),
    ("environment", Text, "r.environment"),
    ("status", Text, "r.status"),
    ("noop", Flag, "r.noop"),
    ("noop_pending", Flag, "r.noop_pending"),
    ("corrective_change", Flag, "r.corrective_change"),
    ("cached_catalog_status", Text, "r.cached_catalog_status"),
    ("start_time", Time, "r.start_time"),
    ("end_time", Time, "r.end_time"),
    ("receive_time", Time, "r.receive_time"),
    ("producer_timestamp", Time, "r.producer_timestamp"),
    ("producer", Text, "r.producer"),
    ("puppet_version", Text, "r.puppet_version"),
    ("report_format", Number, "r.report_format"),
    ("configuration_version", Text, "r.configuration_version"),
    ("transaction_uuid", Text, "r.transaction_uuid"),
    ("catalog_uuid", Text, "r.catalog_uuid"),
    ("code_id", Text, "r.code_id"),
    ("job_id", Text, "r.job_id"),
    ("type", Text, "r.type"),
    (
        "logs",
        Child,
        r#"concat('{"data":', coalesce((select json from logs where report = r.id), 'null'),
            ',"href":', json_quote('/pdb/query/v4/reports/' || r.hash || '/logs'), '}')"#,
    ),
    (
        "metrics",
        Child,
        r#"concat('{"data":', coalesce((select json from documents where id = r.metrics), 'null'),
            ',"href":', json_quote('/pdb/query/v4/reports/' || r.hash || '/metrics'), '}')"#,
    ),
    (
        "resource_events",
        Child,
        "(select json_object('data', json(nullif(json_group_array(json_object(
                'timestamp', rtrim(rtrim(e.timestamp, '0Z'), '.') || '+00:00',
                'status', e.status, 'resource_type', e.resource_type,
                'resource_title', e.resource_title, 'property', e.property, 'name', e.name,
                'corrective_change', json(case e.corrective_change when 1 then 'true' when 0 then 'false' end),
                'new_value', json(e.new_value), 'old_value', json(e.old_value), 'message', e.message,
                'file', e.file, 'line', e.line, 'containment_path', json(e.containment_path),
                'containing_class', e.containing_class)), '[]')),
            'href', '/pdb/query/v4/reports/' || r.hash || '/events')
          from events e where e.report = r.id)",
    ),
];

const EVENTS: &[ColumnDefinition] = &[
    CERTNAME,
    ("report", Text, "r.hash"),
    ("environment", Text, "r.environment"),
    ("configuration_version", Text, "r.configuration_version"),
    ("run_start_time", Time, "r.start_time"),
    ("run_end_time", Time, "r.end_time"),
    ("report_receive_time", Time, "r.receive_time"),
    ("status", Text, "e.status"),
    ("timestamp", Time, "e.timestamp"),
    ("resource_type", Text, "e.resource_type"),
    ("resource_title", Text, "e.resource_title"),
    ("property", Text, "e.property"),
    ("name", Text, "e.name"),
    ("old_value", JsonText, "e.old_value"),
    ("new_value", JsonText, "e.new_value"),
    ("message", Text, "e.message"),
    ("file", Text, "e.file"),
    ("line", Number, "e.line"),
    ("containment_path", Strings, "e.containment_path"),
    ("containing_class", Text, "e.containing_class"),
    ("corrective_change", Flag, "e.corrective_change"),
];

const RESOURCES: &[ColumnDefinition] = &[
    CERTNAME,
    ("environment", Text, "c.environment"),
    ("resource", Text, "s.hash"),
    ("type", Text, "s.type"),
    ("title", Text, "s.title"),
    ("exported", Flag, "s.exported"),
    ("tags", Strings, "s.tags"),
    ("file", Text, "s.file"),
    ("line", Number, "s.line"),
    ("parameters", Tree, "s.parameters"),
];

const CATALOGS: &[ColumnDefinition] = &[
    CERTNAME,
    ("environment", Text, "c.environment"),
    ("version", Text, "c.version"),
    ("hash", Text, "c.hash"),
    ("transaction_uuid", Text, "c.transaction_uuid"),
    ("catalog_uuid", Text, "c.catalog_uuid"),
    ("code_id", Text, "c.code_id"),
    ("job_id", Text, "c.job_id"),
    ("producer", Text, "c.producer"),
    ("producer_timestamp", Time, "c.producer_timestamp"),
    (
        "resources",
        Child,
        "(select json_object('data', json(nullif(json_group_array(json_object(
                'resource', s.hash, 'type', s.type, 'title', s.title, 'tags', json(s.tags),
                'exported', json(iif(s.exported, 'true', 'false')), 'file', s.file, 'line', s.line,
                'parameters', json(s.parameters))), '[]')),
            'href', '/pdb/query/v4/catalogs/' || n.certname || '/resources')
          from resource_lists l join resources s on s.id = l.resource where l.list = c.resource_list)",
    ),
    (
        "edges",
        Child,
        r#"concat('{"data":', coalesce((select nullif(json, '[]') from documents where id = c.edges), 'null'),
            ',"href":', json_quote('/pdb/query/v4/catalogs/' || n.certname || '/edges'), '}')"#,
    ),
];

const EDGES: &[ColumnDefinition] = &[
    CERTNAME,
    ("relationship", Text, "(edge.value ->> 'relationship')"),
    ("source_type", Text, "(edge.value ->> 'source_type')"),
    ("source_title", Text, "(edge.value ->> 'source_title')"),
    ("target_type", Text, "(edge.value ->> 'target_type')"),
    ("target_title", Text, "(edge.value ->> 'target_title')"),
];

const PACKAGE_INVENTORY: &[ColumnDefinition] = &[
    CERTNAME,
    ("package_name", Text, "(package.value ->> 0)"),
    ("version", Text, "(package.value ->> 1)"),
    ("provider", Text, "(package.value ->> 2)"),
];
