//! cloud-init, and why the machines that Terraform made never checked in.

use super::Machine;

pub const LOG: &str = "/var/log/cloud-init-output.log";
pub const FINISHED: &str = "/var/lib/cloud/instance/boot-finished";

impl Machine<'_> {
    pub(super) fn is_unborn(&self) -> bool {
        self.node.index >= self.nodes.demo.site.fleet.size
    }

    pub(super) async fn boot_status(&self, is_long: bool) -> u8 {
        self.say(if self.is_unborn() { "status: error" } else { "status: done" }).await;
        if is_long {
            let errors = match self.is_unborn() {
                true => format!("\n  - scripts_user: install-puppet.sh exited with 6. Its output is in {LOG}"),
                false => " []".into(),
            };
            self.say(format!("detail: DataSourceOpenStackLocal\nerrors:{errors}")).await;
        }
        self.is_unborn().into()
    }

    pub(super) fn boot_log(&self) -> String {
        let outcome = match self.is_unborn() {
            true => {
                "curl: (6) Could not resolve host: packages.example.com\ninstall-puppet.sh: giving up after 5 tries"
            }
            false => "install-puppet.sh: Puppet is installed",
        };
        let start = format!("cloud-init: running the final modules on {}", self.node.hostname());
        format!("{start}\ninstall-puppet.sh: fetching the agent\n{outcome}\ncloud-init: finished")
    }
}
