//! A series of screens as one SVG that plays in a loop. It needs no script, so it plays in an `<img>` on GitHub.

use std::time::Duration;

use indexmap::IndexMap;
use ratatui::buffer::Buffer;

use super::picture::{self, Elements, Palette};

pub struct Frame {
    pub screen: Buffer,
    pub lasts: Duration,
}

/// Each element is stored once, with the times at which it shows. A viewer that cannot animate shows the first frame.
pub fn svg(frames: &[Frame], palette: &Palette) -> String {
    let (backgrounds, texts): (Vec<_>, Vec<_>) =
        frames.iter().map(|frame| Elements::of(&frame.screen, palette)).map(|it| (it.backgrounds, it.texts)).unzip();
    let mut lines = Vec::new();
    for layer in [backgrounds, texts] {
        for (shows_in, elements) in group_by_frames(layer) {
            let display = display(shows_in[0]);
            lines.push(format!(r#"<g display="{display}">{}"#, animation(&shows_in, frames)));
            lines.extend(elements);
            lines.push("</g>".into());
        }
    }
    picture::document(frames[0].screen.area.as_size(), palette, &lines)
}

/// From each frame's elements, to the elements that show in the same frames.
fn group_by_frames(frames: Vec<Vec<String>>) -> IndexMap<Vec<bool>, Vec<String>> {
    let count = frames.len();
    let mut frames_of = IndexMap::new();
    for (frame, elements) in frames.into_iter().enumerate() {
        for element in elements {
            frames_of.entry(element).or_insert_with(|| vec![false; count])[frame] = true;
        }
    }
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (element, shows_in) in frames_of {
        groups.entry(shows_in).or_default().push(element);
    }
    groups
}

fn animation(shows_in: &[bool], frames: &[Frame]) -> String {
    let total: Duration = frames.iter().map(|frame| frame.lasts).sum();
    let mut values = Vec::new();
    let mut times = Vec::new();
    let mut start = Duration::ZERO;
    for (&is_shown, frame) in shows_in.iter().zip(frames) {
        if values.last() != Some(&display(is_shown)) {
            values.push(display(is_shown));
            times.push(format!("{:.3}", start.div_duration_f64(total)));
        }
        start += frame.lasts;
    }
    format!(
        r#"<animate attributeName="display" calcMode="discrete" values="{}" keyTimes="{}" dur="{}ms" repeatCount="indefinite"/>"#,
        values.join(";"),
        times.join(";"),
        total.as_millis()
    )
}

fn display(is_shown: bool) -> &'static str {
    if is_shown { "inline" } else { "none" }
}
