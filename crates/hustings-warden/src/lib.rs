//! The process that starts a leader's duties and has them gone by the end of its lease.
