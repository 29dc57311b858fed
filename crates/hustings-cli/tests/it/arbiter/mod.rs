//! Tests of the arbiter.
