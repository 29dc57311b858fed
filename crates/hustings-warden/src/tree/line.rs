//! What the warden and a shepherd say to each other.

use std::time::Duration;

use hustings_core::{Instant, ProcessEnd, Term};
use serde::{Deserialize, Serialize};

/// To a shepherd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instruction {
    /// Run the program, unless that is not possible before `not_after`.
    Start { term: Term, not_after: Instant, limit: Instant },
    /// Kill the tree at this instant. It also has the shepherd look at the lease again.
    Limit(Instant),
}

/// From a shepherd.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Word {
    /// The program runs, in the process with this id.
    Running(i32),
    /// The tree's calls cannot be watched, for this reason.
    Unwatched(String),
    /// The tree has grown, and needs this overrun.
    Needs(Duration),
    /// The lease's `stop_at` has passed.
    LeaseIsEnding,
    /// The tree was refused a priority as high as the shepherd's, which is this.
    RefusedPriority(u32),
    /// The first process has ended, and others remain.
    Exited(ProcessEnd),
    /// The tree is gone. This is how its first process ended.
    Gone(ProcessEnd),
}
