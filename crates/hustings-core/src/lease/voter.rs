//! A voter: it holds at most one live grant, and keeps its promises across a restart.

use alloc::collections::VecDeque;
use core::time::Duration;

use super::Ledger;
use crate::context::Context;
use crate::disk::Disk;
use crate::{Ask, Bug, Grant, Instant, Refusal, Stored, Term, Ticket, Voters};

/// Enough for a leader's Release to outlast those of a few beaten candidates.
const RELEASES_KEPT: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Voter {
    /// The highest term granted, or that may have been before a restart.
    pub promised: Term,
    /// The live grant and its expiry (R1).
    grant: Option<(Ticket, Instant)>,
    /// The longest lease of earlier settings, and when the last grant under them ends.
    earlier_lease: (Duration, Instant),
    /// The latest ticket granted, live or not.
    pub last_granted: Option<Ticket>,
    /// While the wait of R7 lasts: when it ends.
    quiet_until: Option<Instant>,
    released: VecDeque<Ticket>,
    pub ledger: Ledger,
}

impl Voter {
    pub fn new(context: &mut Context, stored: Option<&Stored>) -> Self {
        // R7: whatever was granted before the restart has expired by then.
        let wait = stored.map_or(Duration::ZERO, |stored| stored.lease).max(context.lease());
        let quiet_until = context.after(wait);
        let mut ledger = Ledger::default();
        let stop_time = stored.map_or(Duration::ZERO, |stored| stored.stop_time);
        ledger.forget(quiet_until, stop_time, stored.and_then(|stored| stored.roster));
        Self {
            promised: stored.map_or(Term(0), |stored| stored.ceiling),
            grant: None,
            earlier_lease: (Duration::ZERO, context.now),
            last_granted: None,
            quiet_until: (!context.bug(Bug::NoQuiet)).then_some(quiet_until),
            released: VecDeque::new(),
            ledger,
        }
    }

    pub const fn quiet_until(&self) -> Option<Instant> {
        self.quiet_until
    }

    pub fn grant(&self) -> Option<Ticket> {
        self.grant.map(|(ticket, _)| ticket)
    }

    pub fn is_released(&self, ticket: Ticket) -> bool {
        self.released.contains(&ticket)
    }

    pub fn advance(&mut self, context: &mut Context) {
        self.quiet_until.take_if(|until| context.reached(*until));
        self.grant.take_if(|(_, expiry)| context.reached(*expiry));
    }

    /// Whether every grant, also from before a restart, ends within `lease` (R7).
    pub fn is_free_within(&self, now: Instant, lease: Duration) -> bool {
        self.quiet_until.is_none() && self.grant.is_none_or(|(_, expiry)| expiry <= now + lease)
    }

    /// The longest lease that may rest on this voter, from a live grant or from its next.
    pub fn longest_lease(&self, context: &Context) -> Duration {
        let (length, until) = self.earlier_lease;
        if context.now < until { length.max(context.lease()) } else { context.lease() }
    }

    /// To be called before the lease in the settings is shortened.
    pub fn remember_lease(&mut self, context: &Context) {
        let until = self.earlier_lease.1.max(context.now + context.lease());
        self.earlier_lease = (self.longest_lease(context), until);
    }

    pub fn acquire(
        &mut self,
        context: &mut Context,
        disk: &Disk,
        voters: &Voters,
        ask: &Ask,
    ) -> Result<Grant, Refusal> {
        // R3. Any two majorities share a voter, so a new term exceeds every one that was won.
        let fresh = ask.ticket.term > self.promised || context.bug(Bug::NoTermCheck);
        let free = self.holder(context.now).map_or(fresh, |holder| holder == ask.ticket);
        // M2. A majority of an outdated set need share no voter with one of the set in force.
        let current = ask.voters.stamp() >= voters.stamp() || context.bug(Bug::NoStampRefusal);
        self.answer(context, disk, voters, ask, free && current)
    }

    pub fn renew(
        &mut self,
        context: &mut Context,
        disk: &Disk,
        voters: &Voters,
        ask: &Ask,
    ) -> Result<Grant, Refusal> {
        // R4. The sender's lease has never lapsed, so nobody has won since, whatever was promised.
        // So one from before a term that was won is a straggler, and a grant would block the leader.
        let timely = ask.ticket.term >= context.won;
        let free = self.holder(context.now).map_or(timely, |holder| {
            holder == ask.ticket
                || (context.bug(Bug::RenewOverrides) && ask.ticket.term > holder.term)
        });
        self.answer(context, disk, voters, ask, free)
    }

    /// R5.
    pub fn release(&mut self, context: &Context, ticket: Ticket) {
        let by_id = context.bug(Bug::ReleaseById);
        self.grant.take_if(|(holder, _)| *holder == ticket || (by_id && holder.id == ticket.id));
        self.ledger.release(ticket);
        if !self.is_released(ticket) {
            self.released.truncate(RELEASES_KEPT - 1);
            self.released.push_front(ticket);
        }
    }

    fn holder(&self, now: Instant) -> Option<Ticket> {
        self.grant.filter(|&(_, expiry)| now < expiry).map(|(ticket, _)| ticket)
    }

    fn answer(
        &mut self,
        context: &mut Context,
        disk: &Disk,
        voters: &Voters,
        ask: &Ask,
        allowed: bool,
    ) -> Result<Grant, Refusal> {
        let Ask { ticket, round, stop_time, .. } = *ask;
        // One stamp on two sets means two clusters that formed apart.
        let ours = ask.voters.stamp() != voters.stamp() || ask.voters == *voters;
        let held = self.holder(context.now) == Some(ticket);
        // The disk goes on covering a stop time once granted, whatever becomes of the file.
        let covered = held && stop_time <= self.ledger.stop_time(ticket);
        let allowed = allowed
            && ours
            && !self.is_released(ticket)
            && disk.covers(context, ticket.term, if covered { Duration::ZERO } else { stop_time });
        let Some(synced) = disk.synced().filter(|_| allowed) else {
            let other = self.grant.filter(|&(holder, _)| holder != ticket);
            let left = other.map_or(Duration::ZERO, |(_, expiry)| expiry.since(context.now));
            return Err(Refusal { ticket, promised: self.promised, left, voters: *voters });
        };
        // R1, and R7: no longer than a restart would wait.
        let lease = ask.lease.min(context.lease()).min(synced.lease);
        let earlier = self.grant.filter(|_| held).map_or(context.now, |(_, expiry)| expiry);
        let expiry = context.after(lease).max(earlier);
        self.grant = Some((ticket, expiry));
        self.last_granted = Some(ticket);
        self.promised = if context.bug(Bug::PromisedIsTerm) {
            ticket.term
        } else {
            self.promised.max(ticket.term)
        };
        self.ledger.record(ticket, expiry, stop_time);
        let lease = if context.bug(Bug::UnannouncedLease) { ask.lease } else { lease };
        Ok(Grant { ticket, round, lease, stamp: synced.voters.stamp(), dues: None })
    }
}
