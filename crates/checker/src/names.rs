//! The names that the application gives its objects.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use regex_lite::Regex;

/// An object's name. It is given after the object is made, and may be needed after it is gone.
#[derive(Debug, Default)]
pub struct Name {
    text: Mutex<Option<String>>,
    selected: AtomicBool,
}

impl Name {
    /// An empty `text` removes the name. `only` is the setting of that name.
    pub fn set(&self, text: &str, only: Option<&Regex>) {
        let selected = only.is_some_and(|pattern| pattern.is_match(text));
        self.selected.store(selected, Relaxed);
        *self.text.lock() = (!text.is_empty()).then(|| text.to_owned());
    }

    pub fn get(&self) -> Option<String> {
        self.text.lock().clone()
    }

    /// Whether it matches the `only` setting.
    pub fn is_selected(&self) -> bool {
        self.selected.load(Relaxed)
    }
}
