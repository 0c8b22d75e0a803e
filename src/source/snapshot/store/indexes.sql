-- Made once the rows are in, which is several times quicker than keeping them up to date.

create index fact_values_by_name on fact_values (name);
create index facts_by_value on facts (value);
create index resources_by_title on resources (type, title);
create index resource_lists_by_resource on resource_lists (resource);
create index catalogs_by_resource_list on catalogs (resource_list);
create index reports_by_node on reports (node);
create index reports_by_hash on reports (hash);

pragma analysis_limit = 2000;
analyze;
