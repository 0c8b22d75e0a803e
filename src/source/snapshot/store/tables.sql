-- Format 1. Times are UTC text to the millisecond, so they sort as text. Equal JSON is usually stored once,
-- but equal ids are only a saving: nothing may rely on them.

create table about (taken text not null, source text not null, scope text not null, masked integer not null);

create table nodes (
    id integer primary key,
    certname text not null unique,
    deactivated text,
    expired text,
    latest_report integer
);

create table environments (name text primary key) without rowid;

-- Edges, metrics and package lists.
create table documents (id integer primary key, json text not null);

create table factsets (
    node integer primary key,
    environment text,
    timestamp text not null,
    producer text,
    producer_timestamp text not null,
    hash text
);

create table fact_names (id integer primary key, name text not null unique);

-- A filter tests each distinct value of a top-level fact once, however many nodes have it.
create table fact_values (id integer primary key, name integer not null, json text not null);

create table facts (
    node integer not null,
    name integer not null,
    value integer not null,
    primary key (node, name)
) without rowid;

-- `encoded` is the path as PuppetDB's regular expressions see it.
create table fact_paths (
    path text not null,
    type text not null,
    name text not null,
    depth integer not null,
    encoded text not null,
    primary key (path, type)
) without rowid;

create table package_lists (node integer primary key, document integer not null);

create table catalogs (
    node integer primary key,
    environment text,
    timestamp text not null,
    producer text,
    producer_timestamp text not null,
    hash text,
    version text not null,
    transaction_uuid text,
    catalog_uuid text,
    code_id text,
    job_id text,
    resource_list integer not null,
    edges integer not null
);

create table resource_lists (list integer not null, resource integer not null, primary key (list, resource)) without rowid;

create table resources (
    id integer primary key,
    hash text not null,
    type text not null,
    title text not null,
    exported integer not null,
    file text,
    line integer,
    tags text not null,
    parameters text not null
);

create table reports (
    id integer primary key,
    node integer not null,
    hash text not null,
    transaction_uuid text,
    catalog_uuid text,
    start_time text not null,
    end_time text not null,
    producer_timestamp text not null,
    receive_time text not null,
    environment text,
    status text,
    noop integer,
    noop_pending integer,
    corrective_change integer,
    cached_catalog_status text,
    configuration_version text,
    puppet_version text,
    report_format integer,
    producer text,
    code_id text,
    job_id text,
    type text not null,
    metrics integer
);

create table logs (report integer primary key, json text not null);

create table events (
    report integer not null,
    timestamp text not null,
    status text not null,
    resource_type text not null,
    resource_title text not null,
    property text,
    name text,
    old_value text not null,
    new_value text not null,
    message text,
    file text,
    line integer,
    containment_path text,
    containing_class text,
    corrective_change integer
);

create index events_by_report on events (report);
