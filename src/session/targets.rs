//! Turns selectors, names and Bolt's inventory into frozen targets.
