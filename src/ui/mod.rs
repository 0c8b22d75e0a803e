//! The console's state and drawing. It does no I/O itself: screens ask for it through effects.
