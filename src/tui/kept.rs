//! What was typed into a form that has closed, for when it opens again.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;

/// By the form's title.
#[derive(Default)]
pub struct KeptForms(RefCell<HashMap<String, Box<dyn Any>>>);

impl KeptForms {
    pub fn keep(&self, title: &str, typed: impl Any) {
        self.0.borrow_mut().insert(title.into(), Box::new(typed));
    }

    pub fn take<T: Any>(&self, title: &str) -> Option<T> {
        self.0.borrow_mut().remove(title)?.downcast().ok().map(|typed| *typed)
    }
}
