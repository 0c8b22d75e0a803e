use proptest::prelude::*;

use super::{read_text, split_words};

const HOSTS: [&str; 2] = ["web1.example.com", "db1.example.com"];

/// `<W>` and `<D>` stand for the two hosts.
fn read(text: &str) -> Result<Vec<String>, String> {
    read_text(&text.replace("<W>", HOSTS[0]).replace("<D>", HOSTS[1])).map_err(|problem| problem.cause)
}

#[test]
fn words_split_outside_braces_and_comments() {
    assert_eq!(split_words("a, web{1,2}*\tb,,\n# c\n\"d\" # e\rf"), ["a", "web{1,2}*", "b", "d", "f"]);
    assert_eq!(split_words("db[03,08].test,[::1]:22,a"), ["db[03,08].test", "[::1]:22", "a"]);
}

#[test]
fn a_table_gives_its_host_column() {
    for text in [
        "hostname,role,environment\n<W>,web,production\n<D>,db,production",
        "Role;Host Name\r\"web; edge\";<W>\r;\rdb;<D>\r",
        "sep=:\nrole:FQDN\nweb:<W>\ndb:<D>",
        "role\tnode\tnotes\nweb\t<W>\t\ndb\t<D>\ttwo words",
        "| role | **Host** |\n|:--|--|\n| web | `<W>` |\n| db | <D> |",
        "+--+\n│ certname │ role │\n├──┼──┤\n│ <W> │ web │\n│ <D> │ db │\n(2 rows)",
        "ROLE  NOTE  CERTNAME          ENV\n      a  b  <W>  production\n山田        <D>",
        "hostname  role\n<W>  web\n<D>   db",
        "host role\n<W> web\n<D> db",
        "hostname\n<W> # the old one\n\n<D>\n<W>",
        "Servers\n<W>\n<D>",
        "```csv\nrole,host\nweb,<W>\ndb,<D>\n```",
        "Patch list, March 2026\nHost list\n\nhostname,role\n<W>,web\n# <W>,gone\n<D>,db",
        "Servers,,\n,,\nhostname,role,\n<W>,web\n<D>,db,,",
        "# hostname,role\n<W>,web\n<D>,db",
        "#,host,role\n1,<W>,web\n2,<D>,db",
        "hostname,role\n<W>,web\nhostname,role\n<D>,db",
        "notes,hostname\n\"one\ntwo, three\",<W>\n,<D>",
        "hostname,role,env\n<W>\n<D>,db,production,extra",
        "hostname,fqdn,ip\nweb1,<W>,10.0.0.1\ndb1,<D>,10.0.0.2",
        "name,host\nShop front,<W>\nOrders,<D>",
        "name,host,port,groups\n<W>,10.0.0.1,22,\"web,all\"\n<D>,10.0.0.2,,all",
        "facts.os.name,facts.networking.fqdn\nDebian,<W>\nDebian,<D>",
        r#"["<W>", "<D>"]"#,
        r#"[{"role": "web", "certname": "<W>"}, {"certname": "<D>"}]"#,
        r#"{"items": [{"target": "<W>", "status": "success"}, {"target": "<D>"}], "target_count": 2}"#,
        "{\"host\": \"<W>\"}\n{\"host\": \"<D>\"}",
    ] {
        assert_eq!(read(text), Ok(HOSTS.map(String::from).into()), "{text}");
    }
    assert_eq!(read("host,role\nalpha,web\nbeta,server").unwrap(), ["alpha", "beta"]);
}

