//! A winner's list of the earlier leaders that are unaccounted for.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::Shot;
use crate::context::Context;
use crate::presence::{Peer, Peers};
use crate::supplement::DutyState;
use crate::timing::millis;
use crate::{Bug, Dues, ElectionEvent, Forgotten, Instant, MemberId, Term, Ticket};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Debtor {
    tickets: Vec<Ticket>,
    /// It may have led under a ticket that nobody remembers.
    unknown: bool,
    /// It is heard to say that its duties may still run (R12).
    reports_duties: bool,
    shot: Shot,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Account {
    debtors: BTreeMap<MemberId, Debtor>,
    /// The members that were shot or vouched for. Their last reports no longer count.
    written_off: Vec<MemberId>,
    /// When every debtor's stop time has passed.
    stopped_by: Instant,
    /// Until then, duties may run on a host that the file no longer lists, and that cannot be asked.
    strangers_until: Instant,
    /// Whether it has been told that nothing else is waited for.
    strangers_told: bool,
    /// Once the winner has had to wait: when members that are up have had time to speak.
    heard_by: Option<Instant>,
}

impl Account {
    /// Adds what one voter knows. This member's own duties are gone, or it would not stand.
    pub fn add(&mut self, context: &Context, peers: &Peers, dues: &Dues) {
        // The voter has stretched this for the difference between any two clocks, so also for ours.
        let until = context.now + dues.wait;
        self.stopped_by = self.stopped_by.max(until);
        for &ticket in dues.tickets.iter().filter(|ticket| ticket.id != context.id()) {
            let tickets = &mut self.debtors.entry(ticket.id).or_default().tickets;
            if !tickets.contains(&ticket) {
                tickets.push(ticket);
            }
        }
        let (all_known, stopped) = match &dues.forgotten {
            Forgotten::Nobody => return,
            Forgotten::Anyone => (false, &[][..]),
            Forgotten::Among { roster, stopped } => (*roster == context.roster, &stopped[..]),
        };
        // A witness or an unlisted voter too: it may have led before the file was changed.
        for peer in peers.iter().filter(|peer| !stopped.contains(&peer.id())) {
            self.debtors.entry(peer.id()).or_default().unknown = true;
        }
        if !all_known {
            self.strangers_until = self.strangers_until.max(until);
        }
    }

    pub fn debtors(&self) -> Vec<MemberId> {
        self.debtors.keys().copied().collect()
    }

    /// The debtors that are heard to say that their duties may still run.
    pub fn reporting_duties(&self) -> Vec<MemberId> {
        self.debtors.iter().filter(|(_, it)| it.reports_duties).map(|(&id, _)| id).collect()
    }

    pub fn holds(&self, ticket: Ticket) -> bool {
        self.debtors.get(&ticket.id).is_some_and(|debtor| debtor.tickets.contains(&ticket))
    }

    /// Takes `member` as off. Gives whether it was awaited.
    pub fn write_off(&mut self, context: &mut Context, member: MemberId) -> bool {
        if !self.written_off.contains(&member) {
            self.written_off.push(member);
        }
        self.debtors.remove(&member).map(|mut debtor| debtor.shot.hold_fire(context)).is_some()
    }

    /// Strikes out the debtors whose duties are known to be gone. Gives whether none is left.
    pub fn review(
        &mut self,
        context: &mut Context,
        peers: &Peers,
        term: Term,
        released: impl Fn(Ticket) -> bool,
    ) -> bool {
        let stopped = context.reached(self.stopped_by) || context.bug(Bug::NoStopTime);
        let hearsay = peers.running_by_hearsay(context);
        let duties = |peer: &Peer| {
            let first_hand = (peer.alive().is_some() || peer.is_gone()) && !peer.has_other_boot;
            let named = !first_hand && peer.is_among(hearsay);
            if named {
                DutyState::Running { term: Term(0), overdue: true }
            } else {
                peer.duties(&released)
            }
        };
        // R12: a member's own word counts, whether or not any voter remembers that it led.
        for peer in peers.iter().filter(|peer| duties(peer).is_running()) {
            if !self.written_off.contains(&peer.id()) {
                self.debtors.entry(peer.id()).or_default();
            }
        }
        self.debtors.retain(|&member, debtor| {
            let peer = peers.get(member);
            let idle_under = peer.map_or(Term(0), Peer::idle_under);
            debtor.tickets.retain(|&ticket| !released(ticket) && ticket.term >= idle_under);
            let accounted = idle_under >= term || (debtor.tickets.is_empty() && !debtor.unknown);
            debtor.reports_duties = match peer.map_or_default(duties) {
                _ if context.bug(Bug::PresumedOverKnown) => false,
                DutyState::Gone => false,
                DutyState::Unknown => !accounted,
                DutyState::Running { .. } => true,
            };
            // Where a fence agent is set, stop time alone is not trusted.
            let presumed = stopped && !peer.is_some_and(|peer| peer.listing.fenced);
            let done = (accounted || presumed) && !debtor.reports_duties;
            if done {
                debtor.shot.hold_fire(context);
            }
            !done
        });
        if !self.debtors.is_empty() && self.heard_by.is_none() {
            self.heard_by = Some(context.now + context.profile.patience());
            let unbounded = |(&id, debtor): (_, &Debtor)| {
                debtor.reports_duties || peers.get(id).is_some_and(|peer| peer.listing.fenced)
            };
            let at_most_ms = (!self.debtors.iter().any(unbounded))
                .then(|| millis(self.stopped_by.since(context.now)));
            context.tell(ElectionEvent::AwaitingLeaders { members: self.debtors(), at_most_ms });
        }
        if !self.debtors.is_empty() {
            return false;
        }
        let over = context.reached(self.strangers_until);
        if !over && !core::mem::replace(&mut self.strangers_told, true) {
            let at_most_ms = Some(millis(self.strangers_until.since(context.now)));
            context.tell(ElectionEvent::AwaitingLeaders { members: Vec::new(), at_most_ms });
        }
        over
    }

    pub fn awaits(&self, member: MemberId) -> bool {
        self.debtors.contains_key(&member)
    }

    /// Whether even a debtor that is up has had all the time that it was promised.
    pub fn is_overdue(&self, context: &mut Context) -> bool {
        self.heard_by.is_some_and(|heard_by| context.reached(heard_by.max(self.stopped_by)))
    }

    /// Shoots the debtors that are silent or overdue, under a lease that lasts `until`.
    pub fn shoot(&mut self, context: &mut Context, peers: &Peers, until: Instant) {
        let overdue = self.is_overdue(context);
        let heard = self.heard_by.is_some_and(|heard_by| context.reached(heard_by));
        let central = context.settings.listing(context.id()).is_some_and(|own| own.role.votes());
        for (&member, debtor) in &mut self.debtors {
            let Some(peer) = peers.get(member).filter(|peer| peer.listing.fenced) else { continue };
            // One contender hears another only once it leads, so silence says nothing at first.
            let silent = peer.alive().is_none() && (central || peer.central || heard);
            debtor.shot.watch_deadline(context);
            if silent || overdue {
                debtor.shot.pursue(context, member, until);
            } else {
                debtor.shot.hold_fire(context);
            }
        }
    }

    pub fn note_shot(&mut self, context: &mut Context, shot: u64, off: bool) {
        let shot_dead = |&member: &MemberId, debtor: &mut Debtor| {
            debtor.shot.note_result(context, member, shot, off)
        };
        self.written_off.extend(self.debtors.extract_if(.., shot_dead).map(|(member, _)| member));
    }

    pub fn hold_fire(&mut self, context: &mut Context) {
        for debtor in self.debtors.values_mut() {
            debtor.shot.hold_fire(context);
        }
    }
}
