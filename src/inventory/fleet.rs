//! The node list, kept fresh by asking only for what changed.
