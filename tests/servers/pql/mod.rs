//! Tests of pql.
