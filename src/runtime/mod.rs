//! The console's event loop, effect runner and terminal guard.
