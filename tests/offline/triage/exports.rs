//! The fields of every list's export, which scripts depend on, and which the list's command must print too.

use super::console::troubled_console;
use super::list_checks::run;
use crate::support::console::Console;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB};

const EVENT_FIELDS: &str = "certname,status,time,resource,property,old_value,new_value,message,diff,place";

/// A console on the troubled fleet, and a check of the fields that its current page exports.
fn console_and_check() -> (Console, impl FnMut(&mut Console, &str)) {
    let (home, console) = troubled_console();
    let mut exports = 0;
    let has_fields = move |console: &mut Console, fields: &str| {
        exports += 1;
        let csv = console.export(&home, &format!("{exports}.csv"));
        assert_eq!(csv.lines().next(), Some(fields));
    };
    (console, has_fields)
}

#[test]
fn the_triage_lists_keep_their_fields() {
    let (mut console, mut has_fields) = console_and_check();
    has_fields(&mut console, "cause,count,nodes,since,resource,file,line,flags,in_common,resources,cure");
    has_fields(console.send("i").sees("db07.example.test"), "certname,status,reported,flags,resource,message,place");
    has_fields(console.send(ESC).sees("Failures by cause").send(TAB), "status,nodes");
    has_fields(console.palette("drift").sees("link → file"), "count,resource,changes,place,nodes");
    has_fields(console.send("i").sees("CERTNAME").sees("web24"), EVENT_FIELDS);
    has_fields(console.palette("flapping").sees("Exec[churn]"), "count,changes,runs,resource,place,nodes");
    has_fields(console.palette("rollout").sees("25% current"), "certname,standing,value,reported");
    has_fields(console.palette("chart").sees("FROM"), "from,failed,noop,changed,unchanged");
}

#[test]
fn the_node_report_and_fact_lists_keep_their_fields() {
    let (mut console, mut has_fields) = console_and_check();
    console.send("2").sees("CERTNAME");
    has_fields(
        &mut console,
        "certname,status,flags,reported,environment,failed,changed,noop,role,os.name,os.release.full,networking.ip",
    );
    has_fields(
        console.send("3").sees("1–52 of 52"),
        "certname,status,start_time,end_time,failed,changed,noop,cached,configuration_version,environment,\
         puppet_version,hash",
    );
    has_fields(console.send("4").sees("kernel"), "fact,type");
    has_fields(console.send(ENTER).sees("1 value on 1 node"), "value,count,share,nodes");
}

#[test]
fn the_event_lists_keep_their_fields() {
    let (mut console, mut has_fields) = console_and_check();
    has_fields(console.palette("events").sees("SKIPPED  CLASS"), "failed,changed,noop,skipped,class");
    has_fields(console.send("v").sees("SKIPPED  RESOURCE"), "failed,changed,noop,skipped,resource");
    has_fields(console.send("v").sees("SKIPPED  NODE"), "failed,changed,noop,skipped,node");
    has_fields(console.send(ENTER).sees("CERTNAME"), EVENT_FIELDS);
}

#[test]
fn the_catalog_and_package_lists_keep_their_fields() {
    let (mut console, mut has_fields) = console_and_check();
    console.palette("resources").sees("Search resources").send("Package").send(ENTER);
    has_fields(console.sees("Package  code"), "count,type,title");
    has_fields(console.send(ENTER).sees("PARAMETERS"), "certname,parameters,place,exported,tags");
    has_fields(console.palette("packages").sees("PROVIDER"), "package,version,provider,count");
    has_fields(console.palette("roles").sees("role::db"), "class,count,failed,unreported,noop,changed,unchanged");
    has_fields(console.palette("health").sees("READING"), "reading,value");

    console.palette("catalogs").sees("cache02.example.test").send("web00").send(ENTER);
    has_fields(console.sees("PARAMETERS"), "type,title,parameters,place,exported,tags");
    has_fields(console.send("v").sees("RELATIONSHIP"), "source,relationship,target");
    console.send("=").sees("cache02.example.test").send("web33").send(ENTER);
    has_fields(console.sees("1 difference"), "resource,web00.example.test,web33.example.test,absent_from");
}

#[test]
fn each_command_prints_what_its_page_exports() {
    let (home, mut console) = troubled_console();
    let mut exports = 0;
    let mut exports_as = |console: &mut Console, line: &str| {
        for format in ["csv", "json"] {
            exports += 1;
            let exported = console.export(&home, &format!("{exports}.{format}"));
            assert!(exported.lines().count() > 1, "{line}: {exported}");
            assert_eq!(run(&format!("{line} --format {format}")).exits(0).stdout, exported, "{line}");
        }
    };
    exports_as(console.sees("site.rack r7 100%").sees("6h ago"), "failures --in-common");
    exports_as(console.send("3").sees("1–52 of 52"), "reports");
    exports_as(console.send("b").sees("1–24 of 24"), "reports --outcome failed");
    exports_as(console.send("4").sees("kernel"), "facts");
    exports_as(console.send("/mixed").send(ENTER).send(ENTER).sees("3 values on 4 nodes"), "facts mixed");
    exports_as(console.palette("events").sees("SKIPPED  CLASS"), "events");
    exports_as(console.send("v").sees("SKIPPED  RESOURCE"), "events --by resource");
    exports_as(console.send(ENTER).sees("CERTNAME"), "events --resource 'Service[db]'");
    console.palette("resources").sees("Search resources").send(ENTER);
    exports_as(console.sees("RESOURCES  TYPE"), "resources");
    exports_as(console.send(DOWN).send(ENTER).sees("Package  code"), "resources Package");
    exports_as(console.send(ENTER).sees("PARAMETERS"), "resources 'Package[code]' --by-node");
    exports_as(console.palette("packages").sees("PROVIDER"), "packages");
    exports_as(console.palette("drift").sees("link → file"), "drift");
    exports_as(console.send("i").sees("CERTNAME").sees("web24"), "drift 'File[/etc/motd]'");
    exports_as(console.palette("flapping").sees("Exec[churn]"), "flapping");
    exports_as(console.palette("rollout").sees("25% current"), "rollout");
}

#[test]
fn the_nodes_command_keeps_its_own_fields() {
    let first_line = |line: &str| run(line).exits(0).stdout.lines().next().unwrap().to_owned();
    assert_eq!(first_line("nodes --format csv"), "certname,status,flags,environment,reported");
    assert_eq!(
        first_line("nodes --details --columns os.name --format csv"),
        "certname,status,flags,environment,reported,failed,changed,noop,os.name"
    );
    let nodes = run("nodes --details --columns os.name --format json").exits(0).json();
    let fields: Vec<&str> = nodes[0].as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        fields.join(","),
        "certname,facts_environment,report_timestamp,latest_report_status,latest_report_noop,\
         latest_report_noop_pending,latest_report_hash,cached_catalog_status,status,flags,events,facts"
    );
}
