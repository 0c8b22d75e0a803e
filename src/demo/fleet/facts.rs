//! Facts in the shape that Facter 4 gives them.

use indexmap::IndexMap;

use super::{DemoFleet, DemoNode, DemoRun, Flavour, NodeRole, Release, awkward, json, quoted, uuid};
use crate::source::snapshot::wire::{Json, WireFacts};
use crate::text;

const GIB: u64 = 1 << 30;

impl DemoFleet {
    /// The facts that the node sent with `run`, or on its first boot if it has never run.
    pub fn facts(&self, node: &DemoNode, run: Option<DemoRun>) -> WireFacts {
        let release = run.map(|run| run.release);
        let mut dice = self.dice(node.index, 2);
        let var_percent = if node.has_full_disk() && release != Some(Release::Fixed) { 100 } else { dice.u64(18..70) };
        let structured = [
            ("os", os(node)),
            ("networking", networking(node)),
            ("processors", processors(node)),
            ("memory", format!(r#"{{"system":{{{}}}}}"#, usage(node.memory_gib * GIB, dice.u64(20..85), "total"))),
            ("mountpoints", mountpoints(dice.u64(20..60), var_percent)),
            ("system_uptime", uptime(node.uptime_seconds)),
            ("load_averages", load_averages(&mut dice)),
            ("dmi", format!(r#"{{"manufacturer":"QEMU","product":{{"uuid":"{}"}}}}"#, uuid(&mut dice))),
            ("trusted", trusted(node)),
            ("is_virtual", (node.role != NodeRole::Db).to_string()),
            ("patch_wave", node.patch_wave.to_string()),
            ("reboot_required", (dice.u8(..12) == 0).to_string()),
        ];
        let plain = [
            ("clientcert", node.certname.as_str()),
            ("role", &node.role.to_string()),
            ("datacenter", node.datacenter),
            ("team", if matches!(node.role, NodeRole::Web | NodeRole::App) { "storefront" } else { "platform" }),
            ("kernel", "Linux"),
            ("kernelrelease", node.os.kernel),
            ("puppetversion", node.os.puppet),
            ("timezone", "UTC"),
            ("virtual", if node.role == NodeRole::Db { "physical" } else { "kvm" }),
            ("monitoring_api_token", "not-a-real-token-5f1c"),
        ];
        let plain = plain.map(|(name, text)| (name, quoted(text)));
        let code = release.map(|release| ("code_version", format!("\"{release}\"")));
        let all = structured.into_iter().chain(plain).chain(code).chain(patching(node));
        let mut values: IndexMap<String, Json> = all.map(|(name, text)| (name.to_owned(), json(text))).collect();
        if self.flavour == Flavour::Test {
            awkward::add_facts(node, &mut values);
        }
        WireFacts {
            certname: node.certname.clone(),
            environment: Some(node.environment.into()),
            producer: Some(node.certname.clone()),
            producer_timestamp: run.map_or_else(|| self.latest_slot(node), |run| self.start_of(node, run)),
            values,
            package_inventory: Some(packages(node, release)),
        }
    }
}

/// The oldest RedHat machines lack the module.
fn patching(node: &DemoNode) -> Option<(&'static str, String)> {
    let lag = node.index / 3 % 4;
    let (updates, security) = match lag {
        0 | 1 => ("", ""),
        2 => (r#""tzdata""#, ""),
        _ => (r#""curl","openssl","tzdata""#, r#""curl","openssl""#),
    };
    let reboots = format!(r#"{{"reboot_required":{}}}"#, lag == 1 && node.index.is_multiple_of(3));
    let fact =
        format!(r#"{{"package_updates":[{updates}],"security_package_updates":[{security}],"reboots":{reboots}}}"#);
    (node.os.name != "AlmaLinux").then_some(("os_patching", fact))
}

fn os(node: &DemoNode) -> String {
    let super::Os { name, family, major, release, codename, .. } = node.os;
    let (architecture, selinux) = if *family == "Debian" { ("amd64", false) } else { ("x86_64", true) };
    let version = format!(r#"{{"full":"{release}","major":"{major}"}}"#);
    let distro = format!(r#"{{"id":"{name}","codename":"{codename}","description":"{name} {release} ({codename})"}}"#);
    format!(
        r#"{{"name":"{name}","family":"{family}","release":{version},"distro":{distro},"architecture":"{architecture}","hardware":"x86_64","selinux":{{"enabled":{selinux}}}}}"#
    )
}

fn networking(node: &DemoNode) -> String {
    let DemoNode { certname, address, index, .. } = node;
    let (host, domain) = certname.split_once('.').unwrap_or_default();
    let mac = format!("52:54:00:{:02x}:{:02x}:{:02x}", index >> 16 & 255, index >> 8 & 255, index & 255);
    let bindings = format!(r#"[{{"address":"{address}","netmask":"255.255.0.0"}}]"#);
    let eth0 = format!(r#"{{"ip":"{address}","mac":"{mac}","mtu":1500,"bindings":{bindings}}}"#);
    let interfaces = format!(r#"{{"eth0":{eth0},"lo":{{"ip":"127.0.0.1","mtu":65536}}}}"#);
    format!(
        r#"{{"fqdn":"{certname}","hostname":"{host}","domain":"{domain}","ip":"{address}","mac":"{mac}","primary":"eth0","interfaces":{interfaces}}}"#
    )
}

fn processors(node: &DemoNode) -> String {
    let model = if node.datacenter == "iad2" { "Intel(R) Xeon(R) Gold 6338" } else { "AMD EPYC 7543P" };
    format!(r#"{{"count":{},"isa":"x86_64","physicalcount":1,"models":["{model}"]}}"#, node.processors)
}

/// Facter calls the whole `total` for memory and `size` for a disk.
fn usage(size: u64, percent: u64, whole: &str) -> String {
    let free = size - size * percent / 100;
    let size_text = text::bytes(size);
    let free_text = text::bytes(free);
    format!(
        r#""{whole}":"{size_text}","{whole}_bytes":{size},"available":"{free_text}","available_bytes":{free},"capacity":"{percent}.00%""#
    )
}

fn mountpoints(root_percent: u64, var_percent: u64) -> String {
    let mount = |device: &str, size, percent| {
        format!(r#"{{"device":"/dev/{device}","filesystem":"ext4",{}}}"#, usage(size, percent, "size"))
    };
    format!(r#"{{"/":{},"/var":{}}}"#, mount("vda1", 40 * GIB, root_percent), mount("vda2", 20 * GIB, var_percent))
}

fn uptime(seconds: u64) -> String {
    let hours = seconds / 3600;
    let days = seconds / 86_400;
    format!(r#"{{"seconds":{seconds},"hours":{hours},"days":{days},"uptime":"{days} days"}}"#)
}

fn load_averages(dice: &mut fastrand::Rng) -> String {
    let [one, five, fifteen] = [300, 200, 150].map(|most| f64::from(dice.u16(1..most)) / 100.0);
    format!(r#"{{"1m":{one},"5m":{five},"15m":{fifteen}}}"#)
}

fn trusted(node: &DemoNode) -> String {
    let DemoNode { certname, role, .. } = node;
    let (host, domain) = certname.split_once('.').unwrap_or_default();
    format!(
        r#"{{"authenticated":"local","certname":"{certname}","hostname":"{host}","domain":"{domain}","extensions":{{"pp_role":"{role}"}}}}"#
    )
}

fn packages(node: &DemoNode, release: Option<Release>) -> Json {
    let provider = if node.os.family == "Debian" { "apt" } else { "dnf" };
    let code = release.map(|release| release.to_string());
    let installed = [
        ("openssl", node.os.openssl),
        ("puppet-agent", node.os.puppet),
        ("chrony", if node.os.puppet.starts_with('7') { "4.0" } else { "4.5" }),
        (node.role.service(), super::catalog::service_version(node.role)),
    ];
    let all = installed.into_iter().chain(code.as_deref().map(|version| ("puppet-code", version)));
    let rows: Vec<String> = all.map(|(name, version)| format!(r#"["{name}","{version}","{provider}"]"#)).collect();
    json(format!("[{}]", rows.join(",")))
}
