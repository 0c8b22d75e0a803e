//! Named styles. Screens choose a [`Tone`] by meaning, and the theme decides how it looks.

use std::collections::HashMap;
use std::path::Path;

use ratatui::style::{Modifier, Style};
use serde::Deserialize;
use strum::EnumCount;

use crate::config::console::Collection;
use crate::problem::Result;
use crate::text;
use crate::views::display::Tone;

const THEMES: Collection = Collection {
    kind: "theme",
    embedded: &[
        ("default", include_str!("../../themes/default.toml")),
        ("dark", include_str!("../../themes/dark.toml")),
        ("light", include_str!("../../themes/light.toml")),
        ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ],
};

#[derive(Clone, Debug)]
pub struct Theme([Style; Tone::COUNT]);

impl Theme {
    pub fn load(name: &str, config_dir: Option<&Path>) -> Result<Self> {
        let mut styles = [Style::new(); Tone::COUNT];
        for layer in THEMES.layers(name, config_dir)? {
            let written: HashMap<Tone, WrittenStyle> = text::file::parse_toml(&layer.text, &layer.name)?;
            for (tone, style) in written {
                styles[tone as usize] = style.0;
            }
        }
        Ok(Self(styles))
    }

    /// The whole screen's colours. [`Tone::Text`] inherits them, so that it keeps a bar's or a row's background.
    pub fn base(&self) -> Style {
        self.0[Tone::Text as usize]
    }

    pub fn style(&self, tone: Tone) -> Style {
        if tone == Tone::Text { Style::new() } else { self.0[tone as usize] }
    }
}

/// A style as themes spell it: `bold red on black`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct WrittenStyle(Style);

impl TryFrom<String> for WrittenStyle {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let colour = |word: &str| {
            word.parse().map_err(|_| format!("{word:?} is not a colour: use a name, a number up to 255 or #rrggbb"))
        };
        let mut style = Style::new();
        let mut words = written.split_whitespace();
        while let Some(word) = words.next() {
            style = match Modifier::from_name(&word.to_uppercase()) {
                Some(modifier) => style.add_modifier(modifier),
                None if word.eq_ignore_ascii_case("on") => style.bg(colour(words.next().unwrap_or_default())?),
                None => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Color;

    use super::*;

    #[test]
    fn every_embedded_theme_names_every_tone() {
        for (name, text) in THEMES.embedded {
            let written: HashMap<Tone, WrittenStyle> = text::file::parse_toml(text, name).unwrap();
            assert_eq!(written.len(), Tone::COUNT, "{name}");
        }
    }

    #[test]
    fn the_users_file_is_laid_over_the_built_in_one_however_it_is_named_and_saved() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("themes")).unwrap();
        std::fs::write(folder.path().join("themes/dark.toml"), "\u{feff}\r\nfailed = 'blue'\r\n\r\n").unwrap();
        let theme = Theme::load("Dark", Some(folder.path())).unwrap();
        assert_eq!(theme.style(Tone::Failed), Style::new().fg(Color::Blue));
        assert_eq!(theme.base(), Theme::load("dark", None).unwrap().base());
    }

    #[test]
    fn a_style_is_modifiers_and_colours_in_any_case() {
        let style = WrittenStyle::try_from("Bold light-red ON #000080".to_owned()).unwrap().0;
        assert_eq!(style, Style::new().bold().fg(Color::LightRed).bg(Color::Rgb(0, 0, 128)));
    }
}
