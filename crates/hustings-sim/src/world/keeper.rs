//! The warden's part, at its worst: every SIGKILL lands as late as the margin allows, and other
//! duties use all of their overrun.

use std::collections::VecDeque;
use std::time::Duration;

use hustings_core::{Cause, Deadline, Instant, MemberId, Report, Term, Ticket, Timing};

use crate::script::Job;

/// How long a quick job takes to start or to stop.
const QUICK: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug)]
struct Duty {
    term: Term,
    deadline: Deadline,
    stage: Stage,
    /// The overrun that has been granted, all of which is used.
    overrun: Duration,
    /// Its node has died, so there is nobody to report to.
    orphan: bool,
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Starting {
        up_at: Instant,
    },
    Up,
    /// The job would exit at `exit_at`, and is killed at `limit` or at the deadline.
    Stopping {
        exit_at: Instant,
        limit: Instant,
    },
    /// Reported as not known to be gone.
    Stuck,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Keeper {
    /// How long past their job's end it asks that duties may live.
    pub overrun: Duration,
    /// How late its kill is: the whole margin of the shortest lease that any member has had.
    pub lateness: Duration,
    pub will: Option<(Ticket, Vec<MemberId>)>,
    /// What the node has yet to be told.
    pub reports: VecDeque<Report>,
    job: Job,
    duty: Option<Duty>,
}

impl Keeper {
    /// The term whose duties are alive.
    pub fn term(&self) -> Option<Term> {
        self.duty.map(|duty| duty.term)
    }

    /// Whether duties are alive that a node answers for, and that can be ended.
    pub fn is_serving(&self) -> bool {
        self.duty.is_some_and(|duty| !duty.orphan && !matches!(duty.stage, Stage::Stuck))
    }

    /// Whether duties have outlived every signal.
    pub fn is_stuck(&self) -> bool {
        self.duty.is_some_and(|duty| matches!(duty.stage, Stage::Stuck))
    }

    /// Whether its job outlives every signal.
    pub fn resists(&self) -> bool {
        self.job == Job::Stuck
    }

    pub fn set_job(&mut self, job: Job) {
        self.job = job;
        if self.is_stuck() && job != Job::Stuck {
            self.duty = None;
            self.greet();
        }
    }

    /// Tells a node whether it could start duties. An orphan's end is awaited first.
    pub fn greet(&mut self) {
        if self.duty.is_none() {
            self.reports.push_back(Report::Ready { overrun: self.overrun });
        } else if self.is_stuck() {
            self.reports.push_back(Report::Unfit { idle: false });
        }
    }

    /// Starts duties unless their time has passed, and says whether it did.
    pub fn start(&mut self, now: Instant, term: Term, deadline: Deadline) -> bool {
        if now >= deadline.stop_at {
            self.reports.push_back(Report::Gone { term, clean: true });
            return false;
        }
        let stage = Stage::Starting { up_at: now + QUICK };
        self.duty = Some(Duty { term, deadline, stage, overrun: Duration::ZERO, orphan: false });
        true
    }

    pub fn extend(&mut self, term: Term, deadline: Deadline) {
        if let Some(duty) = self.duty.as_mut().filter(|duty| duty.term == term) {
            duty.deadline = deadline;
        }
    }

    pub fn grant_overrun(&mut self, term: Term, overrun: Duration) {
        if let Some(duty) = self.duty.as_mut().filter(|duty| duty.term == term) {
            duty.overrun = overrun;
        }
    }

    /// Asks for a longer overrun.
    pub fn grow(&mut self, overrun: Duration) {
        self.overrun = self.overrun.max(overrun);
        if self.duty.is_none() || self.is_serving() {
            self.reports.push_back(Report::Ready { overrun: self.overrun });
        }
    }

    /// When what is left of its duties is killed, unless the lease is renewed.
    pub fn kill_at(&self) -> Option<Instant> {
        self.duty.map(|duty| duty.deadline.kill_at)
    }

    /// Sends SIGTERM, with SIGKILL to follow by `limit`. Says whether this began the stop.
    pub fn stop(&mut self, now: Instant, limit: Instant) -> bool {
        let Some(duty) = &mut self.duty else { return false };
        match &mut duty.stage {
            Stage::Starting { .. } | Stage::Up => {}
            Stage::Stopping { limit: known, .. } => {
                *known = limit.min(*known);
                return false;
            }
            Stage::Stuck => return false,
        }
        let exit_at = match self.job {
            Job::Quick => now + QUICK,
            Job::Slow(time) => now + time,
            Job::Deaf | Job::Stuck => Instant(u64::MAX),
        };
        duty.stage = Stage::Stopping { exit_at, limit };
        true
    }

    /// The job ends by itself.
    pub fn exit(&mut self, now: Instant) {
        self.stop_unordered(now, now, Cause::JobExited);
    }

    pub fn lose_node(&mut self, now: Instant, grace: Duration) {
        self.stop(now, now + grace);
        self.reports.clear();
        if let Some(duty) = &mut self.duty {
            duty.orphan = true;
        }
    }

    pub fn lose_power(&mut self) {
        *self = Self {
            overrun: self.overrun,
            lateness: self.lateness,
            job: self.job,
            ..Self::default()
        };
    }

    #[inline]
    pub fn due(&self) -> Option<Instant> {
        let Duty { deadline, stage, overrun, .. } = self.duty.as_ref()?;
        match *stage {
            Stage::Starting { up_at } => Some(up_at.min(deadline.stop_at)),
            Stage::Up => Some(deadline.stop_at),
            Stage::Stopping { exit_at, limit } => {
                let killed_at = (limit + Timing::KILL_MARGIN).min(deadline.kill_at + self.lateness);
                Some(exit_at.min(killed_at) + *overrun)
            }
            Stage::Stuck => None,
        }
    }

    /// Does all that is due.
    pub fn advance(&mut self, now: Instant) {
        while self.due().is_some_and(|due| due <= now)
            && let Some(duty) = &mut self.duty
        {
            let Duty { term, orphan, .. } = *duty;
            match duty.stage {
                Stage::Starting { .. } if now < duty.deadline.stop_at => {
                    duty.stage = Stage::Up;
                    self.reports.push_back(Report::Up { term });
                }
                Stage::Starting { .. } | Stage::Up => {
                    self.stop_unordered(now, Instant(u64::MAX), Cause::LeaseLost);
                }
                Stage::Stopping { .. } | Stage::Stuck => {
                    let clean = self.job != Job::Stuck;
                    duty.stage = Stage::Stuck;
                    self.duty.take_if(|_| clean);
                    if orphan {
                        self.greet();
                    } else {
                        self.reports.push_back(Report::Gone { term, clean });
                    }
                }
            }
        }
    }

    fn stop_unordered(&mut self, now: Instant, limit: Instant, cause: Cause) {
        if self.stop(now, limit)
            && let Some(term) = self.term()
        {
            self.reports.push_back(Report::Stopping { term, cause });
        }
    }
}
