//! Tests of bolt.
