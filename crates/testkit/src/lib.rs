//! Test hosts, faults, a recording job and an overlap checker.
