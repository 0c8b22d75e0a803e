//! systemd, and what the incident looks like through it.

use super::{GREEN, Machine, RED, paint};

const NO_SUCH_UNIT: u8 = 4;
const NOT_RUNNING: u8 = 3;

impl Machine<'_> {
    fn exporter(&self) -> String {
        format!("{}-exporter", self.node.role)
    }

    /// `None` for a unit that the node does not have.
    fn is_running(&self, unit: &str) -> Option<bool> {
        if unit == self.exporter() {
            return Some(!self.is_exporter_down());
        }
        [self.node.role.service(), "ssh", "sshd", "cron", "chrony"].contains(&unit).then_some(true)
    }

    pub(super) async fn systemctl(&self, words: &[&str]) -> u8 {
        if words.contains(&"--failed") {
            let failed =
                format!("{} {}.service loaded failed failed\n1 loaded unit listed.", paint(RED, "×"), self.exporter());
            return self.succeed(if self.is_exporter_down() { failed } else { "0 loaded units listed.".into() }).await;
        }
        let operands: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
        let [verb, unit] = operands[..] else { return self.not_simulated("systemctl without a verb and a unit").await };
        let unit = unit.trim_end_matches(".service");
        let Some(is_running) = self.is_running(unit) else {
            return self.fail(NO_SUCH_UNIT, format!("Unit {unit}.service could not be found.")).await;
        };
        let report = match verb {
            "status" => self.status(unit, is_running),
            "is-active" => if is_running { "active" } else { "failed" }.into(),
            "start" | "restart" | "reload" => return self.start(verb, unit, is_running).await,
            _ => return self.not_simulated(&format!("systemctl {verb}")).await,
        };
        self.say(report).await;
        if is_running { 0 } else { NOT_RUNNING }
    }

    async fn start(&self, verb: &str, unit: &str, can_run: bool) -> u8 {
        if !self.is_root() {
            return self.fail(1, format!("Failed to {verb} {unit}.service: Access denied. Run it as root.")).await;
        }
        self.work(900).await;
        let failure = format!("Job for {unit}.service failed. See \"journalctl -u {unit}\" for details.");
        if can_run { 0 } else { self.fail(1, paint(RED, &failure)).await }
    }

    fn status(&self, unit: &str, is_running: bool) -> String {
        let (dot, state) = match is_running {
            true => (paint(GREEN, "●"), paint(GREEN, "active (running)")),
            false => (paint(RED, "×"), paint(RED, "failed") + " (Result: exit-code)"),
        };
        let loaded = format!("loaded (/lib/systemd/system/{unit}.service; enabled)");
        format!("{dot} {unit}.service\n     Loaded: {loaded}\n     Active: {state}\n\n{}", self.log_of(unit))
    }

    fn log_of(&self, unit: &str) -> String {
        let outcome = match self.is_running(unit) {
            None => return "-- No entries --".into(),
            Some(true) => format!("systemd: Started {unit}.service."),
            Some(false) => {
                let failed = paint(RED, &format!("systemd: {unit}.service: Failed with result 'exit-code'."));
                format!("{unit}: listen tcp :9100: bind: address already in use\n{failed}")
            }
        };
        format!("systemd: Starting {unit}.service...\n{outcome}")
    }

    pub(super) async fn journalctl(&self, words: &[&str]) -> u8 {
        let (used, freed) = if self.is_disk_full() { ("14.6G", "13.6G") } else { ("412.0M", "0B") };
        if words.contains(&"--disk-usage") {
            return self.succeed(format!("Archived and active journals take up {used} in the file system.")).await;
        }
        if words.iter().any(|word| word.starts_with("--vacuum")) {
            if !self.is_root() {
                return self.fail(1, "Failed to delete archived journals: Permission denied. Run it as root.").await;
            }
            self.work(1_200).await;
            self.nodes.demo.site.clean_disk(&self.node);
            return self
                .succeed(format!("Vacuuming done, freed {freed} of archived journals from /var/log/journal."))
                .await;
        }
        let named = words.windows(2).find(|pair| pair[0].starts_with('-') && pair[0].ends_with('u'));
        let unit = named.map_or_else(|| self.exporter(), |pair| pair[1].trim_end_matches(".service").into());
        self.succeed(self.log_of(&unit)).await
    }
}
