//! The duties together: in what order they start, and when they must stop.
//!
//! They start in the order watchdog, addresses, promote, job.

use std::time::Duration;
use std::{io, mem};

use hustings_core::{Cause, DutyEvent, Instant, ProcessEnd, Report, Term};

use super::Outbox;
use super::ending::Ending;
use super::fitness::{Fitness, Waiting};
use crate::Plan;
use crate::deputy::Deputy;
use crate::duty::{Addresses, Hook, Job, Reason, Watchdog};
use crate::slate::Slate;
use crate::tree::Nursery;
use crate::wait::{AT_ONCE, Interest, now};

#[derive(Debug)]
pub(super) enum Phase {
    /// For the lock that an earlier warden holds.
    Waiting(Waiting),
    Idle {
        review_at: Instant,
    },
    Leading(Leading),
    Ending(Ending),
}

#[derive(Debug)]
pub(super) struct Leading {
    term: Term,
    promote: Option<Hook>,
    up: bool,
}

#[derive(Debug)]
pub(super) struct Duties {
    pub plan: Plan,
    /// A reload that waits for the leadership to end.
    pub next_plan: Option<Plan>,
    pub phase: Phase,
    pub fitness: Fitness,
    /// The warden exits once the duties are gone.
    pub leaving: Option<Cause>,
    pub nursery: Nursery,
    pub out: Outbox,
    pub job: Job,
    pub addresses: Addresses,
    pub watchdog: Watchdog,
    pub deputy: Deputy,
}

impl Duties {
    pub fn new(plan: Plan, slate: Slate) -> io::Result<Self> {
        let mut nursery = Nursery::new(slate.clone())?;
        let (mut addresses, mut watchdog) = (Addresses::for_warden(slate), Watchdog::default());
        addresses.set(&plan.floating_ips);
        watchdog.set(plan.watchdog.as_ref());
        Ok(Self {
            phase: Phase::Waiting(Waiting::new(&plan)),
            plan,
            next_plan: None,
            fitness: Fitness::default(),
            leaving: None,
            deputy: Deputy::new(&mut nursery)?,
            nursery,
            out: Outbox::default(),
            job: Job::default(),
            addresses,
            watchdog,
        })
    }

    pub fn reload(&mut self, plan: Plan) {
        self.addresses.set(&plan.floating_ips);
        self.plan.drain = plan.drain;
        // The service of a new hook may be in any state, so the member begins afresh with it.
        let (hooks, new) = (&mut self.plan.hooks, &plan.hooks);
        let gains_promote = hooks.promote.is_none() && new.promote.is_some();
        let gains_demote = hooks.demote.is_none() && new.demote.is_some();
        if gains_demote {
            (hooks.demote, hooks.demote_timeout) = (new.demote.clone(), new.demote_timeout);
        }
        self.next_plan = Some(plan);
        match &mut self.phase {
            Phase::Idle { .. } if gains_demote => {
                self.fitness.tell(Report::Unfit { idle: true }, &mut self.out);
                self.phase = Phase::Ending(Ending::at_start());
            }
            Phase::Idle { review_at } => {
                *review_at = AT_ONCE;
                self.adopt_plan();
            }
            Phase::Leading(_) => match self.appoint_deputy() {
                Err(reason) => self.fail(reason),
                Ok(()) if gains_promote || gains_demote => self.yield_for(Cause::Retired),
                Ok(()) => {}
            },
            Phase::Waiting(_) | Phase::Ending(_) => {}
        }
    }

    pub fn start(&mut self, term: Term) {
        let idle = self.are_gone();
        let late = now() >= self.nursery.slate.deadline().stop_at;
        if !idle || !self.fitness.is_ready() || self.leaving.is_some() || late {
            if late {
                self.out.report(Report::Stopping { term, cause: Cause::LeaseLost });
            }
            return self.out.report(Report::Gone { term, clean: idle });
        }
        self.phase = Phase::Leading(Leading { term, promote: None, up: false });
        self.nursery.slate.set_on_duty(Some(term));
        if let Err(reason) = self.raise(term) {
            self.fail(reason);
        }
        self.deputy.alert();
    }

    fn raise(&mut self, term: Term) -> Result<(), String> {
        self.appoint_deputy()?;
        self.watchdog.arm(&mut self.out)?;
        self.addresses.hold(self.plan.hooks.promote.is_none());
        self.keep_addresses()?;
        match Hook::start(&mut self.nursery, &self.plan, term, Reason::Elected, &mut self.out) {
            None => self.start_job(term),
            promote => {
                self.phase = Phase::Leading(Leading { term, promote, up: false });
                Ok(())
            }
        }
    }

    pub fn keep_addresses(&mut self) -> Result<(), String> {
        self.addresses.keep(now(), self.nursery.slate.deadline().stop_at, &mut self.out)
    }

    fn start_job(&mut self, term: Term) -> Result<(), String> {
        let started = self.job.start(&mut self.nursery, &self.plan, term);
        started.map_err(|error| format!("the job cannot be run: {error}"))
    }

    pub fn appoint_deputy(&mut self) -> Result<(), String> {
        let appointed = self.deputy.appoint(&mut self.nursery, &self.plan, &self.addresses);
        appointed.map_err(|error| format!("the warden cannot fork: {error}"))
    }

    pub fn dismiss_deputy(&mut self) {
        self.deputy.dismiss(&self.nursery);
    }

