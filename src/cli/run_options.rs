//! The options that every kind of run takes.
