//! Finds our own marks in a command's output, however the stream was cut into packets.

use memchr::memmem::Finder;

use crate::transport::Stream;

/// The longest number that may follow a marker, with its line end.
const LONGEST_TAIL: usize = 12;

#[derive(Debug, PartialEq, Eq)]
pub enum OutputPiece<'a> {
    Text(&'a [u8]),
    /// The marker, this number and a line end.
    Mark(u32),
}

pub struct Marks {
    marker: Finder<'static>,
    /// For each stream, an end that may turn out to be the start of a mark.
    held: [Vec<u8>; 2],
}

impl Marks {
    pub fn new(marker: &str) -> Self {
        Self { marker: Finder::new(marker).into_owned(), held: Default::default() }
    }

    pub fn split(&mut self, stream: Stream, bytes: &[u8], mut take: impl FnMut(OutputPiece<'_>)) {
        let mut joined = std::mem::take(&mut self.held[stream as usize]);
        let mut rest = bytes;
        if !joined.is_empty() {
            joined.extend(bytes);
            rest = &joined;
        }
        let marker = self.marker.needle();
        let hold_from = loop {
            let Some(at) = self.marker.find(rest) else {
                let mut starts = rest.len().saturating_sub(marker.len())..rest.len();
                break starts.find(|&start| marker.starts_with(&rest[start..])).unwrap_or(rest.len());
            };
            let tail = &rest[at + marker.len()..];
            let line_end = tail.iter().take(LONGEST_TAIL).position(|&byte| byte == b'\n');
            if line_end.is_none() && tail.len() < LONGEST_TAIL {
                break at;
            }
            match line_end.and_then(|end| Some((end, str::from_utf8(&tail[..end]).ok()?.trim().parse().ok()?))) {
                Some((end, number)) => {
                    take(OutputPiece::Text(&rest[..at]));
                    take(OutputPiece::Mark(number));
                    rest = &tail[end + 1..];
                }
                None => {
                    take(OutputPiece::Text(&rest[..at + marker.len()]));
                    rest = tail;
                }
            }
        };
        take(OutputPiece::Text(&rest[..hold_from]));
        self.held[stream as usize] = rest[hold_from..].to_vec();
    }

    /// What was held back, once the stream has ended.
    pub fn rest(&self, stream: Stream) -> &[u8] {
        &self.held[stream as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(chunks: std::slice::Chunks<'_, u8>) -> (Vec<u8>, Vec<(usize, u32)>) {
        let mut marks = Marks::new("<end:");
        let mut text = Vec::new();
        let mut found = Vec::new();
        for chunk in chunks {
            marks.split(Stream::Stdout, chunk, |piece| match piece {
                OutputPiece::Text(bytes) => text.extend(bytes),
                OutputPiece::Mark(number) => found.push((text.len(), number)),
            });
        }
        text.extend(marks.rest(Stream::Stdout));
        (text, found)
    }

    #[test]
    fn marks_leave_the_text_around_them_whole() {
        let (text, found) = read(b"a<en<end:7\n<end:x\n<end:255\r\nb<e".chunks(1));
        assert_eq!((&text[..], &found[..]), (&b"a<en<end:x\nb<e"[..], &[(4, 7), (11, 255)][..]));
    }

    #[test]
    fn packet_boundaries_change_nothing() {
        let pieces: [&[u8]; 8] = [b"<end:", b"<en", b"<", b"12", b"\n", b"\xff", b"99999999999", b"<end:3\n"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..3_000 {
            let bytes: Vec<u8> = (0..10).flat_map(|_| random.choice(pieces).unwrap()).copied().collect();
            assert_eq!(read(bytes.chunks(random.usize(1..9))), read(bytes.chunks(bytes.len())), "{bytes:?}");
        }
    }
}
