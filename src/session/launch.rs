//! Builds the runner: transport, journal store and policy.
