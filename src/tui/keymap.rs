//! Keys, and the actions that they stand for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;

use super::Action;
use crate::config::console::Collection;
use crate::problem::Result;
use crate::text;

const KEYMAPS: Collection = Collection {
    kind: "keymap",
    embedded: &[
        ("default", include_str!("../../keymaps/default.toml")),
        ("emacs", include_str!("../../keymaps/emacs.toml")),
    ],
};

/// A key as every terminal reports it: Shift is folded into the character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    fn from(KeyEvent { mut code, mut modifiers, .. }: KeyEvent) -> Self {
        if code == KeyCode::Tab && modifiers.contains(KeyModifiers::SHIFT) {
            code = KeyCode::BackTab;
        }
        if matches!(code, KeyCode::Char(_) | KeyCode::BackTab) {
            modifiers.remove(KeyModifiers::SHIFT);
        }
        Self { code, modifiers }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        // crokey folds case, but here `G` and `g` are different keys.
        if let Ok(character) = written.parse() {
            return Ok(Self { code: KeyCode::Char(character), modifiers: KeyModifiers::NONE });
        }
        match crokey::parse(written) {
            Ok(key) if key.is_ansi_compatible() => Ok(KeyEvent::new(*key.codes.first(), key.modifiers).into()),
            _ => Err(format!("{written:?} is not a key: write one like \"x\", \"X\", \"ctrl-x\", \"enter\" or \"f5\"")),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            KeyCode::Char(character) if self.modifiers.is_empty() && character != ' ' => write!(f, "{character}"),
            code => f.write_str(&crokey::KeyCombination::new(code, self.modifiers).to_string().to_lowercase()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Keymap(BTreeMap<Action, Vec<Key>>);

impl Keymap {
    pub fn load(name: &str, config_dir: Option<&Path>) -> Result<Self> {
        let mut keymap = BTreeMap::<Action, Vec<Key>>::new();
        for layer in KEYMAPS.layers(name, config_dir)? {
            let written: BTreeMap<WrittenAction, WrittenKeys> = text::file::parse_toml(&layer.text, &layer.name)?;
            // A key that a later file gives to an action must not stay with an earlier rival that would beat it.
            for (WrittenAction(action), WrittenKeys(keys)) in &written {
                let before = keymap.get(action).cloned().unwrap_or_default();
                let is_taken = |key: &Key| keys.contains(key) && !before.contains(key);
                for bound in keymap.values_mut() {
                    bound.retain(|key| !is_taken(key));
                }
            }
            keymap.extend(written.into_iter().map(|(action, keys)| (action.0, keys.0)));
        }
        Ok(Self(keymap))
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        self.0.get(&action).map_or(&[], Vec::as_slice)
    }

    /// What to press for `action`: its first key, or its name in the palette.
    pub fn hint(&self, action: Action) -> String {
        self.keys(action).first().map_or_else(|| format!(":{}", action.name()), Key::to_string)
    }

    /// Every key of `action`, for the help and the key reference.
    pub fn all_keys(&self, action: Action) -> Vec<String> {
        self.keys(action).iter().map(Key::to_string).collect()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct WrittenAction(Action);

impl TryFrom<String> for WrittenAction {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse().map(Self).map_err(|_| format!("there is no action named {name:?}; docs/keys.md lists them"))
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a key in quotes, or a list of them")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

#[derive(Deserialize)]
#[serde(try_from = "OneOrMore")]
struct WrittenKeys(Vec<Key>);

impl TryFrom<OneOrMore> for WrittenKeys {
    type Error = String;

    fn try_from(written: OneOrMore) -> Result<Self, String> {
        let keys = match written {
            OneOrMore::One(key) => vec![key],
            OneOrMore::More(keys) => keys,
        };
        keys.iter().map(|key| key.parse()).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_action_has_a_key_and_help_in_every_keymap() {
        for (name, _) in KEYMAPS.embedded {
            let keymap = Keymap::load(name, None).unwrap();
            for &action in Action::VARIANTS {
                assert!(!keymap.keys(action).is_empty() && !action.help().is_empty(), "{name}: {action:?}");
            }
        }
    }

    #[test]
    fn shift_tab_is_the_key_that_terminals_send() {
        assert_eq!("shift-tab".parse(), Ok(Key::from(KeyEvent::new(KeyCode::BackTab, KeyModifiers::SHIFT))));
    }

    #[test]
    fn shift_is_part_of_the_character() {
        let pressed = Key::from(KeyEvent::new(KeyCode::Char('G'), KeyModifiers::SHIFT));
        assert_eq!("G".parse(), Ok(pressed));
        assert_eq!("Shift-g".parse(), Ok(pressed));
        assert_ne!("g".parse(), Ok(pressed));
    }
}
