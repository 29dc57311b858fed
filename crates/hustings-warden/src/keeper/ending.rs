//! The end of a leadership, and the same steps at start in case the member died leading.
//!
//! Duties stop in the order job, addresses, demote, watchdog. When the stop is not planned, the
//! addresses do not wait for the job.

use std::mem;
use std::time::Duration;

use hustings_core::{Cause, Deadline, DutyEvent, Instant, Report, Term};

use super::duties::{Duties, Phase};
use crate::duty::{Hook, Reason};
use crate::wait::{AT_ONCE, Interest, NEVER, now};

/// A tree that lives this long after SIGKILL is stuck.
pub const STUCK_AFTER: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// With the node dead, nobody else would try again.
const TRIES_ALONE: u32 = 3;
/// Getting ready for the next leadership waits this long, so as not to slow the successor's start.
const REST: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(super) struct Ending {
    term: Term,
    reason: Reason,
    /// The node awaits a `Gone`.
    owed: bool,
    /// When the job is killed, if the lease lasts that long.
    limit: Instant,
    promote: Option<Hook>,
    demote: Option<Hook>,
    addresses: Progress,
    demotion: Progress,
    stuck: bool,
    failures: u32,
    /// When the failed steps are tried again.
    retry_at: Instant,
    /// When the tree that is awaited counts as stuck.
    stuck_at: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    /// It waits for the job to drain.
    Deferred,
    Due,
    Failed,
    Done,
}

impl Ending {
    pub fn new(term: Term, cause: Cause, limit: Instant, promote: Option<Hook>) -> Self {
        let planned = !matches!(cause, Cause::LeaseLost | Cause::NodeLost | Cause::WardenLost);
        let addresses = if planned { Progress::Deferred } else { Progress::Due };
        let reason = Reason::Ended(cause);
        Self { term, reason, owed: true, limit, promote, addresses, ..Self::at_start() }
    }

    pub const fn at_start() -> Self {
        Self {
            term: Term(0),
            reason: Reason::Startup,
            owed: false,
            limit: AT_ONCE,
            promote: None,
            demote: None,
            addresses: Progress::Due,
            demotion: Progress::Due,
            stuck: false,
            failures: 0,
            retry_at: NEVER,
            stuck_at: NEVER,
        }
    }

    pub const fn owes_report(&self) -> bool {
        self.owed
    }

    /// The node has died while the job drains.
    pub fn hurry(&mut self, limit: Instant) {
        self.limit = self.limit.min(limit);
        if self.addresses == Progress::Deferred {
            self.addresses = Progress::Due;
        }
    }

    /// Whether a warden that is leaving for `cause` has tried enough. The shepherd of a stuck tree
    /// stays behind, with the lock.
    pub fn gives_up(&self, cause: Cause) -> bool {
        let tries = if cause == Cause::NodeLost { TRIES_ALONE } else { 1 };
        let hook_runs = self.demote.as_ref().is_some_and(|_| self.stuck_at != NEVER);
        !hook_runs && (self.failures >= tries || self.stuck && cause != Cause::NodeLost)
    }

    pub fn interest<'a>(&'a self, deadline: Deadline, interest: &mut Interest<'a>) {
        self.promote.iter().chain(&self.demote).for_each(|hook| hook.interest(interest));
        interest.at(self.retry_at.min(self.stuck_at));
        if self.addresses == Progress::Deferred {
            interest.at(deadline.stop_at.min(self.limit));
        }
    }

    fn note_failure(&mut self, now: Instant) {
        if self.retry_at == NEVER {
            self.retry_at = now + (FIRST_RETRY * (1 << self.failures.min(8))).min(LONGEST_RETRY);
            self.failures = self.failures.saturating_add(1);
        }
    }
}

impl Duties {
    /// Takes the ending as far as it can go now.
    pub(super) fn end(&mut self) {
        if !matches!(self.phase, Phase::Ending(_)) {
            return;
        }
        let idle = Phase::Idle { review_at: now() + REST };
        let Phase::Ending(mut ending) = mem::replace(&mut self.phase, idle) else { return };
        if self.take_steps(&mut ending) {
            self.nursery.slate.set_on_duty(None);
            self.watchdog.disarm(&mut self.out);
            if ending.owed {
                self.out.report(Report::Gone { term: ending.term, clean: true });
            } else {
                self.phase = Phase::Idle { review_at: AT_ONCE };
            }
            return self.adopt_plan();
        }
        if ending.stuck || ending.failures > 0 {
            if mem::take(&mut ending.owed) {
                self.out.report(Report::Gone { term: ending.term, clean: false });
            }
            self.fitness.tell(Report::Unfit { idle: false }, &mut self.out);
        }
        self.phase = Phase::Ending(ending);
    }

    /// Returns whether every duty is known to be gone.
    fn take_steps(&mut self, ending: &mut Ending) -> bool {
        let (now, deadline) = (now(), self.nursery.slate.deadline());
        if now >= ending.retry_at {
            ending.retry_at = NEVER;
            for step in [&mut ending.addresses, &mut ending.demotion] {
                if *step == Progress::Failed {
                    *step = Progress::Due;
                }
            }
            // The operator may have mended the hook.
            self.adopt_plan();
        }
        Hook::finish(&mut ending.promote, &self.nursery, now, &mut self.out);
        let job_gone = self.job.finish(&self.nursery, &mut self.out);
        self.release_addresses(ending, job_gone || now >= deadline.stop_at.min(ending.limit));

        match Hook::finish(&mut ending.demote, &self.nursery, now, &mut self.out) {
            Some(true) => ending.demotion = Progress::Done,
            Some(false) => {
                ending.demotion = Progress::Failed;
                ending.note_failure(now);
            }
            None => {}
        }
        let job_killed_at = (!job_gone).then(|| ending.limit.min(deadline.kill_at));
        let job_over = job_killed_at.is_none_or(|killed_at| now >= killed_at + STUCK_AFTER);
        let hook_runs = ending.promote.is_some() || ending.demote.is_some();
        if ending.demotion == Progress::Due && job_over && !hook_runs {
            let (term, reason) = (ending.term, ending.reason);
            ending.demote = Hook::start(&mut self.nursery, &self.plan, term, reason, &mut self.out);
            if ending.demote.is_none() {
                ending.demotion = Progress::Done;
            }
        }

        let hooks = ending.promote.iter().chain(&ending.demote).map(Hook::limit);
        let limits = hooks.chain(job_killed_at).map(|limit| limit + STUCK_AFTER);
        ending.stuck_at = limits.clone().filter(|&at| at > now).min().unwrap_or(NEVER);
        if limits.into_iter().any(|at| at <= now) && !mem::replace(&mut ending.stuck, true) {
            self.out.event(DutyEvent::Stuck);
        }
        job_gone && ending.addresses == Progress::Done && ending.demotion == Progress::Done
    }

    fn release_addresses(&mut self, ending: &mut Ending, drained: bool) {
        if ending.addresses == Progress::Deferred && (drained || self.keep_addresses().is_err()) {
            ending.addresses = Progress::Due;
        }
        if ending.addresses == Progress::Due {
            ending.addresses = Progress::Done;
            if let Err(reason) = self.addresses.release(&mut self.out) {
                self.out.event(DutyEvent::Obstacle { reason });
                ending.addresses = Progress::Failed;
                ending.note_failure(now());
            }
        }
    }
}
