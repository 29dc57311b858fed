//! Tests of the package.
