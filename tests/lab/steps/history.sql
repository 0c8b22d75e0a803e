-- Gives each node a report every half hour for :days days, each a copy of the next one that PuppetDB stored.
--
-- They are numbered in order of time, as a site's are. That matters: where the latest reports have the lowest
-- numbers, PostgreSQL joins them to their nodes in another way.
set timezone = 'UTC';
set work_mem = '256MB';

create temp table stored as select * from reports;
create temp table stored_events as select * from resource_events;
create index on stored (id);
create index on stored_events (report_id);

create temp table runs as
with stretches as (
    select id, certname, end_time,
           lag(end_time, 1, '-infinity') over (partition by certname order by end_time) as previous,
           max(end_time) over (partition by certname) as latest
    from stored
)
select row_number() over (order by ended, certname) as id, stretches.id as original, certname, ended,
       ended - end_time as shift, to_char(ended, 'YYYYMMDD') as day
from stretches,
     generate_series(end_time, greatest(previous + interval '1 s', now() - :days * interval '1 day'), interval '-30 min') as ended
union all
-- A node that fell silent before the history begins keeps its latest report.
select -id, id, certname, end_time, interval '0 s', to_char(end_time, 'YYYYMMDD')
from stretches where end_time = latest and latest < now() - :days * interval '1 day';
create index on runs (day);
analyze stored, stored_events, runs;

truncate reports, resource_events;

-- Puppet's default for a code version is the time of the compile.
select format($$
    insert into reports_%1$sz (id, hash, transaction_uuid, catalog_uuid, configuration_version, start_time, end_time,
        producer_timestamp, receive_time, certname, puppet_version, report_format, noop, noop_pending, environment_id,
        status_id, producer_id, cached_catalog_status, metrics, logs)
    select runs.id, substr(sha256(int8send(runs.id)), 1, 20), gen_random_uuid(), gen_random_uuid(),
        extract(epoch from start_time + shift)::bigint, start_time + shift, ended, ended, ended, runs.certname,
        puppet_version, report_format, noop, noop_pending, environment_id, status_id, producer_id, cached_catalog_status,
        metrics, logs
    from runs join stored on stored.id = original where day = %1$L order by runs.id
$$, day) from runs group by day order by day \gexec

select format($$
    insert into resource_events_%1$sz (event_hash, report_id, "timestamp", certname_id, status, resource_type,
        resource_title, property, new_value, old_value, message, file, line, name, containment_path, containing_class)
    select substr(sha256(event_hash || int8send(runs.id)), 1, 20), runs.id, ended, certname_id, status, resource_type,
        resource_title, property, new_value, old_value, message, file, line, name, containment_path, containing_class
    from runs join stored_events on report_id = original where day = %1$L order by runs.id
$$, day) from runs join stored_events on report_id = original group by day order by day \gexec

update certnames set latest_report_id = latest.id
from (select distinct on (certname) certname, id from runs order by certname, ended desc) as latest
where latest.certname = certnames.certname;
select setval('reports_id_seq', max(id)) from runs;
