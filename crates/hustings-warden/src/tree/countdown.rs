//! When to begin killing a tree, so that the last signal is out by the lease's `kill_at`.
//!
//! One signal kills the first process group, whatever its size. A process outside it, a *stray*,
//! may take a walk over the whole tree and a signal of its own.

use std::time::Duration;

use hustings_core::{Deadline, Instant, ProcessEnd};

use crate::wait::{AT_ONCE, NEVER};

/// The time allowed for each process. Without real-time priority, a signal also waits for the
/// process before it to exit. `docs/benchmarks.md` has the measurements.
const PROMPT_KILL: Duration = Duration::from_micros(50);
const SLOW_KILL: Duration = Duration::from_micros(200);
/// The kill margin has room for this much.
const SPARE: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub struct Countdown {
    each: Duration,
    counted_at: Instant,
}

impl Countdown {
    pub const fn new(prompt: bool) -> Self {
        Self { each: if prompt { PROMPT_KILL } else { SLOW_KILL }, counted_at: AT_ONCE }
    }

    pub fn kill_at(&self, lease: Deadline, crowd: u32) -> Instant {
        lease.kill_at - (self.each * crowd).saturating_sub(SPARE)
    }

    /// The tree is counted afresh when the lease is being lost.
    pub fn count_at(&self, lease: Deadline) -> Instant {
        if lease.stop_at > self.counted_at { lease.stop_at } else { NEVER }
    }

    pub const fn note_count(&mut self, now: Instant) {
        self.counted_at = now;
    }

    /// What to say of a tree that its size has killed at `now`, under a lease that still held.
    pub fn complaint(&self, lease: Deadline, crowd: u32, now: Instant) -> Option<ProcessEnd> {
        (self.kill_at(lease, crowd)..lease.stop_at).contains(&now).then(|| {
            ProcessEnd::Failed(format!(
                "its {crowd} processes, in several groups, may take {} ms to kill, which \
                 was all that the lease had left; use a longer lease or real-time priority",
                (self.each * crowd).as_millis()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kill_begins_sooner_for_a_crowd_and_only_too_large_a_one_gets_a_complaint() {
        let at = |ms| Instant::from(Duration::from_millis(ms));
        let lease = Deadline { stop_at: at(780), kill_at: at(930) };
        for (prompt, crowd, begins, complains) in [
            (true, 40, 930, false),
            (true, 1000, 882, false),
            (false, 500, 832, false),
            (false, 1000, 732, true),
        ] {
            let countdown = Countdown::new(prompt);
            assert_eq!(countdown.kill_at(lease, crowd), at(begins));
            assert_eq!(countdown.complaint(lease, crowd, at(begins)).is_some(), complains);
            assert_eq!(countdown.complaint(lease, crowd, at(begins - 1)), None);
        }
    }
}
