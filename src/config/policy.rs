//! The system policy, and the permits that only it can issue.
