//! PuppetDB's other query form, nested JSON arrays. Puppetboard's presets may use it, and large queries need it.
//!
//! Start at [`from_json_form`] or [`to_json_form`].

mod read;
mod write;

pub use read::from_json_form;
pub use write::{request_form, to_json_form};