#[test]
fn a_header_alone_gives_no_host() {
    for text in ["hostname", "hostname,role\n", "NAME  HOST  PORT  USER", "host,role", "target,user,password", "[]", ""]
    {
        assert_eq!(read(text), Ok(Vec::new()), "{text}");
    }
    // Empty listings of pupdeck's own, which have no column of hosts.
    for text in ["failed,changed,noop,skipped,class", "package,version,provider,count", "resources,type", "fact,type"] {
        assert_eq!(read(text).unwrap_or_default(), [""; 0], "{text}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause() {
    for (text, cause) in [
        ("role,environment\nweb,production", "no column of it is sure to hold one host a row: role, environment"),
        ("NAME\nproduction\nstaging2", "no column of it is sure"),
        ("FACTS.ROLE\nweb", "no column of it is sure"),
        ("id,nodes\n1,<W>", "no column of it is sure"),
        ("alpha,server\nbeta,client", "no column of it is sure"),
        ("Name,Host\n<W>,esx1", "the columns `Name` and `Host` name different hosts"),
        ("servers\n<W>", "line 1: `servers` could be a table's header or a target"),
        ("environment\nproduction", "`environment` could be a table's header"),
        ("Rechner\n<W>\n<D>", "line 1 could be a heading or a target"),
        ("Rechner,Rolle\n<W>,web", "looks like a table"),
        ("instance,tier,stage\nlb,web,production", "looks like a table"),
        ("box tier\nlb1 web1\ndb1 db2", "looks like a table"),
        ("<W>,web\n<D>,db", "looks like a table"),
        ("alpha,web\nbeta,web", "looks like a table"),
        ("10.0.0.1 <W>\n10.0.0.2 <D>", "looks like a table"),
        ("<W>;web", "line 1: this is a table"),
        ("<D>,db\nhostname,role\n<W>,web", "line 1 may hold targets, but is above the header on line 2"),
        ("<D>\nhostname\n<W>", "line 1 may hold targets"),
        ("hostname,role,env\n\n<W>,web,production\nweb,production", "line 4: it has 2 cells, and the header has 3"),
        ("role,hostname\nweb,db,<W>", "line 2: it has 3 cells"),
        ("hostname,role\n,web", "line 2: there is nothing under `hostname`"),
        ("HOSTNAME  ROLE\n          web", "line 2: there is nothing under `HOSTNAME`"),
        ("HOSTNAME    ROLE\nweb1.exam…  web", "line 2: `web1.exam…` has been cut short"),
        ("hostname,cores\n<W>,4\nTotal,4", "line 3: `Total`, under `hostname`, is not one host"),
        ("hostname,role\nweb*,web", "`web*`, under `hostname`, is not one host"),
        ("hostname,notes\n<W>,\"open\n<D>,", "a quote in the table is never closed"),
        ("ticket,hostname\n#12,<W>", "line 2 could be a row or a comment"),
        ("// saved\n[{\"certname\": \"<W>\"}]", "line 2: this looks like JSON"),
        ("<W>  ok: exit 0", "`ok:` is not a host"),
        ("[\n{\"certname\": \"<W>\"},", "bad JSON"),
        (r#"[{"certname": "<W>"}, {"certname": null}]"#, "row 2: there is nothing under `certname`"),
    ] {
        let outcome = read(text);
        assert!(outcome.as_ref().is_err_and(|said| said.contains(cause)), "{text}\n{outcome:?}");
    }
}

#[test]
fn a_plain_list_gives_every_word() {
    for text in [
        "<W>\n<D>\n",
        "web\ndb\nserver\nnodes",
        "servers",
        "web,server",
        "<W>,web,db",
        "web1,web2,\nweb3,db",
        "web1 web2 server\ndb1",
        "# host, one per line\nweb1,web2",
        "# hostnames\n<W> # role: web\nproduction",
        "metrics\nlogs",
        "Zeus\nHera",
        "[::1]:22\nssh://al@web1:2222\nweb[01-03]",
        "{web,db}*",
    ] {
        let words = split_words(&text.replace("<W>", HOSTS[0]).replace("<D>", HOSTS[1]));
        assert_eq!(read(text), Ok(words), "{text}");
    }
}

/// A table's text in one of the usual layouts.
fn laid_out(rows: &[Vec<String>], layout: &str) -> String {
    let line = |row: &Vec<String>| match layout {
        "markdown" => format!("| {} |", row.join(" | ")),
        "aligned" => row.iter().map(|cell| format!("{cell:30}")).collect(),
        mark => row.join(mark),
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

proptest! {
    #![proptest_config(crate::seeded::cases(300))]

    #[test]
    fn any_table_gives_its_hosts_and_no_other_cell(
        hosts in prop::collection::btree_set("[a-z]{1,6}[0-9]{1,2}(\\.example\\.com)?", 1..5),
        others in prop::collection::vec(prop::sample::select(&["web", "production", "server", "", "rack 4"][..]), 10),
        heading in prop::sample::select(&["hostname", "Host", "CERTNAME", "fqdn", "node", "Name"][..]),
        layout in prop::sample::select(&[",", ", ", ";", "\t", "markdown", "aligned"][..]),
        title in prop::sample::select(&["", "Patch list\n\n", "# made by hand\n"][..]),
        column in 0..3_usize,
    ) {
        let with = |host: &str, others: &[&str]| {
            let mut row: Vec<String> = others.iter().map(|cell| cell.to_string()).collect();
            row.insert(column, host.into());
            row
        };
        let mut rows = vec![with(heading, &["role", "environment"])];
        rows.extend(hosts.iter().zip(others.chunks(2)).map(|(host, others)| with(host, others)));
        let text = format!("{title}{}", laid_out(&rows, layout));
        prop_assert_eq!(read(&text), Ok(Vec::from_iter(hosts)), "{}", text);
    }

    #[test]
    fn no_text_panics_or_makes_a_heading_a_host(
        text in "(hostname|role|web1|sep=|name|é|山|  |[ ,;|\t\n\r#\"\\[\\]{}:-]){0,16}",
    ) {
        prop_assert!(!read(&text).unwrap_or_default().contains(&"hostname".to_owned()));
    }
}
