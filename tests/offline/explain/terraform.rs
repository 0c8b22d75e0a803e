use serde_json::{Value, json};

use super::site::{Site, fixture};
use crate::support::home::{Ended, finish};

fn fleet() -> Site {
    let gce: Value =
        serde_json::from_str(r#"{"gce": {"instance": {"id": 9007199254740993123}}, "role": "db"}"#).unwrap();
    Site::of(&[
        ("renamed.example.com", json!({"ec2_metadata": {"instance-id": "i-0aaa"}}), &[]),
        ("web.example.com", json!({"role": "web"}), &[]),
        ("db01.example.com", gce, &[]),
        ("cache01.example.com", json!({"networking": {"hostname": "cache01"}}), &[]),
        ("edge01.example.com", json!({"networking": {"ip": "192.0.2.9"}}), &[]),
        ("mail01.example.com", json!({"role": "mail"}), &[]),
        ("mail01.example.org", json!({"role": "mail", "networking": {"hostname": "mail01"}}), &[]),
    ])
}

fn check(site: &Site, args: &[&str]) -> Ended {
    site.run(&[&["terraform", "check"], args].concat())
}

fn state_of(instances: &[Value]) -> String {
    let instances: Value =
        instances.iter().enumerate().map(|(n, it)| json!({"index_key": n, "attributes": it})).collect();
    json!({"version": 4, "resources": [{"mode": "managed", "type": "aws_instance", "name": "a", "instances": instances}]}).to_string()
}

#[test]
fn machines_match_by_id_then_name_then_address_across_states() {
    let [state, show] = ["terraform.tfstate", "show.json"].map(|name| fixture(name).display().to_string());
    let site = fleet();
    let expected = json!({
        "matched": ["cache01.example.com", "db01.example.com", "edge01.example.com", "mail01.example.com", "renamed.example.com"],
        "missing": ["web-new"],
        "orphaned": ["mail01.example.org", "web.example.com"],
        "ambiguous": [],
        "pooled": [],
        "unknown": [],
        "skipped_types": ["linode_instance"],
    });
    assert_eq!(check(&site, &[&state, &show, &state, "--format", "json"]).exits(1).json(), expected);

    let table = check(&site, &[&state, &show, "--format", "csv", "--show-secrets"]).exits(1).says("1 missing").stdout;
    assert!(table.contains("missing,web-new,,10.0.0.2,default,module.shop,aws_instance.web[1]\n"), "{table}");
    assert!(table.contains(r#"name,,show,"module.site.module.mail[""eu""]",aws_instance.relay[0]"#), "{table}");
    assert!(table.contains("cache01.example.com,short name,2001:db8::7") && !table.contains("hunter2"), "{table}");
}

#[test]
fn the_scope_limits_orphans_and_makes_no_machine_missing() {
    let site = fleet();
    let command =
        site.home.command(&["--snapshot", "fleet.tar.gz", "terraform", "check", "-", "-r", "web", "--format", "json"]);
    let result = finish(command, &std::fs::read_to_string(fixture("show.json")).unwrap()).exits(0).json();
    assert_eq!(json!([result["matched"], result["orphaned"]]), json!([["mail01.example.com"], ["web.example.com"]]));
}

#[test]
fn an_ambiguous_match_is_reported_unless_an_address_settles_it() {
    let site = Site::of(&[
        ("app.a.test", json!({"networking": {"ip": "10.0.0.1"}}), &[]),
        ("app.b.test", json!({"networking": {"ip": "10.0.0.2"}}), &[]),
    ]);
    let outcome = |instances: &[Value]| {
        site.home.write("state", state_of(instances));
        check(&site, &["state", "--format", "json"]).json()
    };
    let named = |id: &str, name: &str, address: &str| json!({"id": id, "tags": {"Name": name}, "private_ip": address});
    assert_eq!(
        outcome(&[named("1", "app", "")]),
        json!({"matched": [], "missing": [], "orphaned": [], "ambiguous": ["app"], "pooled": [], "unknown": [], "skipped_types": []})
    );
    assert_eq!(outcome(&[named("1", "app", "10.0.0.2")])["matched"], json!(["app.b.test"]));
    assert_eq!(
        outcome(&[named("1", "app.a.test", ""), named("2", "app.a.test", "")])["ambiguous"].as_array().unwrap().len(),
        2
    );
    let twins = outcome(&[named("1", "app.a.test", "10.0.0.1"), named("2", "app.a.test", "10.0.0.9")]);
    assert_eq!(json!([twins["matched"], twins["missing"]]), json!([["app.a.test"], ["app.a.test"]]));
}

#[test]
fn flat_attributes_reverse_names_and_ipv6_addresses_are_read() {
    let flat =
        json!({"name": "old", "network_interface.#": "1", "network_interface.0.access_config.0.nat_ip": "192.0.2.9"});
    let google =
        json!({"name": "six", "network_interface": [{"ipv6_access_config": [{"external_ipv6": "2001:db8::1"}]}]});
    let openstack = json!({"name": "stack", "network": [{"fixed_ip_v4": "", "fixed_ip_v6": "[2001:db8::2]"}]});
    let resources = [
        ("google_compute_instance", json!({"attributes_flat": flat})),
        ("google_compute_instance_from_machine_image", json!({"attributes": google})),
        ("openstack_compute_instance_v2", json!({"attributes": openstack})),
        ("exoscale_compute_instance", json!({"attributes": {"name": "vm-7", "reverse_dns": "web.example.com."}})),
    ];
    let resources =
        resources.map(|(kind, it)| json!({"mode": "managed", "type": kind, "name": "a", "instances": [it]}));
    let site = fleet();
    site.home.write("state", json!({"version": 4, "resources": resources}).to_string());
    let table = check(&site, &["state", "--format", "csv"]).exits(1).stdout;
    for row in [
        "matched,edge01.example.com,address,192.0.2.9,",
        "missing,six,,2001:db8::1,",
        "missing,stack,,2001:db8::2,",
        "matched,web.example.com,name,",
    ] {
        assert!(table.contains(row), "no {row} in {table}");
    }
}

#[test]
fn settings_name_folders_of_workspaces_and_more_types() {
    let site =
        fleet().with_settings("[terraform]\nstates = ['~/infra']\ntypes.linode_instance.addresses = ['ipv4_address']");
    let windows = format!("\u{feff}{}", std::fs::read_to_string(fixture("show.json")).unwrap().replace('\n', "\r\n"));
    site.home.write("infra/terraform.tfstate.d/prod/terraform.tfstate", windows);
    assert!(check(&site, &["--format", "csv"]).exits(1).stdout.contains("missing,spare01,,192.0.2.42,prod,"));
}

#[test]
fn what_is_not_a_state_is_refused_without_quoting_it() {
    let site = fleet();
    for (content, cause) in [
        ("", "is empty"),
        (r#"{"version": 4, "resources": [{"type": "hunter2"#, "is cut short"),
        (r#"{"version": 4, "resources": "hunter2"}"#, "is not Terraform state (line 1"),
        (r#"{"version": 3, "modules": []}"#, "version 3"),
        (r#"{"version": 3, "backend": {}}"#, "only names a back end"),
        (r#"{"format_version": "1.2", "planned_values": {}}"#, "is a plan"),
        (r#"{"encrypted_data": "hunter2"}"#, "is encrypted"),
        ("{}", "is not Terraform state"),
    ] {
        site.home.write("state", content);
        assert!(!check(&site, &["state"]).exits(2).says(cause).stderr.contains("hunter2"));
    }
    check(&site, &[]).exits(2).says("no Terraform state is named");
}

fn state_with(resources: &[(&str, Value)]) -> String {
    let resource = |(kind, attributes): &(&str, Value)| json!({"mode": "managed", "type": kind, "name": "a", "instances": [{"attributes": attributes}]});
    json!({"version": 4, "resources": resources.iter().map(resource).collect::<Value>()}).to_string()
}

#[test]
fn the_usual_providers_machines_are_known_and_others_are_named() {
    let site = fleet();
    let kinds = [
        "azurerm_linux_virtual_machine",
        "digitalocean_droplet",
        "hcloud_server",
        "libvirt_domain",
        "proxmox_virtual_environment_vm",
        "proxmox_vm_qemu",
        "vsphere_virtual_machine",
        "linode_instance",
        "aws_db_instance",
    ];
    site.home.write("a.tfstate", state_with(&kinds.map(|kind| (kind, json!({"name": kind})))));
    let result = check(&site, &["a.tfstate", "--format", "json"]).exits(1).says("linode_instance").json();
    assert_eq!((&result["missing"], &result["skipped_types"]), (&json!(kinds[..7]), &json!(["linode_instance"])));
}

#[test]
fn a_pools_members_are_no_orphans() {
    let in_group = |group| json!({"ec2_metadata": {"instance-id": "i-1", "tags": {"instance": {"aws:autoscaling:groupName": group}}}});
    let site = Site::of(&[
        ("a.example.com", in_group("web"), &[]),
        ("b.example.com", in_group("gone"), &[]),
        ("c.example.com", json!({"ec2_metadata": {"instance-id": "i-2"}}), &[]),
        ("app-x7k2.example.com", json!({}), &[]),
    ]);
    let pools = [
        ("aws_autoscaling_group", json!({"name": "web"})),
        ("google_compute_instance_group_manager", json!({"name": "apps", "base_instance_name": "app"})),
    ];
    site.home.write("a.tfstate", state_with(&pools));
    let result = check(&site, &["a.tfstate", "--format", "json"]).exits(0).json();
    let expected = json!([["a.example.com", "app-x7k2.example.com"], ["b.example.com"], ["c.example.com"]]);
    assert_eq!(json!([result["pooled"], result["orphaned"], result["unknown"]]), expected);
}
