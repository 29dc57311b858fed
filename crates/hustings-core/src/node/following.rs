//! The node as a follower: keeping track of the other members, and of who leads.

use super::{Node, Tenure};
use crate::lease::Stage;
use crate::presence::Peer;
use crate::{
    Ask, Boot, ElectionEvent, ForReceiver, Heir, Loss, MemberId, Phase, Presence, Term, Ticket,
    Timing,
};

impl Node {
    /// Gives whether the report held any news.
    pub(super) fn hear_presence(
        &mut self,
        from: MemberId,
        serial: u64,
        echo: Option<(Boot, Phase)>,
        presence: &Presence,
        for_us: &ForReceiver,
    ) -> bool {
        // No member runs on such times, and arithmetic on them could overflow.
        let sane = presence.profile.lease.max(presence.profile.heartbeat) <= Timing::MAX_LEASE;
        let Some(peer) = self.peers.get_mut(from).filter(|_| sane) else { return false };
        let known = peer.alive().map(|last| (last.boot, last.phase));
        let hears_us = echo.is_some_and(|(boot, _)| boot == self.context.boot);
        let Some(news) = peer.hear(&mut self.context, serial, hears_us, presence, for_us) else {
            return false;
        };

        let loaded = self.pair.is_loaded();
        if self.other_of_pair().is_some() {
            let alike = presence.voters == Some(self.voters)
                && presence.profile.members == self.context.profile.members;
            self.pair.hear(presence, hears_us && alike);
        }
        // This echo shows that the report was made after the wait of R7 was over.
        let after_quiet = echo == Some((self.context.boot, Phase::Voting));
        if let Some(leader) = presence.leader.filter(|_| presence.settled && after_quiet) {
            let released = self.voter.is_released(leader);
            self.voter.ledger.settle(leader, released);
        }
        if echo == Some((self.context.boot, Phase::Blank)) {
            self.join_as_newcomer(presence);
        }
        let vouched = hears_us && for_us.vouched == Some(self.duties()) && self.take_vouch();
        if !news {
            return loaded || vouched || self.is_blank();
        }
        self.find_twins();
        let idle_under = self.peers.get(from).map_or_default(Peer::idle_under);
        self.voter.ledger.clear_member(from, idle_under);
        self.floor = self.floor.max(presence.floor);
        self.learn_term(presence.promised.max(presence.floor));
        self.learn_won(presence.won);
        if let Some(voters) = presence.voters {
            self.adopt(voters);
        }
        if let Some((ticket, heir)) = presence.released {
            self.hear_release(ticket, heir);
        }
        if let Some(inquiry) = &mut self.inquiry {
            inquiry.ask_at = self.context.now;
        }
        // A member that has begun to vote blames anyone until the leader has answered it.
        if known != Some((presence.boot, presence.phase)) {
            self.greet(from);
        }
        true
    }

    pub(super) fn hear_other_boot(&mut self, from: MemberId) {
        if let Some(peer) = self.peers.get_mut(from) {
            peer.hear_replaced_boot(&mut self.context);
            self.find_twins();
        }
    }

    fn find_twins(&mut self) {
        self.peers.find_twins(&self.context);
        self.has_twin = self.peers.see_our_twin();
    }

    /// Notes that `term` was won, which ends any election from before it.
    pub(super) fn learn_won(&mut self, term: Term) {
        if term > self.context.won {
            self.context.won = term;
            self.learn_term(term);
            self.released.take_if(|(ticket, _)| ticket.term < term);
            self.forming = false;
            self.campaign.leave_election(self.context.settings.algorithm);
        }
    }

    /// Takes a Renew as the leader's heartbeat, whether or not it could be granted.
    pub(super) fn follow(&mut self, ask: &Ask) {
        let ticket = ask.ticket;
        if matches!(self.tenure, Tenure::Leader(_)) {
            return self.learn_won(ticket.term);
        }
        let known = self.followed.map(|(known, _)| known);
        if self.voter.is_released(ticket) || known > Some(ticket) {
            return;
        }
        self.followed = Some((ticket, self.context.now + ask.lease));
        self.learn_won(ticket.term);
        if known != Some(ticket) {
            self.context.tell(ElectionEvent::NewLeader { leader: ticket.id });
        }
        self.herald.beat_along(&self.context);
    }

    pub(super) fn hear_release(&mut self, ticket: Ticket, heir: Option<Heir>) {
        self.release(ticket, heir, Loss::Release);
    }

    pub(super) fn hear_farewell(&mut self, from: MemberId, boot: Boot) {
        if self.peers.get_mut(from).is_some_and(|peer| peer.depart(&mut self.context, boot)) {
            self.pair.note_farewell(boot);
        }
    }

    pub(super) fn hear_will(&mut self, ticket: Ticket) {
        // A will can be replayed at any time, so it counts only while its ticket still matters.
        let awaited = self.office().is_some_and(
            |leader| matches!(&leader.stage, Stage::Waiting(account) if account.holds(ticket)),
        );
        if awaited
            || self.voter.ledger.holds(ticket)
            || self.followed.is_some_and(|(known, _)| known == ticket)
        {
            self.release(ticket, None, Loss::Will);
        }
        self.hear_farewell(ticket.id, ticket.boot);
    }

    fn release(&mut self, ticket: Ticket, heir: Option<Heir>, how: Loss) {
        let repeat = self.voter.is_released(ticket);
        self.voter.release(&self.context, ticket);
        let followed = self.followed.take_if(|(known, _)| *known == ticket).is_some();
        if followed {
            self.context.tell(ElectionEvent::LeaderLost { leader: ticket.id, how });
        }
        // A leader may die before its first Renew, so its ticket need not be known as one that won.
        if !repeat && (followed || how == Loss::Will || ticket.term == self.context.won) {
            self.note_vacancy(ticket, heir);
        }
    }

    /// Notes that a leader has released `ticket`.
    pub(super) fn note_vacancy(&mut self, ticket: Ticket, heir: Option<Heir>) {
        self.learn_won(ticket.term);
        if ticket.term == self.context.won {
            self.released = Some((ticket, heir));
            self.campaign.note_loss(&self.context, ticket.id, heir);
        }
    }

    pub(super) fn advance_following(&mut self) {
        if self.peers.expire(&mut self.context) {
            self.herald.beat_soon(&self.context);
            self.find_twins();
        }
        if let Some((ticket, _)) = self.followed.take_if(|(_, until)| self.context.reached(*until))
        {
            self.context.tell(ElectionEvent::LeaderLost { leader: ticket.id, how: Loss::Silence });
            self.campaign.note_loss(&self.context, ticket.id, None);
        }
    }

    /// The leader that this member is, or hears first-hand.
    pub(super) fn first_hand_leader(&self) -> Option<Ticket> {
        match self.office() {
            Some(leader) => (!leader.lapsed).then(|| leader.ticket()),
            None => self.followed.map(|(ticket, _)| ticket),
        }
    }

    /// The leader that others follow, where this member has no word of its end.
    pub(super) fn hearsay_leader(&self) -> Option<Ticket> {
        let named =
            self.peers.iter().filter_map(Peer::alive).filter_map(|presence| presence.leader);
        named
            .filter(|&ticket| {
                ticket.id != self.context.id()
                    && ticket.term >= self.context.won
                    && !self.voter.is_released(ticket)
            })
            .max()
    }
}
