//! The fields of every list's export, which scripts depend on.

use super::console::troubled_console;
use crate::support::console::Console;
use crate::support::terminal::{ENTER, ESC, TAB};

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
    has_fields(&mut console, "cause,count,nodes,since,resource,file,line,flags,in_common");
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
    console.send("2").sees("CERTNAME").send("/errors").send(ENTER).sees("1 of 40 match").sees("errors  ");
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
