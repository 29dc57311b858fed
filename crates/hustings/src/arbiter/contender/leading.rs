//! The member as leader: taking office, naming an heir, giving way and letting go.

use hustings_core::{Cause, ElectionEvent, Heir, Loss, MemberId, millis};

use super::Contender;
use super::office::{Office, Stage};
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
        } else if office.stage == Stage::Waiting && context.reached(office.win.safe_at) {
            office.start(context);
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
        let mut claimant = None;
        for peer in self.roster.eligible().filter(|peer| peer.card.rank() > own) {
            let Some((preempt, since)) = preempt.zip(peer.steady_since) else { break };
            let wait = peer.flaps.stretch(&context.settings, context.now, preempt);
            if context.reached(since + wait) {
                claimant = claimant.max(Some(peer.card.rank()));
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
