//! When a leader gives up the lead with no request to do so.

use super::{Node, Tenure};
use crate::context::Context;
use crate::lease::Leader;
use crate::presence::{Peer, Peers};
use crate::timing::millis;
use crate::{Cause, ElectionEvent, Heir, Instant, Rank, Reason};

impl Node {
    pub(super) fn consider_resigning(&mut self) {
        let (bar, own) = (self.bar(), self.rank());
        let Tenure::Leader(leader) = &mut self.tenure else { return };
        let (context, bid) = (&mut self.context, leader.rounds.bid);
        let (term, again) = (bid.ticket.term, Some(Heir { id: own.id, pinned: bid.pinned }));
        leader.watch_deadline(context);
        if term < context.won {
            let later = || {
                let reports = self.peers.iter().filter_map(Peer::alive);
                reports.filter(|it| it.leader.is_some_and(|leader| leader.term > term))
            };
            // R11. No later term is won while a lease lasts, so this clock has stood still, or disks
            // were lost. Past the lease, a successor waits out the stop time before it acts.
            if context.now < leader.end() || later().any(|it| it.settled) {
                let replaced = later().next().is_some();
                let cause = if replaced { Cause::LeaseLost } else { Cause::TermFloor };
                return leader.end_at_once(context, cause, again.filter(|_| !replaced));
            }
        }
        if let Some((_, cause)) = bar {
            return leader.resign(context, cause, None);
        }
        if term <= self.floor || term < self.voters.stamp().term {
            return leader.resign(context, Cause::TermFloor, again);
        }
        if leader.is_acting()
            && !bid.pinned
            && let Some(heir) = take_back(context, &self.peers, leader, own)
        {
            leader.resign(context, Cause::Outranked, Some(Heir { id: heir.id, pinned: false }));
        }
    }
}

/// P4: the member that takes the lead back now, if any. Presence is a higher member's standing
/// request, and the leader times it, because a member that keeps restarting forgets its own flaps.
fn take_back(context: &mut Context, peers: &Peers, leader: &mut Leader, own: Rank) -> Option<Rank> {
    let timing = context.settings.timing;
    let preempt = timing.preempt?;
    let higher = || peers.iter().filter(|peer| timing.takes_back(peer.rank(), own));
    let mut ready: Option<(Rank, Instant)> = None;
    for peer in higher() {
        let Some(since) = peer.steady_since else { continue };
        let wait = peer.flaps.stretch(&context.settings, context.now, preempt);
        if context.reached(since + wait) {
            ready = ready.max(Some((peer.rank(), since + wait)));
        } else if wait > preempt && leader.damped < since {
            leader.damped = since;
            let flaps = peer.flaps.count(&context.settings, context.now);
            context.tell(ElectionEvent::Damped { member: peer.id(), flaps, wait_ms: millis(wait) });
        }
    }
    let (best, ready_at) = ready?;
    let mut better = higher().filter(|peer| timing.takes_back(peer.rank(), best));
    (!better.any(|peer| is_on_its_way(context, peer, ready_at))).then_some(best)
}

/// Whether `peer` would soon take the lead from a member that has been ready since `ready_at`.
/// Waiting for it saves a move. One that flaps, or that stays in its start, is not waited for.
fn is_on_its_way(context: &mut Context, peer: &Peer, ready_at: Instant) -> bool {
    let starting =
        peer.alive().is_some_and(|it| matches!(it.reason, Some(Reason::Starting | Reason::Blank)));
    let longest_start = context.lease() * 2;
    peer.flaps.count(&context.settings, context.now) <= 1
        && (peer.is_eligible() || (starting && !context.reached(ready_at + longest_start)))
}
