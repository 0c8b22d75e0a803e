//! What the session may do: the machine's policy, tightened by the options and the context.

use super::{Options, Session};
use crate::config::Context;
use crate::policy::Policy;
use crate::problem::{Result, UserOption};
use crate::run::syslog;

impl Session {
    /// Governs the session's own fleet. The demo's is simulated, so the machine's rules do not apply to it.
    pub fn policy(&self) -> &Policy {
        &self.site.policy
    }

    /// Governs what is real even in the demo: any program that starts on this machine, and secrets in the user's files.
    pub fn machine_policy(&self) -> &Policy {
        if !self.is_demo() {
            return self.policy();
        }
        self.site.policy_behind_demo.get_or_init(|| tightened(Policy::load(), self.options(), self.context()))
    }

    pub fn shows_secrets(&self) -> bool {
        self.shows_secrets
    }

    /// As [`shows_secrets`](Self::shows_secrets), for data that is not the demo's own. Fails where the policy forbids it.
    pub fn shows_real_secrets(&self) -> Result<bool> {
        if self.shows_secrets {
            self.machine_policy().allow_secrets()?;
        }
        Ok(self.shows_secrets)
    }

    /// The same source, masked or not, if the policy allows it.
    pub fn with_secrets(&self, shown: bool) -> Result<Self> {
        if shown {
            self.policy().allow_secrets()?;
            if !self.shows_secrets && !self.is_demo() {
                syslog::revealed_secrets(self.policy().user(), self.context().name.as_deref());
            }
        }
        Ok(Self { site: self.site.clone(), shows_secrets: shown })
    }
}

pub(super) fn tightened(mut policy: Policy, options: &Options, context: &Context) -> Policy {
    if options.confined {
        policy = policy.confined();
    }
    if options.read_only {
        policy = policy.read_only(format!("{} was given", UserOption::ReadOnly));
    }
    if context.read_only {
        let whose = context.name.as_ref().map_or("the settings".into(), |name| format!("the settings of {name}"));
        policy = policy.read_only(format!("{whose} say read_only = true"));
    }
    if options.snapshot.is_some() && !options.allow_stale_targets {
        policy = policy.read_only(format!("a snapshot is open, and {} was not given", UserOption::AllowStaleTargets));
    }
    policy
}
