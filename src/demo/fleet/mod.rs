//! A seeded, believable fleet in PuppetDB's command formats.
