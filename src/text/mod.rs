//! Outside text on its way in (files that people write) and out (terminals, CSV cells, file names).
//!
//! Read every such file with [`file::read`], and pass whatever a node or a user wrote through [`safe_line`] or [`fit`]
//! before it is shown. `human` reads and prints counts, sizes and times; `fold` shortens lists of host names.

mod diff;
pub mod file;
mod fold;
mod human;
mod json;
pub mod own_name;
mod safe;
pub mod secrets;
pub mod url_password;
pub mod version;
mod wrap;

pub use diff::{DiffLine, diff};
pub use fold::{Folded, ListedNames, fold_names};
pub use human::{age, bytes, count_of, duration, parse_ago, parse_duration, parse_size, thousands};
pub use json::{JsonArray, safe_json};
pub use safe::{csv_cell, file_name, fit, safe_block, safe_line, width};
pub use wrap::{wrap, wrap_parts};

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}

/// Orders `web2` before `web10`.
pub fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    use std::cmp::Ordering::Equal;
    let mut a_rest = a.as_bytes();
    let mut b_rest = b.as_bytes();
    while let (Some(x), Some(y)) = (a_rest.first(), b_rest.first()) {
        let (order, a_used, b_used) = if x.is_ascii_digit() && y.is_ascii_digit() {
            let (x, a_used) = leading_number(a_rest);
            let (y, b_used) = leading_number(b_rest);
            (x.len().cmp(&y.len()).then_with(|| x.cmp(y)), a_used, b_used)
        } else {
            (x.cmp(y), 1, 1)
        };
        if order != Equal {
            return order;
        }
        a_rest = &a_rest[a_used..];
        b_rest = &b_rest[b_used..];
    }
    a_rest.len().cmp(&b_rest.len()).then_with(|| a.cmp(b))
}

/// The leading digits without their zero padding, and how many bytes they took with it.
fn leading_number(text: &[u8]) -> (&[u8], usize) {
    let used = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let zeros = text.iter().take_while(|&&byte| byte == b'0').count();
    (&text[zeros..used], used)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_sort_by_value_whatever_their_padding() {
        let mut names = ["web10", "web2", "db", "web002a", "web", "web02", "8.10", "8.9"];
        names.sort_by(|a, b| super::natural_order(a, b));
        assert_eq!(names, ["8.9", "8.10", "db", "web", "web02", "web2", "web002a", "web10"]);
    }
}
