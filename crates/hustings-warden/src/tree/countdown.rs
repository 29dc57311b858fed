//! When to begin killing a tree that is bound to the lease, and when to ask for more stop time.
//!
//! The last signal must be out by the lease's `kill_at` plus the overrun that has been granted.
//! Whatever more the tree needs, the killing begins that much sooner.

use std::time::Duration;

use hustings_core::{Deadline, Instant, ProcessEnd};

use super::cost::overrun_for;
use crate::wait::{AT_ONCE, NEVER};

/// The kill margin has room for this much.
const SPARE: Duration = Duration::from_millis(2);
/// A tree that takes no longer than this, or than an eighth of its lease, asks for no stop time.
const SMALL: Duration = Duration::from_millis(50);
/// For this long after a request, a tree is not killed for its size while the lease is renewed.
const GRANT_WAIT: Duration = Duration::from_secs(2);

/// The lease, as one tree sees it.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub deadline: Deadline,
    pub overrun: Duration,
    pub time_to_kill: Duration,
}

impl Budget {
    fn begin_at(self) -> Instant {
        self.deadline.kill_at - self.time_to_kill.saturating_sub(self.overrun.saturating_add(SPARE))
    }
}

#[derive(Debug)]
pub struct Countdown {
    /// How long before `stop_at` the tree started.
    fresh: Duration,
    asked: Duration,
    grant_due: Instant,
    counted_at: Instant,
}

impl Countdown {
    /// For a tree that starts `now`. The grant of the overrun at start follows in a moment.
    pub fn new(deadline: Deadline, now: Instant) -> Self {
        Self {
            fresh: deadline.stop_at.since(now),
            asked: Duration::ZERO,
            grant_due: now + GRANT_WAIT,
            counted_at: AT_ONCE,
        }
    }

    pub fn kill_at(&self, budget: Budget) -> Instant {
        // With only a third of the lease left, a renewal has been missed.
        let missed_at = budget.deadline.stop_at - self.fresh / 3;
        budget.begin_at().max(missed_at.min(self.grant_due))
    }

    /// Whether the tree has outgrown its stop time, and should not grow until more is granted.
    pub fn awaits_grant(&self, budget: Budget, now: Instant) -> bool {
        let short = self.asked > budget.overrun && budget.begin_at() < budget.deadline.stop_at;
        short && now < self.grant_due
    }

    /// The overrun that the tree needs, each time that it is a higher one.
    pub fn request(&mut self, budget: Budget, now: Instant) -> Option<Duration> {
        let wanted = overrun_for(budget.time_to_kill);
        let small = (self.fresh / 8).clamp(SPARE, SMALL);
        (budget.time_to_kill > small && wanted > self.asked).then(|| {
            (self.asked, self.grant_due) = (wanted, now + GRANT_WAIT);
            wanted
        })
    }

    /// The tree is counted afresh when the lease is being lost.
    pub fn count_at(&self, lease: Deadline) -> Instant {
        if lease.stop_at > self.counted_at { lease.stop_at } else { NEVER }
    }

    pub const fn note_count(&mut self, now: Instant) {
        self.counted_at = now;
    }

    /// What to say of a tree that its size has killed at `now`, under a lease that still held.
    pub fn complaint(&self, budget: Budget, now: Instant) -> Option<ProcessEnd> {
        (self.kill_at(budget)..budget.deadline.stop_at).contains(&now).then(|| {
            ProcessEnd::Failed(format!(
                "it may take {} ms to kill, for its size or a CPU quota, and only {} ms of stop \
                 time were granted; use a longer lease or real-time priority",
                budget.time_to_kill.as_millis(),
                budget.overrun.as_millis()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::cost::{Scheduling, Size};
    use super::*;

    fn at(millis: u64) -> Instant {
        Duration::from_millis(10_000 + millis).into()
    }

    fn budget(time_to_kill: u64, overrun: u64) -> Budget {
        Budget {
            deadline: Deadline { stop_at: at(600), kill_at: at(750) },
            overrun: Duration::from_millis(overrun),
            time_to_kill: Duration::from_millis(time_to_kill),
        }
    }

    #[test]
    fn a_kill_begins_sooner_by_what_the_overrun_lacks_and_too_large_a_tree_gets_a_complaint() {
        let countdown = Countdown::new(budget(0, 0).deadline, AT_ONCE);
        for (budget, begins, complains) in [
            (budget(2, 0), 750, false),
            (budget(52, 0), 700, false),
            (budget(402, 500), 750, false),
            (budget(402, 0), 350, true),
            (budget(702, 500), 550, true),
        ] {
            assert_eq!(countdown.kill_at(budget), at(begins));
            assert_eq!(countdown.complaint(budget, at(begins)).is_some(), complains);
            assert_eq!(countdown.complaint(budget, at(begins - 1)), None);
        }
    }

    #[test]
    fn a_tree_that_has_just_asked_is_spared_until_a_renewal_is_missed() {
        let mut countdown = Countdown::new(budget(0, 0).deadline, at(0));
        assert_eq!(countdown.request(budget(400, 0), at(0)), Some(Duration::from_secs(1)));
        assert_eq!(countdown.request(budget(600, 0), at(1)), None);
        assert_eq!(countdown.kill_at(budget(600, 0)), at(400));
        assert!(countdown.awaits_grant(budget(600, 0), at(1)));
        assert!(!countdown.awaits_grant(budget(600, 1000), at(1)));
        assert!(!countdown.awaits_grant(budget(600, 0), at(2000)));
    }

    #[test]
    fn only_a_large_job_or_a_quota_asks_for_stop_time() {
        for (prompt, quota, threads, targets, millis) in [
            (true, None, 5000, 500, 0),
            (true, None, 2000, 2000, 250),
            (false, None, 100, 10, 0),
            (false, None, 2000, 0, 2000),
            (false, None, 500, 500, 2000),
            (false, Some(25), 17, 0, 500),
        ] {
            let size = Size { threads, targets, takes_walk: false };
            let time_to_kill = Scheduling::fixed(prompt, quota).time_to_kill(size);
            let budget = Budget { time_to_kill, ..budget(0, 0) };
            let asked = Countdown::new(budget.deadline, at(0)).request(budget, at(0));
            assert_eq!(asked.unwrap_or_default().as_millis(), millis, "{size:?}");
        }
    }
}
