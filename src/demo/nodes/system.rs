//! Commands that only describe the machine. Their figures agree with its facts.

use serde_json::Value;

use super::Machine;
use crate::source::Source;

impl Machine<'_> {
    pub(super) fn uname(&self, options: &[&str]) -> String {
        let kernel = self.node.os.kernel;
        match options {
            [] | ["-s"] => "Linux".into(),
            ["-r"] => kernel.into(),
            _ => format!("Linux {} {kernel} #1 SMP x86_64 GNU/Linux", self.node.hostname()),
        }
    }

    pub(super) fn uptime(&self) -> String {
        let facts = self.facts();
        let minutes = self.node.uptime_seconds / 60;
        let loads = ["1m", "5m", "15m"].map(|span| facts["load_averages"][span].as_f64().unwrap_or_default());
        let loads = loads.map(|load| format!("{load:.2}")).join(", ");
        let time = self.nodes.demo.now().strftime("%T").to_string();
        let days = minutes / 1_440;
        let hours = minutes / 60 % 24;
        format!(" {time} up {days} days, {hours:2}:{:02},  0 users,  load average: {loads}", minutes % 60)
    }

    pub(super) fn disks(&self, words: &[&str]) -> String {
        let facts = self.facts();
        let mount_of = |path: &str| if path.starts_with("/var") { "/var" } else { "/" };
        let named: Vec<_> = words.iter().filter(|word| word.starts_with('/')).map(|path| mount_of(path)).collect();
        let mut table = "Filesystem   Size   Used  Avail  Use% Mounted on".to_owned();
        for mount in if named.is_empty() { vec!["/", "/var"] } else { named } {
            let disk = &facts["mountpoints"][mount];
            let size = gibibytes(&disk["size_bytes"]);
            let free = gibibytes(&disk["available_bytes"]);
            let device = disk["device"].as_str().unwrap_or_default();
            let used = size - free;
            table += &format!("\n{device}  {size:5.0}G {used:5.1}G {free:5.1}G {:4.0}% {mount}", used / size * 100.0);
        }
        table
    }

    pub(super) fn memory(&self) -> String {
        let memory = &self.facts()["memory"]["system"];
        let total = gibibytes(&memory["total_bytes"]);
        let free = gibibytes(&memory["available_bytes"]);
        format!("          total      used available\nMem:   {total:6.0}Gi  {:6.1}Gi  {free:6.1}Gi", total - free)
    }

    pub(super) fn os_release(&self) -> String {
        let os = self.node.os;
        format!("NAME=\"{}\"\nVERSION=\"{} ({})\"\nVERSION_ID=\"{}\"", os.name, os.release, os.codename, os.major)
    }

    pub(super) fn facter(&self, words: &[&str]) -> String {
        let facts = self.facts();
        let show = |path: &str| match path.split('.').fold(&facts, |value, key| &value[key]) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            value => format!("{value:#}"),
        };
        let paths: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
        let listed = |paths: &[&str]| paths.iter().map(|path| format!("{path} => {}", show(path))).collect::<Vec<_>>();
        match paths[..] {
            [] => listed(&["code_version", "datacenter", "kernelrelease", "os", "puppetversion", "role"]).join("\n"),
            [path] => show(path),
            _ => listed(&paths).join("\n"),
        }
    }
}

fn gibibytes(bytes: &Value) -> f64 {
    bytes.as_f64().unwrap_or_default() / f64::from(1 << 30)
}
