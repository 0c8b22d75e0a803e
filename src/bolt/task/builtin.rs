//! The tasks that pupdeck carries out itself.

use strum::VariantArray;

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString, strum::VariantArray)]
pub enum Builtin {
    #[strum(serialize = "pupdeck::puppet_run")]
    PuppetRun,
    #[strum(serialize = "pupdeck::wait")]
    Wait,
}

impl Builtin {
    pub(super) fn names() -> impl Iterator<Item = String> {
        Self::VARIANTS.iter().map(Self::to_string)
    }

    pub(super) fn metadata(self) -> &'static str {
        match self {
            Self::PuppetRun => include_str!("puppet_run.json"),
            Self::Wait => include_str!("wait.json"),
        }
    }
}
