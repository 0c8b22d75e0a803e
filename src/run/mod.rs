//! One way to act: jobs, their scheduler and their journal.
