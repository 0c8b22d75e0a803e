//! The servers that `tests/run` starts.
