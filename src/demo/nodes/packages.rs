//! apt and dnf: slow commands, with progress lines.

use super::{GREEN, Machine, RED, YELLOW, paint};
use crate::demo::fleet::Condition;
use crate::transport::Stream;

const MIRROR: &str = "https://mirror.example.com";
const APT_FAILED: u8 = 100;

impl Machine<'_> {
    pub(super) async fn manage_packages(&self, tool: &str, words: &[&str]) -> u8 {
        if tool.starts_with("apt") != (self.node.os.family == "Debian") {
            return self.lacks(tool).await;
        }
        if !self.is_root() {
            return self.package_error("Could not open the lock file: Permission denied. Run it as root.").await;
        }
        match (tool, words.iter().copied().find(|word| !word.starts_with('-')).unwrap_or_default()) {
            (_, "clean") => {
                self.work(600).await;
                self.nodes.demo.site.clean_disk(&self.node);
                0
            }
            ("apt" | "apt-get", "update") | (_, "makecache" | "check-update") => self.refresh_lists().await,
            (_, "update" | "upgrade" | "dist-upgrade") => self.upgrade().await,
            (_, verb) => self.not_simulated(&format!("{tool} {verb}")).await,
        }
    }

    async fn refresh_lists(&self) -> u8 {
        let suite = self.node.os.name.to_lowercase();
        for (number, list) in (1..).zip(["base", "updates", "security", "puppet-code"]) {
            self.work(250).await;
            self.say(format!("Get:{number} {MIRROR}/{suite} {list}")).await;
        }
        if self.node.condition == Condition::ExpiredKey {
            self.complain(format!("{} GPG error: the signing key has expired (EXPKEYSIG)", paint(YELLOW, "W:"))).await;
            return self.package_error("The repository 'puppet-code' is not signed.").await;
        }
        self.show_progress("Reading package lists", 100, 50).await;
        0
    }

    async fn upgrade(&self) -> u8 {
        self.say("The following packages will be upgraded:\n  ca-certificates curl tzdata").await;
        if self.is_disk_full() {
            self.show_progress("Downloading", 35, 120).await;
            return self.package_error("Write error in /var/cache: No space left on device").await;
        }
        self.show_progress("Downloading", 100, 120).await;
        for package in ["ca-certificates", "curl", "tzdata"] {
            self.say(format!("Setting up {} ...", paint(GREEN, package))).await;
            self.work(500).await;
        }
        self.succeed("3 upgraded, 0 newly installed, 0 to remove.").await
    }

    async fn show_progress(&self, label: &str, last_percent: usize, step_milliseconds: u64) {
        for percent in (0..=last_percent).step_by(5) {
            let bar = paint(GREEN, &format!("{:<20}", "#".repeat(percent / 5)));
            self.screen.print(Stream::Stdout, format!("\r{label} [{bar}] {percent:3}%")).await;
            self.work(step_milliseconds).await;
        }
        self.say("").await;
    }

    async fn package_error(&self, message: &str) -> u8 {
        self.fail(APT_FAILED, format!("{} {message}", paint(RED, "E:"))).await
    }
}
