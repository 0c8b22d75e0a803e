//! What was typed into a form that has closed, for when it opens again.

use std::any::Any;
use std::cell::RefCell;

/// Each with a key that tells its form from the others.
#[derive(Default)]
pub struct KeptForms(RefCell<Vec<Box<dyn Any>>>);

impl KeptForms {
    pub fn keep<K: Any + PartialEq, T: Any>(&self, key: K, typed: T) {
        self.take::<K, T>(&key);
        self.0.borrow_mut().push(Box::new((key, typed)));
    }

    pub fn take<K: Any + PartialEq, T: Any>(&self, key: &K) -> Option<T> {
        let mut forms = self.0.borrow_mut();
        let at = forms.iter().position(|form| form.downcast_ref::<(K, T)>().is_some_and(|(kept, _)| kept == key))?;
        forms.swap_remove(at).downcast::<(K, T)>().ok().map(|form| form.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_is_taken_once_as_it_was_last_kept() {
        let forms = KeptForms::default();
        for (key, typed) in [("a", "old"), ("b", "other"), ("a", "new")] {
            forms.keep(key, typed);
        }
        assert_eq!(["a", "a", "b"].map(|key| forms.take(&key)), [Some("new"), None, Some("other")]);
    }
}
