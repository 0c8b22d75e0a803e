//! Data that a screen has asked for, in each state that it can be in.

use jiff::Timestamp;
use ratatui::layout::Rect;

use super::{Canvas, Load, SharedState, take_rows};
use crate::problem::{Problem, Result};

#[derive(Clone, Copy, Debug)]
pub struct Freshness {
    pub loaded: Timestamp,
    /// The latest refresh failed.
    pub is_stale: bool,
}

/// What the console needs to know of a page's main [`Loadable`].
#[derive(Clone, Copy, Debug)]
pub enum LoadState {
    /// Still loading, or with nothing to load.
    NoData,
    /// An error shows in place of the data.
    Failed,
    Loaded(Freshness),
}

impl From<Option<Freshness>> for LoadState {
    fn from(freshness: Option<Freshness>) -> Self {
        freshness.map_or(Self::NoData, Self::Loaded)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Loadable<T> {
    #[default]
    Loading,
    Failed(Problem),
    Ready {
        value: T,
        loaded: Timestamp,
        failed_refresh: Option<Problem>,
    },
}

impl<T> Loadable<T> {
    /// Forgets the value if it no longer applies.
    pub fn start(&mut self, why: Load) {
        if why == Load::Fresh {
            *self = Self::Loading;
        }
    }

    /// A failed refresh keeps the old value, marked stale.
    pub fn finish(&mut self, result: Result<T>, shared: &SharedState) {
        match (result, self) {
            (Ok(value), this) => *this = Self::Ready { value, loaded: shared.clock().now, failed_refresh: None },
            (Err(problem), Self::Ready { failed_refresh, .. }) => *failed_refresh = Some(problem),
            (Err(problem), this) => *this = Self::Failed(problem),
        }
    }

    pub fn state(&self) -> LoadState {
        match self {
            Self::Failed(_) => LoadState::Failed,
            _ => self.freshness().into(),
        }
    }

    pub fn get(&self) -> Option<&T> {
        if let Self::Ready { value, .. } = self { Some(value) } else { None }
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        if let Self::Ready { value, .. } = self { Some(value) } else { None }
    }

    pub fn freshness(&self) -> Option<Freshness> {
        let Self::Ready { loaded, failed_refresh, .. } = self else { return None };
        Some(Freshness { loaded: *loaded, is_stale: failed_refresh.is_some() })
    }

    /// Draws "loading", the error or the stale warning. With a value to show, returns the area that is left for it.
    pub fn draw(&self, mut area: Rect, canvas: &mut Canvas) -> Option<Rect> {
        match self {
            Self::Loading => canvas.notice(area, "Loading…"),
            Self::Failed(problem) => _ = canvas.problem(area.inner(ratatui::layout::Margin::new(1, 0)), problem),
            Self::Ready { failed_refresh: None, .. } => return Some(area),
            Self::Ready { failed_refresh: Some(problem), .. } => {
                let warning = format!("⚠ stale, the refresh failed: {}", problem.to_string().replace('\n', " · "));
                let lines = super::Rich::new(warning, super::Tone::Warning).wrap(area.width.into());
                for line in lines.iter().take(2) {
                    _ = canvas.line(take_rows(&mut area, 1), line);
                }
                return Some(area);
            }
        }
        None
    }
}
