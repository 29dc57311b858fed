//! One leadership: its duties run only inside its lease (R6), and after all earlier ones (A3).

use hustings_core::{
    Cause, Deadline, ElectionEvent, Heir, HostEvent, Instant, Leadership, Order, Output, Report,
    Term, Timing, millis,
};

use super::context::Context;
use crate::arbiter::desk::{Bid, Verdict, Win};
use crate::arbiter::record::Notice;

/// How far the duties have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Waiting,
    Starting,
    Up,
    /// Ordered to stop. The lease is renewed meanwhile, if it can be.
    Stopping(Cause, Option<Heir>),
    Gone(Cause, Verdict),
}

pub struct Office {
    pub win: Win,
    pub stage: Stage,
    /// R4: once the lease has lapsed, no renewal is sent or counted.
    pub lapsed: bool,
    /// Whether an operator chose this member.
    pub pinned: bool,
    /// When the latest member whose damping has been told of became steady.
    pub damped: Instant,
    /// When the last renewal that was granted was sent.
    renewed: Instant,
    next_warning: Instant,
    /// Whether it has been told that a member says that its duties may still run.
    pub told_blocked: bool,
}

impl Office {
    pub fn new(context: &mut Context, win: Win) -> Self {
        context.tell(ElectionEvent::Elected);
        let wait = millis(win.safe_at.since(context.now));
        match win.prior {
            _ if wait == 0 => {}
            Some(prior) => {
                context.tell(ElectionEvent::AwaitingLeaders {
                    members: vec![prior.ticket.id],
                    at_most_ms: Some(wait),
                });
            }
            None => context.tell(HostEvent::NoRecord { wait_ms: wait }),
        }
        let chosen = Some(Heir { id: context.settings.id, pinned: true });
        Self {
            stage: Stage::Waiting,
            lapsed: false,
            pinned: win.prior.is_some_and(|prior| prior.heir == chosen),
            damped: Instant::default(),
            renewed: win.sent,
            next_warning: context.now,
            told_blocked: false,
            win,
        }
    }

    pub const fn term(&self) -> Term {
        self.win.record.ticket.term
    }

    /// R2.
    pub fn end(&self) -> Instant {
        self.renewed + Timing::within(self.win.bid.timing.lease)
    }

    pub fn deadline(&self) -> Deadline {
        let timing = self.win.bid.timing;
        timing.deadline(self.end(), timing.lease, timing.late_grace())
    }

    pub const fn is_acting(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Up)
    }

    pub const fn has_duties(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Up | Stage::Stopping(..))
    }

    pub fn watch_deadline(&mut self, context: &mut Context) {
        if !self.lapsed && context.reached(self.deadline().stop_at) {
            self.resign(context, Cause::LeaseLost, None);
        }
        // It also wakes to find that they are overdue.
        context.reached(self.deadline().kill_at);
    }

    /// Whether its duties have outlasted the time at which the job is killed.
    pub fn is_overdue(&self, now: Instant) -> bool {
        self.has_duties() && now >= self.deadline().kill_at
    }

    pub fn note_renewal(&mut self, context: &mut Context, sent: Instant) {
        self.watch_deadline(context);
        if self.lapsed {
            return;
        }
        let (gap, lease) = (context.now.since(self.renewed), self.win.bid.timing.lease);
        if gap > lease / 2 && context.now >= self.next_warning {
            self.next_warning = context.now + lease * 10;
            context.tell(ElectionEvent::NearMiss {
                gap_ms: millis(gap),
                safe_lease_ms: millis(gap * 3),
            });
        }
        self.renewed = sent;
        if self.has_duties() {
            context.order(Order::Extend { term: self.term(), deadline: self.deadline() });
        }
        self.publish(context);
    }

    /// R6: the keeper has the last will before any duty starts.
    pub fn start(&mut self, context: &mut Context) {
        self.stage = Stage::Starting;
        context.emit(Output::Will { ticket: self.win.record.ticket, heirs: Vec::new() });
        context.order(Order::Start { term: self.term(), deadline: self.deadline() });
        self.grant_overrun(context);
        context.tell(ElectionEvent::Leading);
    }

    /// The record has been written anew, so the keeper needs another will.
    pub fn note_redeclared(&mut self, context: &mut Context, bid: Bid) {
        self.win.bid = bid;
        if self.has_duties() {
            context.emit(Output::Will { ticket: self.win.record.ticket, heirs: Vec::new() });
            self.grant_overrun(context);
        }
    }

    fn grant_overrun(&self, context: &mut Context) {
        let overrun = self.win.bid.overrun();
        if !overrun.is_zero() {
            context.order(Order::OverrunGranted { term: self.term(), overrun });
        }
    }

    /// A8: if a later leader has started while this one's deadline is still ahead, this host's clock
    /// has stood still. The duties are killed with no grace.
    pub fn note_leader(&mut self, context: &mut Context, other: &Notice) {
        let later = other.ticket.term > self.term() && other.waiting == Some(false);
        if later && self.has_duties() {
            if context.now < self.deadline().kill_at {
                let deadline = Deadline { stop_at: context.now, kill_at: context.now };
                context.order(Order::Extend { term: self.term(), deadline });
            }
            self.resign(context, Cause::LeaseLost, None);
        }
    }

    pub fn hear_keeper(&mut self, context: &mut Context, report: &Report) {
        match *report {
            Report::Up { term } if term == self.term() && self.stage == Stage::Starting => {
                self.stage = Stage::Up;
                self.publish(context);
            }
            Report::Stopping { term, cause } if term == self.term() => {
                self.resign(context, cause, None);
            }
            Report::Gone { term, clean } if term == self.term() => {
                self.resign(context, Cause::DutyFailed, None);
                if let Stage::Stopping(cause, heir) = self.stage {
                    self.stage = Stage::Gone(cause, Verdict { term, clean, heir });
                }
            }
            _ => {}
        }
    }

    /// Begins to give up the lead. The first cause stands.
    pub fn resign(&mut self, context: &mut Context, cause: Cause, heir: Option<Heir>) {
        self.lapsed |= cause == Cause::LeaseLost;
        self.stage = match self.stage {
            Stage::Stopping(..) | Stage::Gone(..) => return,
            Stage::Waiting => {
                // A clean end would spare the next leader what is left of this one's wait.
                let clean = context.now >= self.win.safe_at;
                Stage::Gone(cause, Verdict { term: self.term(), clean, heir })
            }
            Stage::Starting | Stage::Up => {
                context.emit(Output::Lead(None));
                context.order(Order::Stop { term: self.term(), cause });
                Stage::Stopping(cause, heir)
            }
        };
        context.tell(ElectionEvent::Resigning { cause });
    }

    fn publish(&self, context: &mut Context) {
        if self.stage == Stage::Up {
            let until = self.deadline().stop_at;
            context.emit(Output::Lead(Some(Leadership { term: self.term(), until })));
        }
    }
}
