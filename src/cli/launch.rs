//! Carries out a run without the console.
