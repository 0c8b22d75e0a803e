//! The order of package versions. dpkg and rpm each have their own, and they differ.

use std::cmp::Ordering::{self, Equal, Greater, Less};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionOrder {
    Dpkg,
    Rpm,
}

/// `[EPOCH:]VERSION[-RELEASE]`
struct Parts<'a> {
    epoch: &'a str,
    version: &'a str,
    release: Option<&'a str>,
}

fn parts(text: &str) -> Parts<'_> {
    let is_epoch = |(epoch, _): &(&str, &str)| epoch.bytes().all(|byte| byte.is_ascii_digit());
    let (epoch, rest) = text.split_once(':').filter(is_epoch).unwrap_or(("", text));
    let (version, release) = rest.rsplit_once('-').map_or((rest, None), |(version, release)| (version, Some(release)));
    Parts { epoch, version, release }
}

/// `None` if it has none.
pub fn without_epoch(text: &str) -> Option<&str> {
    text.strip_prefix(parts(text).epoch)?.strip_prefix(':')
}

impl VersionOrder {
    /// For Puppet's name of a package provider.
    pub fn of_provider(provider: &str) -> Self {
        if ["rpm", "yum", "dnf", "tdnf", "zypper", "urpmi", "aptrpm"].contains(&provider) {
            Self::Rpm
        } else {
            Self::Dpkg
        }
    }

    pub fn compare(self, a: &str, b: &str) -> Ordering {
        let (a, b) = (parts(a), parts(b));
        let of_part = if self == Self::Dpkg { as_dpkg } else { as_rpm };
        let by_release = || match (self, a.release, b.release) {
            (Self::Rpm, None, Some(_)) => Less,
            (Self::Rpm, Some(_), None) => Greater,
            (_, a, b) => of_part(a.unwrap_or("").as_bytes(), b.unwrap_or("").as_bytes()),
        };
        as_numbers(a.epoch.as_bytes(), b.epoch.as_bytes())
            .then_with(|| of_part(a.version.as_bytes(), b.version.as_bytes()))
            .then_with(by_release)
    }
}

/// Takes the leading bytes that pass the test off `text`.
fn take<'a>(text: &mut &'a [u8], test: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| test(byte)).count());
    taken
}

fn as_numbers(mut a: &[u8], mut b: &[u8]) -> Ordering {
    take(&mut a, |&digit| digit == b'0');
    take(&mut b, |&digit| digit == b'0');
    (a.len(), a).cmp(&(b.len(), b))
}

fn as_dpkg<'a>(mut a: &'a [u8], mut b: &'a [u8]) -> Ordering {
    // A tilde, then the end, then letters, then the rest.
    let rank = |byte: Option<&u8>| match byte {
        Some(b'~') => (0, 0),
        None => (1, 0),
        Some(&byte) => (if byte.is_ascii_alphabetic() { 2 } else { 3 }, byte),
    };
    while !a.is_empty() || !b.is_empty() {
        let [x, y] = [&mut a, &mut b].map(|text| take(text, |byte| !byte.is_ascii_digit()));
        let by_text =
            (0..x.len().max(y.len())).map(|at| rank(x.get(at)).cmp(&rank(y.get(at)))).find(|order| order.is_ne());
        let order =
            by_text.unwrap_or_else(|| as_numbers(take(&mut a, u8::is_ascii_digit), take(&mut b, u8::is_ascii_digit)));
        if order.is_ne() {
            return order;
        }
    }
    Equal
}

fn as_rpm<'a>(mut a: &'a [u8], mut b: &'a [u8]) -> Ordering {
    // A tilde, then the end, then a caret, then letters, then a number.
    let rank = |text: &[u8]| match text.first() {
        Some(b'~') => 0,
        None => 1,
        Some(b'^') => 2,
        Some(byte) if byte.is_ascii_alphabetic() => 3,
        Some(_) => 4,
    };
    loop {
        for text in [&mut a, &mut b] {
            take(text, |byte| !byte.is_ascii_alphanumeric() && !b"~^".contains(byte));
        }
        let order = match (rank(a), rank(b)) {
            (1, 1) => return Equal,
            (0, 0) | (2, 2) => {
                (a, b) = (&a[1..], &b[1..]);
                Equal
            }
            (3, 3) => take(&mut a, u8::is_ascii_alphabetic).cmp(take(&mut b, u8::is_ascii_alphabetic)),
            (4, 4) => as_numbers(take(&mut a, u8::is_ascii_digit), take(&mut b, u8::is_ascii_digit)),
            (x, y) => x.cmp(&y),
        };
        if order.is_ne() {
            return order;
        }
    }
}
