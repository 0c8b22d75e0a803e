//! What a node prints, on its way to a pane.

use pupdeck::run::journal::output::Frame;
use pupdeck::run::scrollback::{Colour, OutputLine, Pen, Scrollback};
use pupdeck::text;

fn lines_of<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<OutputLine> {
    let mut scrollback = Scrollback::new(usize::MAX);
    for chunk in chunks {
        scrollback.feed(Frame::Stdout, chunk);
    }
    scrollback.lines().iter().map(|line| OutputLine::clone(line)).collect()
}

fn shown(bytes: &[u8]) -> Vec<String> {
    lines_of([bytes]).into_iter().map(|line| line.text).collect()
}

#[test]
fn a_progress_line_is_redrawn_in_place() {
    assert_eq!(shown(b"10% of all\r99%\r\nlong line\r\x1b[Kdone\nab\x08c\td"), ["99% of all", "done", "ac      d"]);
}

#[test]
fn colours_become_pens() {
    let pen = |foreground, bold| Pen { foreground: Some(foreground), bold, ..Pen::default() };
    let line = &lines_of([&b"a\x1b[1;31mb\x1b[22;38;5;200mc\x1b[38:2::1:2:3md\x1b[me"[..]])[0];
    let pens = [
        pen(Colour::Indexed(1), true),
        pen(Colour::Indexed(200), false),
        pen(Colour::Rgb(1, 2, 3), false),
        Pen::default(),
    ];
    assert_eq!((line.text.as_str(), &line.pens), ("abcde", &(1..).zip(pens).collect()));
}

#[test]
fn sequences_that_drive_a_terminal_are_dropped() {
    assert_eq!(shown(b"\x1b]52;c;aGk=\x07\x1b[2J\x1b[5;5H\x1bP+q\x1b\\\x1b[?1049hok\x07\xe2\x80\xae"), ["ok\\u{202e}"]);
}

#[test]
fn an_endless_title_does_not_swallow_what_follows() {
    let flood = vec![b'x'; 70_000];
    assert_eq!(lines_of([&b"\x1b]0;"[..], &flood, b"visible\n"])[0].text, "visible");
}

#[test]
fn only_the_latest_lines_are_kept() {
    let mut scrollback = Scrollback::new(10_000);
    for number in 0..5000 {
        scrollback.feed(Frame::Stdout, format!("{number}\n").as_bytes());
    }
    let lines = scrollback.lines();
    assert!(lines.len() < 200);
    assert_eq!((lines[0].text.clone(), scrollback.dropped() + lines.len()), (scrollback.dropped().to_string(), 5000));
}

#[test]
fn any_bytes_give_safe_bounded_lines() {
    let pieces: Vec<&[u8]> = b"\x1b \x1b[ \x1b] \x1bP 38 48 ; : 2 5 65535 256 m K G C D \r \n \t \x08 \x07 \x9b \xc2\x9b \xe5\xb1\xb1 \xe5 \xcc\x81 \xe2\x80\xae \x7f a"
        .split(|&byte| byte == b' ')
        .collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let bytes: Vec<u8> =
            (0..random.usize(..80)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
        for line in lines_of(bytes.chunks(random.usize(1..20))) {
            assert_eq!(text::safe_line(&line.text), line.text, "{bytes:?}");
            assert!(
                line.text.chars().count() <= 4096 && line.pens.iter().all(|(at, _)| line.text.is_char_boundary(*at))
            );
        }
    }
}
