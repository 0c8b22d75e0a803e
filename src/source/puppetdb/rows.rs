//! Cuts a JSON array of objects into rows as its bytes arrive.
//!
//! PuppetDB reports a late failure by ending a "200 OK" in the middle of the JSON, so only the closing bracket proves
//! that an answer is whole.

use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::failure::RequestFailure;
use crate::source::RowSink;

/// A report of 50,000 log lines takes about 15 MB.
pub(super) const LONGEST_ROW: usize = 256 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
enum Expecting {
    #[default]
    Array,
    FirstRow,
    Row,
    Separator,
    Nothing,
}

#[derive(Default)]
pub(super) struct RowSplitter {
    unread: Vec<u8>,
    expecting: Expecting,
    /// An unfinished row is tried again only once it has doubled, which keeps a huge one linear.
    retry_at: usize,
}

impl RowSplitter {
    pub fn feed(&mut self, bytes: &[u8], row: &mut RowSink<'_>) -> Result<(), RequestFailure> {
        self.unread.extend_from_slice(bytes);
        if self.unread.len() >= self.retry_at {
            self.split(row)?;
        }
        if self.unread.len() > LONGEST_ROW { Err(RequestFailure::RowTooLong) } else { Ok(()) }
    }

    pub fn finish(&mut self, row: &mut RowSink<'_>) -> Result<(), RequestFailure> {
        self.split(row)?;
        if self.expecting == Expecting::Nothing { Ok(()) } else { Err(self.broken_at(0)) }
    }

    pub fn has_given_rows(&self) -> bool {
        !matches!(self.expecting, Expecting::Array | Expecting::FirstRow)
    }

    fn split(&mut self, row: &mut RowSink<'_>) -> Result<(), RequestFailure> {
        use Expecting::{Array, FirstRow, Nothing, Row, Separator};
        let mut at = 0;
        while let Some(&byte) = self.unread.get(at) {
            let (length, next) = match (self.expecting, byte) {
                (same, b' ' | b'\t' | b'\r' | b'\n') => (1, same),
                (Array, b'[') => (1, FirstRow),
                (Separator, b',') => (1, Row),
                (FirstRow | Separator, b']') => (1, Nothing),
                (FirstRow | Row, b'{') => match Deserializer::from_slice(&self.unread[at..]).into_iter().next() {
                    Some(Ok::<&RawValue, _>(object)) => {
                        row(object.get()).map_err(RequestFailure::Reader)?;
                        (object.get().len(), Separator)
                    }
                    Some(Err(error)) if !is_unfinished(&error, &self.unread) => return Err(self.broken_at(at)),
                    _ => break,
                },
                _ => return Err(self.broken_at(at)),
            };
            at += length;
            self.expecting = next;
        }
        self.unread.drain(..at);
        self.retry_at = 2 * self.unread.len();
        Ok(())
    }

    fn broken_at(&self, at: usize) -> RequestFailure {
        let rest = String::from_utf8_lossy(&self.unread[at..]);
        if self.expecting == Expecting::Array {
            return RequestFailure::NotPuppetDb(rest.into());
        }
        // Only the message that PuppetDB 8 appends is quoted: the half row before it has not been masked.
        RequestFailure::Cut(rest.rfind("PDBQuery:").map(|start| rest[start..].into()))
    }
}

/// serde_json calls a number that stops after its sign, point or exponent invalid, not unfinished.
fn is_unfinished(error: &serde_json::Error, unread: &[u8]) -> bool {
    error.is_eof() || matches!(unread.last(), Some(b'-' | b'+' | b'.' | b'e' | b'E'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: [&str; 3] =
        [r#"{"a":"]},\"\\","b":[{"c":-1.5e+3}]}"#, "{}", "{\"é\" :\n[null,true,\"\\ud83d\\ude00\"]}"];

    fn answer() -> Vec<u8> {
        format!("[ {} ]\n", ROWS.join(",\n")).into()
    }

    fn split(bytes: &[u8], chunk: usize) -> Result<Vec<String>, RequestFailure> {
        let mut splitter = RowSplitter::default();
        let mut rows = Vec::new();
        let mut take = |row: &str| {
            rows.push(row.to_owned());
            Ok(())
        };
        bytes.chunks(chunk).try_for_each(|bytes| splitter.feed(bytes, &mut take))?;
        splitter.finish(&mut take).map(|()| rows)
    }

    #[test]
    fn chunks_may_end_anywhere() {
        for chunk in 1..answer().len() {
            assert_eq!(split(&answer(), chunk).unwrap(), ROWS, "chunks of {chunk}");
        }
        assert!(split(b"[]", 1).unwrap().is_empty());
    }

    #[test]
    fn no_part_of_an_answer_passes_for_the_whole() {
        let answer = answer();
        for length in 0..answer.trim_ascii_end().len() {
            assert!(split(&answer[..length], 7).is_err(), "cut at {length}");
        }
    }

    #[test]
    fn a_late_message_is_quoted_without_the_row_before_it() {
        let failure = split(br#"[{"a":1},{"password":"hunPDBQuery:7: timed out"#, 9).unwrap_err();
        assert!(matches!(failure, RequestFailure::Cut(Some(message)) if message == "PDBQuery:7: timed out"));
    }

    #[test]
    fn a_damaged_answer_is_accepted_only_if_it_is_still_json() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let mut damaged = answer();
            let at = random.usize(..damaged.len());
            damaged[at] = *random.choice(b"[]{},:\"\\ 0e\xff").unwrap();
            if let Ok(rows) = split(&damaged, random.usize(1..40)) {
                assert_eq!(rows.len(), serde_json::from_slice::<Vec<&RawValue>>(&damaged).unwrap().len());
            }
        }
    }
}
