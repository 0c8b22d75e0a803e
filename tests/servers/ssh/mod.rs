//! The SSH transport against real sshd and sudo.

mod client;
mod commands;
mod company;
mod estate;
mod faults;
mod host_keys;
mod logins;
mod program;
mod routes;
mod run_as;
mod soak;
mod stopping;
