//! The console's screen as an SVG picture, with one element for each run of cells that look the same.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 18;
const BASELINE: usize = 14;
const MARGIN: usize = 10;

/// The terminal's own colours, which the default theme leaves the choice to.
pub struct Palette {
    text: &'static str,
    background: &'static str,
    named: [&'static str; 8],
}

pub const DARK: Palette = Palette {
    text: "#d5dae3",
    background: "#14171d",
    named: ["#14171d", "#ff7b80", "#7ccf8d", "#f0c86a", "#74acff", "#bf9cf2", "#62c4dd", "#d5dae3"],
};

pub const LIGHT: Palette = Palette {
    text: "#272c35",
    background: "#fcfcfa",
    named: ["#272c35", "#c0202c", "#19733a", "#8c5f00", "#1a5bc4", "#7443b8", "#066b85", "#bfc5ce"],
};

#[derive(PartialEq)]
struct Look {
    text_attributes: String,
    background: String,
}

impl Palette {
    fn colour(&self, colour: Color, default: &str) -> String {
        let index = match colour {
            Color::Reset => return default.into(),
            Color::Rgb(red, green, blue) => return format!("#{red:02x}{green:02x}{blue:02x}"),
            Color::Indexed(index) => index,
            Color::Black | Color::DarkGray => 0,
            Color::Red | Color::LightRed => 1,
            Color::Green | Color::LightGreen => 2,
            Color::Yellow | Color::LightYellow => 3,
            Color::Blue | Color::LightBlue => 4,
            Color::Magenta | Color::LightMagenta => 5,
            Color::Cyan | Color::LightCyan => 6,
            Color::Gray | Color::White => 7,
        };
        // xterm's 256 colours: the named ones, a cube of 6 levels each way, and greys.
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        let [red, green, blue] = match index {
            0..16 => return self.named[usize::from(index % 8)].into(),
            16..232 => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
            232.. => [8 + 10 * (index - 232); 3],
        };
        self.colour(Color::Rgb(red, green, blue), default)
    }

    fn look(&self, cell: &Cell) -> Look {
        let mut text = self.colour(cell.fg, self.text);
        let mut background = self.colour(cell.bg, self.background);
        if cell.modifier.contains(Modifier::REVERSED) {
            std::mem::swap(&mut text, &mut background);
        }
        let mut text_attributes = if text == self.text { String::new() } else { format!(r#" fill="{text}""#) };
        for (modifier, attribute) in [
            (Modifier::BOLD, r#" font-weight="bold""#),
            (Modifier::DIM, r#" opacity=".6""#),
            (Modifier::UNDERLINED, r#" text-decoration="underline""#),
        ] {
            if cell.modifier.contains(modifier) {
                text_attributes += attribute;
            }
        }
        Look { text_attributes, background }
    }
}

/// A screen's SVG elements. Backgrounds go below all texts.
#[derive(Default)]
pub struct Elements {
    pub backgrounds: Vec<String>,
    pub texts: Vec<String>,
}

impl Elements {
    pub fn of(screen: &Buffer, palette: &Palette) -> Self {
        let mut elements = Self::default();
        for (row, cells) in screen.content.chunks(screen.area.width.into()).enumerate() {
            let mut x = MARGIN;
            for run in cells.chunk_by(|a, b| palette.look(a) == palette.look(b)) {
                elements.add(run, x, MARGIN + row * CELL_HEIGHT, palette);
                x += run.len() * CELL_WIDTH;
            }
        }
        elements
    }

    fn add(&mut self, run: &[Cell], x: usize, y: usize, palette: &Palette) {
        let Look { text_attributes, background } = palette.look(&run[0]);
        if background != palette.background {
            let width = run.len() * CELL_WIDTH;
            self.backgrounds
                .push(format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{background}"/>"#));
        }
        let padded: String = run.iter().map(Cell::symbol).collect();
        let text = padded.trim_matches(' ');
        if !text.is_empty() {
            let x = x + (padded.len() - padded.trim_start_matches(' ').len()) * CELL_WIDTH;
            let y = y + BASELINE;
            let length = text.chars().count() * CELL_WIDTH;
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            self.texts.push(format!(r#"<text x="{x}" y="{y}" textLength="{length}"{text_attributes}>{text}</text>"#));
        }
    }
}

pub fn svg(screen: &Buffer, palette: &Palette) -> String {
    let Elements { backgrounds, texts } = Elements::of(screen, palette);
    document(screen.area.as_size(), palette, &[backgrounds, texts].concat())
}

pub fn document(size: Size, palette: &Palette, elements: &[String]) -> String {
    let width = usize::from(size.width) * CELL_WIDTH + 2 * MARGIN;
    let height = usize::from(size.height) * CELL_HEIGHT + 2 * MARGIN;
    let Palette { text, background, .. } = palette;
    let elements = elements.join("\n");
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" xml:space="preserve" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14.95" fill="{text}" shape-rendering="crispEdges">
<rect width="100%" height="100%" rx="6" fill="{background}"/>
{elements}
</svg>
"#
    )
}
