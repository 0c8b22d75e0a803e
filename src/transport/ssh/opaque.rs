//! Keeps russh's types out of the futures that use them, for the sake of build time.
//!
//! To prove that a future is `Send`, rustc proves it afresh for each value that the future holds, and for russh's key
//! and message types each proof is slow. Unhidden, those proofs took most of the time of checking this whole crate.
//! For the same reason, a function that awaits russh returns a boxed future.

use std::ops::DerefMut;

/// Used just like a `T`.
pub type Opaque<T> = Box<dyn DerefMut<Target = T> + Send + Sync>;

pub fn opaque<T: Send + Sync + 'static>(value: T) -> Opaque<T> {
    Box::new(Box::new(value))
}
