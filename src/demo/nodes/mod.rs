//! Simulated nodes behind a real SSH server on loopback. Nothing is ever executed.
