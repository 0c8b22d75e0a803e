//! Reaching a real PuppetDB in each of its guises, and what comes back masked.

mod demo;
mod doctor;
mod empty;
mod log;
mod masking;
mod tls;
