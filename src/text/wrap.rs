//! Long text, broken into lines.

use unicode_segmentation::UnicodeSegmentation;

use super::{safe_line, width};

/// Safe lines of at most `cells` cells. Only a word that is longer than a line is broken inside.
pub fn wrap(text: &str, cells: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in safe_line(text).split_inclusive(' ') {
        let pieces = if width(word.trim_end()) > cells { word.graphemes(true).collect() } else { vec![word] };
        for piece in pieces {
            if used > 0 && piece != " " && used + width(piece.trim_end()) > cells {
                lines.push(std::mem::take(&mut line).trim_end().to_owned());
                used = 0;
            }
            line += piece;
            used += width(piece);
        }
    }
    lines.push(line.trim_end().to_owned());
    lines
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn lines_break_at_spaces_and_count_cells() {
        assert_eq!(wrap("one two three", 7), ["one two", "three"]);
        assert_eq!(wrap("山田太郎 a\x1b", 5), ["山田", "太郎", "a\\e"]);
    }
}
