//! Small versions of the tasks that everybody expects from Bolt, for where neither it nor their modules are installed.

use strum::VariantArray;

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum StandIn {
    Facts,
    Package,
    Reboot,
    Service,
}

impl StandIn {
    pub(super) fn names() -> impl Iterator<Item = String> {
        Self::VARIANTS.iter().map(Self::to_string)
    }

    pub(super) fn metadata(self) -> &'static str {
        match self {
            Self::Facts => include_str!("facts.json"),
            Self::Package => include_str!("package.json"),
            Self::Reboot => include_str!("reboot.json"),
            Self::Service => include_str!("service.json"),
        }
    }

    /// A program for `/bin/sh`, which takes its parameters from the environment.
    pub fn program(self) -> String {
        let body = match self {
            Self::Facts => include_str!("facts.sh"),
            Self::Package => include_str!("package.sh"),
            Self::Reboot => include_str!("reboot.sh"),
            Self::Service => include_str!("service.sh"),
        };
        format!("#!/bin/sh\n{}{body}", include_str!("common.sh"))
    }
}
