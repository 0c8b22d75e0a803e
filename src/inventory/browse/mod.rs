//! Typed queries for reports, events, facts, catalogs, classes and packages.
