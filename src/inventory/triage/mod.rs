//! What is wrong with a fleet and why: failure causes, drift, flapping and rollouts.
