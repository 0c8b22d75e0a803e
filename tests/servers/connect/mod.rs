//! Reaching a real PuppetDB in each of its guises, and what comes back masked.

mod doctor;
mod empty;
mod masking;
mod tls;
