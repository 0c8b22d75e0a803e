//! Reaching a real PuppetDB in each of its guises, and what comes back masked.

mod doctor;
mod masking;
mod tls;