    /// Carries out an order to stop.
    pub fn stop(&mut self, term: Term, cause: Cause) {
        if matches!(&self.phase, Phase::Leading(leading) if leading.term == term) {
            self.begin_ending(cause);
        }
    }

    pub fn leave(&mut self, cause: Cause) {
        self.leaving = Some(cause);
        if let (Phase::Ending(ending), Cause::NodeLost) = (&mut self.phase, cause) {
            let limit = now() + self.plan.grace;
            ending.hurry(limit);
            self.job.stop(&self.nursery, limit);
        }
        self.yield_for(cause);
    }

    pub fn fail(&mut self, reason: String) {
        self.out.event(DutyEvent::Obstacle { reason });
        self.yield_for(Cause::DutyFailed);
    }

    /// Stops with no order to do so.
    fn yield_for(&mut self, cause: Cause) {
        if let Phase::Leading(Leading { term, .. }) = self.phase {
            self.begin_ending(cause);
            self.out.report(Report::Stopping { term, cause });
        }
    }

    fn begin_ending(&mut self, cause: Cause) {
        let Phase::Leading(Leading { term, promote, .. }) = &mut self.phase else { return };
        let limit = now() + time_to_stop(&self.plan, cause);
        self.job.stop(&self.nursery, limit);
        promote.iter_mut().for_each(Hook::cancel);
        self.phase = Phase::Ending(Ending::new(*term, cause, limit, promote.take()));
    }

    /// Does all that is due.
    pub fn advance(&mut self) {
        self.job.update(&self.nursery, now(), &mut self.out);
        self.wait_for_lock();
        if let Err(reason) = self.lead() {
            self.fail(reason);
        }
        self.ask_for_time();
        self.end();
        self.review();
        let holds_lease = match &self.phase {
            Phase::Leading(_) => true,
            Phase::Ending(ending) => ending.owes_report(),
            Phase::Waiting(_) | Phase::Idle { .. } => false,
        };
        let until = if holds_lease { self.nursery.slate.deadline().kill_at } else { AT_ONCE };
        if let Err(reason) = self.watchdog.feed(now(), until) {
            self.fail(reason);
            self.end();
        }
    }

    fn lead(&mut self) -> Result<(), String> {
        let Phase::Leading(leading) = &mut self.phase else { return Ok(()) };
        let (term, now) = (leading.term, now());
        if now >= self.nursery.slate.deadline().stop_at {
            self.yield_for(Cause::LeaseLost);
            return Ok(());
        }
        let promoted = Hook::finish(&mut leading.promote, &self.nursery, now, &mut self.out);
        let started = if self.plan.job.is_some() {
            self.job.is_running()
        } else {
            leading.promote.is_none() && promoted != Some(false)
        };
        if started && !mem::replace(&mut leading.up, true) {
            self.out.report(Report::Up { term });
        }
        match (promoted, self.job.end()) {
            (Some(true), _) => self.start_job(term)?,
            (Some(false), _) | (_, Some(ProcessEnd::Failed(_) | ProcessEnd::Cancelled)) => {
                self.yield_for(Cause::DutyFailed);
            }
            (_, Some(ProcessEnd::OutOfTime)) => self.yield_for(Cause::LeaseLost),
            (_, Some(&ProcessEnd::Status(status))) => self.job_exited(status),
            (_, Some(&ProcessEnd::Signal(signal))) => self.job_exited(128 + signal),
            (None, None) => self.keep_addresses()?,
        }
        if self.deputy.is_lost(&self.nursery) {
            self.appoint_deputy()?;
        }
        Ok(())
    }

    fn job_exited(&mut self, status: i32) {
        self.out.job_exited(u8::try_from(status).unwrap_or(u8::MAX));
        self.yield_for(Cause::JobExited);
    }

    /// Whether nothing is left of any leadership.
    pub const fn are_gone(&self) -> bool {
        matches!(self.phase, Phase::Idle { .. })
    }

    /// Whether the warden is leaving and can do no more.
    pub fn has_left(&self) -> bool {
        self.leaving.is_some_and(|cause| match &self.phase {
            Phase::Waiting(_) | Phase::Idle { .. } => true,
            Phase::Leading(_) => false,
            Phase::Ending(ending) => ending.gives_up(cause),
        })
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        self.nursery.interest(interest);
        self.job.interest(interest);
        self.addresses.interest(interest);
        self.watchdog.interest(interest);
        let deadline = self.nursery.slate.deadline();
        match &self.phase {
            Phase::Waiting(waiting) => waiting.interest(interest),
            Phase::Idle { review_at } if self.leaving.is_none() => interest.at(*review_at),
            Phase::Idle { .. } => {}
            Phase::Leading(leading) => {
                leading.promote.iter().for_each(|hook| hook.interest(interest));
                // A job's shepherd wakes this process in time. But a deputy can tell that it is
                // frozen only by a wake-up that it has missed.
                if !self.job.is_running() || self.deputy.is_appointed() {
                    interest.at(deadline.stop_at);
                }
            }
            Phase::Ending(ending) => ending.interest(deadline, interest),
        }
    }
}

/// How long after SIGTERM the job is killed, if the lease lasts that long.
fn time_to_stop(plan: &Plan, cause: Cause) -> Duration {
    match cause {
        Cause::NodeLost | Cause::WardenLost | Cause::JobExited => plan.grace,
        Cause::LeaseLost => plan.drain.max(plan.grace),
        _ => plan.drain,
    }
}
