//! A leader: it holds a lease, and its duties run only inside it (R6).

use alloc::vec::Vec;
use core::time::Duration;

use super::Rounds;
use super::rounds::Lease;
use crate::context::Context;
use crate::fence::Account;
use crate::timing::millis;
use crate::{
    Bug, Cause, Deadline, ElectionEvent, Grant, Heir, Instant, Leadership, MemberId, Order, Output,
    Stamp, Term, Ticket,
};

/// How far the duties have come.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    /// Not started, while earlier leaders are unaccounted for.
    Waiting(Account),
    Starting,
    Up,
    /// Ordered to stop. The lease is renewed meanwhile, if it can be.
    Stopping {
        cause: Cause,
        heir: Option<Heir>,
    },
    /// Over, or never started.
    Gone {
        cause: Cause,
        heir: Option<Heir>,
        clean: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Leader {
    pub rounds: Rounds,
    pub stage: Stage,
    /// R4: once the lease has lapsed, no Renew is sent and no answer counted.
    pub lapsed: bool,
    /// When the latest member whose damping has been told of became steady.
    pub damped: Instant,
    lease: Lease,
    /// The length of the lease last granted, which sets the pace of renewals.
    granted: Duration,
    next_warning: Instant,
}

impl Leader {
    pub fn new(context: &Context, rounds: Rounds, lease: Lease, account: Account) -> Self {
        let stage = Stage::Waiting(account);
        Self {
            rounds,
            stage,
            lapsed: false,
            damped: Instant::default(),
            lease,
            granted: lease.length,
            next_warning: context.now,
        }
    }

    pub const fn ticket(&self) -> Ticket {
        self.rounds.bid.ticket
    }

    const fn term(&self) -> Term {
        self.ticket().term
    }

    pub const fn end(&self) -> Instant {
        self.lease.end
    }

    /// When the duties begin to stop, unless the lease is renewed.
    pub const fn until(&self) -> Instant {
        self.lease.deadline.stop_at
    }

    /// M4: whether the set with this stamp has committed, and the lease rests on it. A longer lease
    /// from an earlier set, or from a pair's licence, would be guarded by no voter after a change.
    pub fn rests_on(&self, stamp: Stamp) -> bool {
        self.rounds.committed == Some(stamp) && self.lease.stamp == Some(stamp) && !self.rounds.solo
    }

    /// Whether its duties have started and are not stopping.
    pub const fn is_acting(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Up)
    }

    /// Whether its duties have started and are not over.
    pub const fn has_duties(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Up | Stage::Stopping { .. })
    }

    /// The time between renewals: a heartbeat, or less if voters grant less than was asked.
    pub fn pace(&self, context: &Context) -> Duration {
        let usual = context.settings.timing.renewal_interval();
        if self.granted < context.lease() { usual.min(self.granted / 10) } else { usual }
    }

    pub fn count(&mut self, context: &mut Context, from: MemberId, grant: &Grant) {
        self.watch_deadline(context);
        if self.lapsed {
            return;
        }
        let Some(lease) = self.rounds.count(context, from, grant) else { return };
        self.granted = lease.length;
        self.rounds.due = self.rounds.due.min(context.now + self.pace(context));
        if lease.end <= self.lease.end {
            return;
        }
        let gap = context.now.since(self.lease.start);
        if gap > self.lease.length * 2 / 5 && context.now >= self.next_warning {
            self.next_warning = context.now + context.lease() * 10;
            context.tell(ElectionEvent::NearMiss {
                gap_ms: millis(gap),
                safe_lease_ms: millis(gap * 4),
            });
        }
        let longer = lease.overrun > core::mem::replace(&mut self.lease, lease).overrun;
        if self.has_duties() {
            context.order(Order::Extend { term: self.term(), deadline: lease.deadline });
            if longer {
                context.order(Order::OverrunGranted { term: self.term(), overrun: lease.overrun });
            }
        }
        self.publish(context);
    }

    pub fn watch_deadline(&mut self, context: &mut Context) {
        let revived = context.bug(Bug::LapsedRenews) && matches!(self.stage, Stage::Waiting(_));
        if !self.lapsed && !revived && context.reached(self.until()) {
            self.resign(context, Cause::LeaseLost, None);
        }
    }

    /// R11: a later leader has been elected, so the duties are killed with no grace.
    pub fn end_at_once(&mut self, context: &mut Context, cause: Cause, heir: Option<Heir>) {
        let now = context.now;
        if self.has_duties() && now < self.lease.deadline.kill_at {
            self.lease.deadline = Deadline { stop_at: now, kill_at: now };
            if !context.bug(Bug::GraceWhenReplaced) {
                context.order(Order::Extend { term: self.term(), deadline: self.lease.deadline });
            }
        }
        self.lapsed = true;
        self.resign(context, cause, heir);
    }

    /// R6: the keeper has the last will before any duty starts.
    pub fn start(&mut self, context: &mut Context, heirs: Vec<MemberId>) {
        self.stage = Stage::Starting;
        context.emit(Output::Will { ticket: self.ticket(), heirs });
        context.order(Order::Start { term: self.term(), deadline: self.lease.deadline });
        if !self.lease.overrun.is_zero() {
            context.order(Order::OverrunGranted { term: self.term(), overrun: self.lease.overrun });
        }
        context.tell(ElectionEvent::Leading);
    }

    pub fn note_up(&mut self, context: &mut Context) {
        if self.stage == Stage::Starting {
            self.stage = Stage::Up;
            self.publish(context);
        }
    }

    /// Begins to give up the lead. The first cause stands.
    pub fn resign(&mut self, context: &mut Context, cause: Cause, heir: Option<Heir>) {
        self.lapsed |= cause == Cause::LeaseLost;
        match &mut self.stage {
            Stage::Stopping { .. } | Stage::Gone { .. } => return,
            Stage::Waiting(account) => {
                account.hold_fire(context);
                self.stage = Stage::Gone { cause, heir, clean: true };
            }
            Stage::Starting | Stage::Up => {
                context.emit(Output::Lead(None));
                context.order(Order::Stop { term: self.term(), cause });
                self.stage = Stage::Stopping { cause, heir };
                if context.bug(Bug::EarlyRelease) {
                    self.stage = Stage::Gone { cause, heir, clean: true };
                }
            }
        }
        context.tell(ElectionEvent::Resigning { cause });
    }

    pub fn note_gone(&mut self, context: &mut Context, clean: bool) {
        self.resign(context, Cause::DutyFailed, None);
        let Stage::Stopping { cause, heir } = self.stage else { return };
        self.stage = Stage::Gone { cause, heir, clean };
        if self.lapsed && context.bug(Bug::LapsedRenews) {
            (self.stage, self.lapsed) = (Stage::Waiting(Account::default()), false);
        }
    }

    fn publish(&self, context: &mut Context) {
        if self.stage == Stage::Up {
            context.emit(Output::Lead(Some(Leadership { term: self.term(), until: self.until() })));
        }
    }
}
