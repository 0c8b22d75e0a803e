//! Hides secrets from whoever reads a [`Source`], whatever the shape of the query.
//!
//! Rows stay JSON text: a secret's bytes are replaced, and a row without one passes through uncopied.
//!
//! Start at [`Masked`]. `plan.rs` reads the query, `row.rs` each row and `tree.rs` each value.

mod names;
mod plan;
mod row;
#[cfg(test)]
mod tests;
mod text;
#[cfg(test)]
mod text_tests;
mod tree;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Once, OnceLock};

use async_trait::async_trait;
use jiff::Timestamp;
use regex::{Regex, RegexSet};

pub use self::names::{NAMING_KEYS, Secrecy};
use self::plan::MaskPlan;
pub use self::text::{is_masked_form, mask_text};
use super::{Health, Origin, RowSink, Source};
use crate::pql::Query;
use crate::problem::{Result, ResultExt};
use crate::text::secrets::Hint;

/// The string that stands in for a secret.
pub const MASK: &str = "[masked]";

/// An EYAML value inside a JSON string, even one that a log has cut short.
static ENCRYPTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"ENC\[(?:[^\]"\\]|\\.)*\]?"#).expect("the pattern is valid"));

pub struct Masked {
    inner: Arc<dyn Source>,
    names: RegexSet,
    /// Made while the server works on the first query that needs it.
    hint: Arc<OnceLock<Hint>>,
    making_hint: Once,
}

impl Masked {
    /// `names` matches the names whose values are secret.
    pub fn new(inner: Arc<dyn Source>, names: RegexSet) -> Self {
        Self { inner, names, hint: Arc::default(), making_hint: Once::new() }
    }
}

#[async_trait]
impl Source for Masked {
    fn origin(&self) -> Origin {
        self.inner.origin()
    }

    fn now(&self) -> Timestamp {
        self.inner.now()
    }

    fn is_frozen(&self) -> bool {
        self.inner.is_frozen()
    }

    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()> {
        let plan = MaskPlan::make(query, &self.names, &*self.inner).await?;
        let hint = || self.hint.get_or_init(|| Hint::new(&self.names));
        let mut mask = |text: &str| {
            if plan.is_plain() {
                return row(&without_encrypted(text));
            }
            let text = row::mask(text, &plan, &self.names, hint()).or_failed("cannot mask a row of the answer")?;
            row(&without_encrypted(&text))
        };
        if !plan.is_plain() {
            // On this task it would hold back the request, and those beside it.
            self.making_hint.call_once(|| {
                let (hint, names) = (self.hint.clone(), self.names.clone());
                std::thread::spawn(move || _ = hint.get_or_init(|| Hint::new(&names)));
            });
        }
        self.inner.stream(&plan.query, &mut mask).await
    }

    async fn server_time(&self) -> Result<Timestamp> {
        self.inner.server_time().await
    }

    async fn health(&self) -> Result<Health> {
        self.inner.health().await
    }
}

fn without_encrypted(json: &str) -> Cow<'_, str> {
    if memchr::memmem::find(json.as_bytes(), b"ENC[").is_some() {
        ENCRYPTED.replace_all(json, MASK)
    } else {
        json.into()
    }
}
