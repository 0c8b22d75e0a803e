-- Adds about 500 resources to each catalog, from 90 modules of 3 to 22 resources.
--
-- A node has the modules of its role, and a few of its own. One resource in ten has parameters that name the node.
set work_mem = '256MB';

create temp table declared as
select module, line, 'Module' || module as class, type,
       case type
           when 'Class' then 'Module' || module
           when 'File' then format('/etc/module%s/conf.d/part%s.conf', module, line)
           else format('module%s-%s%s', module, lower(type), line)
       end as title,
       case type
           when 'Class' then jsonb_build_object('manage_service', true, 'port', 9000 + module)
           when 'File' then jsonb_build_object('ensure', 'file', 'owner', 'root', 'group', 'root', 'mode', '0644', 'content',
               (select string_agg(format('option%s = %s', n, md5(module || '/' || line || '/' || n)), E'\n')
                from generate_series(0, module * line % 17) as n))
           when 'Package' then jsonb_build_object('ensure', format('%s.%s-1', module, line))
           when 'Service' then jsonb_build_object('ensure', 'running', 'enable', true)
           when 'Exec' then jsonb_build_object('command', format('/usr/bin/module%s reload', module), 'refreshonly', true)
           when 'Cron' then jsonb_build_object('command', format('/usr/bin/module%s tidy', module), 'hour', line)
           else jsonb_build_object('ensure', 'present')
       end as parameters
from generate_series(1, 90) as module,
     generate_series(0, 2 + module * 7 % 20) as line,
     lateral (select case line when 0 then 'Class' else
         (array['File', 'Package', 'File', 'Service', 'File', 'Exec', 'File', 'Cron', 'User', 'File_line', 'File'])
         [1 + (module + line) % 11] end as type) as kind;

create temp table placed as
select id as certname_id, certname, module, line, class, type, title, own.parameters,
       substr(sha256(convert_to(type || title || own.parameters, 'UTF8')), 1, 20) as resource
from (select certnames.id, certname from certnames join catalogs using (certname)) as nodes, declared,
     lateral (select declared.parameters || case when (module + line) % 10 = 0 and line > 0
         then jsonb_build_object('alias', title || '@' || certname) else '{}' end as parameters) as own
where abs(hashtext(module || substring(certname from '^[a-z]+'))) % 100 < 42 or abs(hashtext(module || certname)) % 100 < 3;

insert into resource_params_cache (resource, parameters) select distinct on (resource) resource, parameters from placed;
insert into resource_params (resource, name, value)
select resource, key, value::text
from (select distinct on (resource) resource, parameters from placed) as unlike, jsonb_each(parameters);

insert into catalog_resources (certname_id, resource, type, title, exported, file, line, tags)
select certname_id, resource, type, title, false,
       format('/etc/puppetlabs/code/modules/module%s/manifests/init.pp', module), 3 + line * 6,
       array[lower(type), 'class', lower(class)]
from placed order by certname_id;

insert into edges (certname, source, target, type)
select class.certname, class.resource, inside.resource, 'contains'
from placed as class join placed as inside using (certname_id, module)
where class.line = 0 and inside.line > 0 order by certname_id;

update catalogs set catalog_version = extract(epoch from producer_timestamp)::bigint;
