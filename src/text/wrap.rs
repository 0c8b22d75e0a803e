//! Long text, broken into lines.

use unicode_segmentation::UnicodeSegmentation;

use super::{safe_line, width};

/// Safe lines of at most `cells` cells. Only a word that is longer than a line is broken inside.
pub fn wrap(text: &str, cells: usize) -> Vec<String> {
    let plain = |line: Vec<(String, ())>| line.first().map_or("", |(text, ())| text.trim_end()).to_owned();
    wrap_parts(&[(text, ())], cells).into_iter().map(plain).collect()
}

/// As [`wrap`], for text in parts that each have a style. A line keeps the space at its end if that fits.
pub fn wrap_parts<S: Copy + PartialEq>(parts: &[(impl AsRef<str>, S)], cells: usize) -> Vec<Vec<(String, S)>> {
    let cells = cells.max(2);
    let mut lines = Vec::new();
    let mut line = Vec::<(String, S)>::new();
    let mut used = 0;
    for (part, style) in parts {
        for word in safe_line(part.as_ref()).split_inclusive(' ') {
            for piece in pieces(word, cells) {
                if used > 0 && used + width(piece.trim_end()) > cells {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                let piece = if used + width(piece) > cells { piece.trim_end() } else { piece };
                used += width(piece);
                match line.last_mut() {
                    Some((last, last_style)) if last_style == style => last.push_str(piece),
                    _ => line.push((piece.into(), *style)),
                }
            }
        }
    }
    lines.push(line);
    lines
}

/// A word that is longer than a line breaks after its commas and slashes, and only then anywhere.
fn pieces(word: &str, cells: usize) -> Vec<&str> {
    let fits = |text: &str| width(text.trim_end()) <= cells;
    if fits(word) {
        return vec![word];
    }
    let parts = word.split_inclusive([',', '/']);
    parts.flat_map(|part| if fits(part) { vec![part] } else { part.graphemes(true).collect() }).collect()
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn lines_break_at_spaces_and_count_cells() {
        assert_eq!(wrap("one two three", 7), ["one two", "three"]);
        assert_eq!(wrap("db[001,002,003]", 9), ["db[001,", "002,003]"]);
        assert_eq!(wrap("山田太郎 a\x1b", 5), ["山田", "太郎", "a\\e"]);
    }
}
