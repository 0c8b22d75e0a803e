//! Each line of a run's events ends in a hash of itself and of the hash before it.

use aws_lc_rs::digest::{Context, SHA256};

use super::RunId;

const BEFORE: &[u8] = b",\"hash\":\"";
const AFTER: &[u8] = b"\"}\n";
const HEX_DIGITS: usize = 64;

/// The hash of the latest line, which stands for the whole run so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChainHead(String);

impl ChainHead {
    /// It holds the run's number, so that a run cannot take another's place.
    pub fn before_header(id: RunId) -> Self {
        Self(id.to_string())
    }

    /// Makes a line of a JSON object, and gives the head after it.
    pub fn seal(&self, mut object: Vec<u8>) -> (Vec<u8>, Self) {
        object.pop();
        let next = self.after(&object);
        ([&object, BEFORE, next.0.as_bytes(), AFTER].concat(), next)
    }

    /// A line's own hash, and the part that it covers. `None` for a line that has none.
    pub fn of_line(line: &[u8]) -> Option<(Self, &[u8])> {
        let rest = line.strip_suffix(AFTER)?;
        let (rest, hash) = rest.split_at_checked(rest.len().checked_sub(HEX_DIGITS)?)?;
        Some((Self(str::from_utf8(hash).ok()?.into()), rest.strip_suffix(BEFORE)?))
    }

    pub fn after(&self, covered: &[u8]) -> Self {
        let mut hash = Context::new(&SHA256);
        hash.update(self.0.as_bytes());
        hash.update(covered);
        Self(hex::encode(hash.finish()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
