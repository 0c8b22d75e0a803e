//! A terminal's screen as an SVG picture, one line of text for each run of equal cells.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 18;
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

impl Palette {
    fn colour(&self, colour: Color, default: &str) -> String {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        let (red, green, blue) = match colour {
            Color::Default => return default.into(),
            Color::Idx(index @ 0..16) => return self.named[usize::from(index % 8)].into(),
            Color::Idx(index @ 16..232) => {
                (level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6))
            }
            Color::Idx(index) => [8 + 10 * (index - 232); 3].into(),
            Color::Rgb(red, green, blue) => (red, green, blue),
        };
        format!("#{red:02x}{green:02x}{blue:02x}")
    }

    /// The attributes of a cell's text, and its background.
    fn look(&self, cell: &Cell) -> (String, String) {
        let mut text = self.colour(cell.fgcolor(), self.text);
        let mut background = self.colour(cell.bgcolor(), self.background);
        if cell.inverse() {
            std::mem::swap(&mut text, &mut background);
        }
        let extras = [
            (cell.bold(), r#" font-weight="bold""#),
            (cell.dim(), r#" opacity=".6""#),
            (cell.underline(), r#" text-decoration="underline""#),
        ];
        let extras: String = extras.into_iter().filter_map(|(is_set, attribute)| is_set.then_some(attribute)).collect();
        (format!(r#"fill="{text}"{extras}"#), background)
    }
}

pub fn svg(screen: &Screen, palette: &Palette) -> String {
    let rows = screen.size().0.get();
    let columns = screen.size().1.get();
    let width = usize::from(columns) * CELL_WIDTH + 2 * MARGIN;
    let height = usize::from(rows) * CELL_HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" xml:space=\"preserve\" \
         font-family=\"DejaVu Sans Mono,Menlo,Consolas,monospace\" font-size=\"14.95\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"{}\"/>\n",
        palette.background
    );
    for row in 0..rows {
        let cells: Vec<&Cell> = (0..columns).filter_map(|column| screen.cell(row, column)).collect();
        let mut x = MARGIN;
        let y = MARGIN + usize::from(row) * CELL_HEIGHT;
        for run in cells.chunk_by(|a, b| palette.look(a) == palette.look(b)) {
            let (attributes, background) = palette.look(run[0]);
            let width = run.len() * CELL_WIDTH;
            if background != palette.background {
                writeln!(svg, r#"<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{background}" shape-rendering="crispEdges"/>"#)
                    .unwrap();
            }
            let text: String = run.iter().map(|cell| if cell.has_contents() { cell.contents() } else { " " }).collect();
            let text = text.trim_end();
            if !text.is_empty() {
                let length = text.chars().count() * CELL_WIDTH;
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                writeln!(svg, r#"<text x="{x}" y="{}" textLength="{length}" {attributes}>{text}</text>"#, y + 14)
                    .unwrap();
            }
            x += width;
        }
    }
    svg + "</svg>\n"
}
