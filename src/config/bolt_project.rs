//! Finds a Bolt project and merges its configuration files.
