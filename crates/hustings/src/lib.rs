//! Leader election with a majority lease and a fencing term, with no server to run.
