//! Bolt's inventory, tasks and plans, read into our types, and the steps that carry them out.
