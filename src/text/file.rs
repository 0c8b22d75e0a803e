//! The one reader for text files that people write.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::problem::{Problem, Result, ResultExt};

/// Far above any settings, inventory or data file in real use.
pub const USUAL_LIMIT: u64 = 16 << 20;

/// UTF-8 text of at most [`USUAL_LIMIT`] bytes, without a byte-order mark and with LF line ends.
pub fn read(path: &Path) -> Result<String> {
    read_from(File::open(path).map_err(|error| unreadable(path, &error))?, &path.display().to_string(), USUAL_LIMIT)
}

/// As [`read`], for a file that need not exist.
pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    match File::open(path) {
        Ok(file) => read_from(file, &path.display().to_string(), USUAL_LIMIT).map(Some),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(unreadable(path, &error)),
    }
}

/// As [`read`], from any stream, which errors call `name`.
pub fn read_from(input: impl Read, name: &str, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(limit + 1).read_to_end(&mut bytes).or_usage(format!("cannot read {name}"))?;
    if bytes.len() as u64 > limit {
        return Err(Problem::usage(format!("{name} is larger than the limit of {}", super::bytes(limit)))
            .next("Check that it is the right file."));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = 1 + memchr::memchr_iter(b'\n', &error.as_bytes()[..error.utf8_error().valid_up_to()]).count();
        Problem::usage(format!("{name}, line {line}: not UTF-8 text")).next("Save the file as UTF-8.")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The readers above drop one, but other programs may not.
pub fn has_byte_order_mark(path: &Path) -> bool {
    let mut start = [0; 3];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == "\u{feff}".as_bytes()
}

/// The text that an argument of `@FILE`, or of `-` for standard input, stands for. Any other stands for itself.
pub fn text_behind(argument: &str) -> Result<Option<String>> {
    match argument.strip_prefix('@') {
        // The shell leaves a `~` alone behind the `@`.
        Some(path) => match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => read(&home.join(rest)).map(Some),
            None => read(path.as_ref()).map(Some),
        },
        None if argument == "-" => read_from(std::io::stdin(), "standard input", USUAL_LIMIT).map(Some),
        None => Ok(None),
    }
}

/// A TOML document, with errors that name the file and the line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str, name: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| toml_problem(&error, text, name))
}

pub fn toml_problem(error: &toml::de::Error, text: &str, name: &str) -> Problem {
    let line = error.span().map(|span| line_at(text, span.start));
    let place = line.map_or(name.into(), |line| format!("{name}, line {line}"));
    // It comes with text from a web page and looks like a space, so the parser's own words only mislead.
    let has_no_break_space =
        line.and_then(|line| text.lines().nth(line - 1)).is_some_and(|line| line.contains('\u{a0}'));
    Problem::usage(error.message().trim_end()).within(place).next(match has_no_break_space {
        true => "That line holds a no-break space. Type a plain space in its place.",
        false => "Correct that line and try again.",
    })
}

/// The line, counted from 1, that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

fn unreadable(path: &Path, error: &std::io::Error) -> Problem {
    Problem::usage(format!("cannot read {}: {error}", path.display())).next("Check the path and its permissions.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_file_reads_like_a_clean_one() {
        assert_eq!(read_from(&b"\xef\xbb\xbfa\r\nb\r\n"[..], "f", 99).unwrap(), "a\nb\n");
    }

    #[test]
    fn a_no_break_space_is_named() {
        let problem = parse_toml::<toml::Table>("a = 1\nb =\u{a0}'x'\n", "f").unwrap_err();
        assert!(problem.cause.starts_with("f, line 2: "), "{problem}");
        assert!(problem.next_step.unwrap().contains("no-break space"));
    }

    #[test]
    fn other_encodings_and_huge_files_are_named() {
        assert_eq!(read_from(&b"a\n\xe9"[..], "f", 99).unwrap_err().cause, "f, line 2: not UTF-8 text");
        assert_eq!(read_from(std::io::repeat(b'a'), "f", 9).unwrap_err().cause, "f is larger than the limit of 9 B");
    }
}
