//! The state file, whole and damaged.
