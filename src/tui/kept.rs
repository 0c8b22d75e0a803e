//! What was typed into a form that has closed, for when it opens again.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;

/// By a name that tells each form from the others.
#[derive(Default)]
pub struct KeptForms(RefCell<HashMap<String, Box<dyn Any>>>);

impl KeptForms {
    pub fn keep(&self, name: &str, typed: impl Any) {
        self.0.borrow_mut().insert(name.into(), Box::new(typed));
    }

    pub fn take<T: Any>(&self, name: &str) -> Option<T> {
        self.0.borrow_mut().remove(name)?.downcast().ok().map(|typed| *typed)
    }
}
