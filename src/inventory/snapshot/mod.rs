//! Saved fleets in SQLite, and the engine that answers PQL from them.
