//! The member as leader: taking office, naming an heir, giving way and letting go.

use std::time::Duration;

use hustings_core::{Cause, ElectionEvent, Heir, Loss, MemberId, millis};

use super::office::{Office, Stage};
use super::{Contender, Fitness};
use crate::arbiter::desk::Win;
use crate::arbiter::record::Holder;

impl Contender {
    pub(super) fn take_office(&mut self, mut win: Win) {
        if let Some(prior) = win.prior.filter(|prior| prior.ticket.boot != self.wish.card.boot) {
            if self.scene.last.is_some_and(|(ticket, _)| ticket == prior.ticket) {
                let how = prior.ended.unwrap_or(Loss::Silence);
                self.context.tell(ElectionEvent::LeaderLost { leader: prior.ticket.id, how });
            }
            if prior.ended == Some(Loss::Will) {
                self.roster.bury(&mut self.context, prior.ticket);
            }
        }
        self.context.term = win.record.ticket.term;
        self.wish.latest = self.wish.latest.max((self.context.term, win.record.hold()));
        (self.scene.holder, self.scene.last) = (Holder::Nobody, None);
        self.scene.since = self.context.now;
        self.wish.overrun = Duration::ZERO;
        self.will = std::mem::take(&mut win.errand);
        self.office = Some(Office::new(&mut self.context, win));
    }

    pub(super) fn advance_office(&mut self) {
        let (bar, stop_time, id) = (self.bar(), self.stop_time(), self.id());
        let Some(office) = &mut self.office else { return };
        let context = &mut self.context;
        office.watch_deadline(context);
        let itself = Some(Heir { id, pinned: office.pinned });
        if let Some((_, cause)) = bar {
            office.resign(context, cause, None);
        } else if office.term() < self.memory.orders.floor {
            office.resign(context, Cause::TermFloor, itself);
        } else if office.stage == Stage::Waiting && stop_time > office.win.bid.stop_time {
            // The duties have come to need longer than the record says.
            office.resign(context, Cause::Handover, itself);
        } else if office.stage == Stage::Waiting {
            // A7: a member's word that its duties may still run counts for more than any wait.
            let members = self.roster.blockers();
            if members.is_empty() && self.roster.fresh && context.reached(office.win.safe_at) {
                self.wish.started = office.term();
                office.start(context);
            } else if !members.is_empty() && !std::mem::replace(&mut office.told_blocked, true) {
                context.tell(ElectionEvent::AwaitingLeaders { members, at_most_ms: None });
            }
        }
        if let Fitness::Ready { overrun } = self.fitness
            && office.has_duties()
        {
            self.wish.overrun = self.wish.overrun.max(overrun);
        }
        if office.lapsed {
            self.wish.lapsed = office.term();
        }
        self.name_heir();
        self.leave_office();
    }

    /// A5, and P4: the leader times each higher member, and hands over once one has been steady.
    fn name_heir(&mut self) {
        let own = self.rank();
        let Some(office) = &mut self.office else { return };
        let context = &mut self.context;
        if let Stage::Stopping(_, Some(heir)) = office.stage {
            self.wish.heir = Some(heir.id);
            return;
        }
        if !self.roster.fresh {
            return;
        }
        let preempt =
            context.settings.timing.preempt.filter(|_| office.is_acting() && !office.pinned);
        let (mut ready, timing) = (None, context.settings.timing);
        for peer in self.roster.eligible().filter(|peer| timing.takes_back(peer.card.rank(), own)) {
            let Some((preempt, since)) = preempt.zip(peer.steady_since) else { break };
            let wait = peer.flaps.stretch(&context.settings, context.now, preempt);
            if context.reached(since + wait) {
                ready = ready.max(Some((peer.card.rank(), since + wait)));
            } else if wait > preempt && office.damped < since {
                office.damped = since;
                let flaps = peer.flaps.count(&context.settings, context.now);
                context.tell(ElectionEvent::Damped {
                    member: peer.card.id,
                    flaps,
                    wait_ms: millis(wait),
                });
            }
        }
        // Waiting for a still higher member that is on its way saves a move.
        let claimant = ready.and_then(|(rank, ready_at)| {
            let mut better =
                self.roster.iter().filter(|it| timing.takes_back(it.card.rank(), rank));
            (!better.any(|peer| peer.is_on_its_way(context, ready_at))).then_some(rank)
        });
        let best = claimant.or_else(|| self.roster.eligible().map(|peer| peer.card.rank()).max());
        let best = best.map(|rank| rank.id);
        let peer =
            |id: Option<MemberId>| self.roster.get(id?).filter(|peer| peer.reason().is_none());
        self.wish.crowded = self.roster.is_crowded();
        // Each naming wakes every member, so in a crowd a sound heir stays for a lease.
        if self.wish.heir != best
            && (!self.wish.crowded
                || peer(self.wish.heir).is_none()
                || context.reached(self.named_at + context.lease()))
        {
            (self.wish.heir, self.named_at) = (best, context.now);
        }
        // A card can outlast its member, so the claimant must first answer to its name.
        if let Some(heir) = peer(claimant.map(|rank| rank.id))
            && heir.card.heir_to == Some(office.term())
        {
            self.wish.heir = Some(heir.card.id);
            office.resign(
                context,
                Cause::Outranked,
                Some(Heir { id: heir.card.id, pinned: false }),
            );
        }
    }

    fn leave_office(&mut self) {
        let Some(Office { stage: Stage::Gone(cause, verdict), win, .. }) = &self.office else {
            return;
        };
        let (cause, verdict, ticket) = (*cause, *verdict, win.record.ticket);
        self.office = None;
        self.context.tell(ElectionEvent::Resigned { released: verdict.clean });
        if cause.is_fault() {
            let wait = self.backoff.after_fault(&self.context.settings, self.context.now);
            self.context.tell(ElectionEvent::BackingOff { wait_ms: millis(wait) });
        }
        let heir = verdict.heir.map(|heir| heir.id).or(self.wish.heir.take());
        if self.scene.holder == Holder::Nobody {
            (self.scene.last, self.scene.since) = (Some((ticket, heir)), self.context.now);
        }
        self.wish.verdict = Some((verdict, heir));
    }
}
