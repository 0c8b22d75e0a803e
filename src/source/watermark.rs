//! How far a view has followed the server, so that a refresh can ask only for what came since.

use jiff::{SignedDuration, Timestamp};

/// PuppetDB stamps data when it is queued, so a row may appear with a time that has already been asked about.
const OVERLAP: SignedDuration = SignedDuration::from_mins(2);
/// Catches what a queue longer than the overlap let through.
const RELOAD_AFTER: SignedDuration = SignedDuration::from_mins(15);

/// By the server's clock.
#[derive(Clone, Copy, Debug)]
pub struct Watermark {
    asked_for_all: Timestamp,
    asked_last: Timestamp,
}

impl Watermark {
    /// After asking for everything.
    pub fn new(now: Timestamp) -> Self {
        Self { asked_for_all: now, asked_last: now }
    }

    /// The time to ask from and the mark that follows, or `None` once it is time to ask for everything again.
    pub fn advanced(self, now: Timestamp) -> Option<(Timestamp, Self)> {
        (now.duration_since(self.asked_for_all) < RELOAD_AFTER)
            .then(|| (self.asked_last - OVERLAP, Self { asked_last: now, ..self }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refreshes_overlap_until_a_whole_load_is_due() {
        let minute = |minute: i64| Timestamp::from_second(minute * 60).unwrap();
        let (since, mark) = Watermark::new(minute(10)).advanced(minute(20)).unwrap();
        assert_eq!(since, minute(8));
        assert_eq!(mark.advanced(minute(24)).unwrap().0, minute(18));
        assert!(mark.advanced(minute(25)).is_none());
    }
}
