//! Small questions and answers that any screen can open. A dialog that is cancelled never calls back.
//!
//! Start at [`prompt`](fn@prompt) to ask for text, [`choose`] for one of many, and [`confirm`] for yes or no.

mod export;
mod message;
mod picker;
mod prompt;

pub use export::{export, export_fetched};
pub use message::{confirm, problem, text_page};
pub use picker::{Picker, choose};
pub use prompt::{Prompt, parsed_prompt, prompt};
