//! The node as a voter: answering candidates, leaders and blank members, and keeping its disk.

use core::time::Duration;

use super::Node;
use crate::lease::{Findings, Voter};
use crate::presence::Peer;
use crate::{
    Ask, Bug, ElectionEvent, Grant, Information, MemberId, Message, Phase, Presence, Refusal,
    Stored, Term, Ticket, Voters, membership,
};

/// Which rule an [`Ask`] is judged by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Acquire,
    Renew,
}

impl Node {
    pub(super) fn hear_acquire(&mut self, from: MemberId, ask: &Ask, release: Option<Ticket>) {
        if let Some(ticket) = release {
            self.hear_release(ticket, None);
        }
        // R13: each of two twins could gather a majority that meets the other's only in their id.
        let twin = self.has_twin || self.peers.get(from).is_some_and(|peer| peer.has_other_boot);
        if self.is_current(from, ask) && !twin {
            self.reply(from, Question::Acquire, ask);
            if self.peers.get(from).is_some_and(|peer| peer.rank() > self.rank()) {
                self.campaign.note_candidate();
            }
        }
    }

    pub(super) fn hear_renew(&mut self, from: MemberId, ask: &Ask) {
        if self.is_current(from, ask) {
            // A grant would not reach it, and no round trip can show whether the Renew is stale.
            let deaf = self.peers.get(from).is_some_and(|peer| peer.is_deaf(ask.ticket.boot));
            if !deaf || self.other_of_pair().is_some() {
                self.reply(from, Question::Renew, ask);
            }
            self.follow(ask);
        }
    }

    /// Whether `ask` is `from`'s own, not of a boot that has ended, and not so late that a grant
    /// would only keep others from being elected (R14).
    fn is_current(&self, from: MemberId, ask: &Ask) -> bool {
        let boot = ask.ticket.boot;
        let useless = |peer: &Peer| peer.has_departed(boot) || peer.is_stale(boot);
        ask.ticket.id == from && !self.peers.get(from).is_some_and(useless)
    }

    fn reply(&mut self, to: MemberId, question: Question, ask: &Ask) {
        self.pair.licence = false;
        self.learn_term(ask.ticket.term);
        self.adopt(ask.voters);
        if !ask.voters.contains(self.context.id()) {
            return;
        }
        if let Some(answer) = self.vote(question, ask) {
            self.context.send(to, answer.map_or_else(Message::Refuse, Message::Grant));
        }
    }

    /// This member's vote, on its own ticket as on any other. R7 and R9 may withhold it.
    pub(super) fn vote(&mut self, question: Question, ask: &Ask) -> Option<Result<Grant, Refusal>> {
        let exempt = self.context.bug(Bug::NoQuietForSelf)
            && ask.ticket.id == self.context.id()
            && !self.is_blank();
        let judge = if question == Question::Acquire { Voter::acquire } else { Voter::renew };
        if self.phase() != Phase::Voting && !exempt {
            return None;
        }
        let answer = judge(&mut self.voter, &mut self.context, &self.disk, &self.voters, ask);
        let dues = || self.voter.ledger.dues(self.context.now, ask.ticket, &self.peers);
        Some(
            answer.map(|grant| Grant { dues: (question == Question::Acquire).then(dues), ..grant }),
        )
    }

    pub(super) fn learn_term(&mut self, term: Term) {
        self.highest = self.highest.max(term);
    }

    /// M2: takes a set with a newer stamp. A blank member takes its set from its inquiry (M6).
    pub(super) fn adopt(&mut self, voters: Voters) {
        // One stamp on two sets means that the file changed while the cluster formed. The file
        // decides between them, or else any order that all members share.
        let claim = |set: &Voters| (membership::is_settled(&self.context, set), set.ids().len());
        let rival = voters.stamp() == self.voters.stamp() && voters != self.voters;
        let newer = voters.stamp() > self.voters.stamp()
            || (rival && (claim(&voters), voters.ids()) > (claim(&self.voters), self.voters.ids()));
        if self.inquiry.is_none() && newer {
            if voters.ids() != self.voters.ids() {
                self.context.tell(ElectionEvent::VotersChanged { voters: voters.ids().into() });
            }
            self.set_voters(voters);
        }
    }

    fn set_voters(&mut self, voters: Voters) {
        self.voters = voters;
        (self.pair.armed, self.pair.unsynced) = (false, true);
        self.learn_term(voters.stamp().term);
        self.peers.enrol(&mut self.context, &voters);
    }

    pub(super) fn hear_inquiry(&mut self, from: MemberId, nonce: u64) {
        if self.phase() == Phase::Quiet {
            return;
        }
        let stored = self.disk.synced().map(|synced| synced.stop_time);
        let answer = Information {
            nonce,
            promised: self.voter.promised,
            stop_time: stored.unwrap_or_default(),
            voters: self.voters,
            blank: self.is_blank(),
            forced: self.forming,
            longest_lease: self.voter.longest_lease(&self.context),
        };
        self.context.send(from, Message::Inform(answer));
    }

    pub(super) fn hear_information(&mut self, from: MemberId, answer: Information) {
        if let Some(inquiry) = &mut self.inquiry {
            inquiry.hear(&self.context, from, answer);
        }
    }

    pub(super) fn advance_inquiry(&mut self) {
        // R9 waits for R7: a round that this member answered before it was wiped may still be open.
        if self.phase() == Phase::Quiet && !self.context.bug(Bug::EarlyInquiry) {
            return;
        }
        let Some(inquiry) = &mut self.inquiry else { return };
        inquiry.advance(&mut self.context, &self.peers, &self.voters);
        match inquiry.findings(&self.context, &self.peers, &self.voters, self.forming) {
            Some(findings) => self.join(&findings),
            // An order that could not be carried out must not take effect long after.
            None => self.forming &= self.majority(|_| true),
        }
    }

    /// R9: takes a report that was made after the wait of R7. If its sender was acting as leader, no
    /// forgotten grant has given a later term. A newcomer may have no address for the other voters.
    pub(super) fn join_as_newcomer(&mut self, leader: &Presence) {
        let voters = leader.voters.filter(|voters| !voters.contains(self.context.id()));
        if let Some(voters) = voters.filter(|_| leader.settled && self.inquiry.is_some()) {
            self.join(&Findings { promised: leader.promised, stop_time: leader.stop_time, voters });
        }
    }

    fn join(&mut self, findings: &Findings) {
        self.inquiry = None;
        self.voter.promised = findings.promised;
        // Where no term was ever granted, nobody has led.
        let stop_time =
            if findings.promised == Term(0) { Duration::ZERO } else { findings.stop_time };
        self.voter.ledger.forget(self.context.now, stop_time, None);
        self.learn_term(findings.promised);
        self.set_voters(findings.voters);
        self.context.tell(if findings.promised == Term(0) {
            ElectionEvent::Formed { voters: findings.voters.ids().into() }
        } else {
            ElectionEvent::Joined
        });
    }

    pub(super) fn advance_disk(&mut self) {
        if self.inquiry.is_some() && !self.context.bug(Bug::CeilingWhileBlank) {
            return;
        }
        let (now, lease) = (self.context.now, self.context.lease());
        let synced = self.disk.synced().copied();
        if let Some(synced) = synced {
            self.voter.promised = self.voter.promised.max(self.floor.min(synced.ceiling));
            self.pair.unsynced &= synced.voters != self.voters;
        }
        // Members announce their stop times, so each is on disk before anyone stands on it.
        let announced =
            self.peers.iter().filter_map(|peer| peer.last.as_ref()).map(|last| last.stop_time);
        let own = self.announced_stop_time().max(self.voter.ledger.longest_stop_time(now));
        let known = |id| id == self.context.id() || self.peers.get(id).is_some();
        let roster = self.context.roster;
        let wanted = Stored {
            ceiling: self.disk.ceiling_for(self.highest),
            // R7: a shorter lease is stored only once every longer grant has ended.
            lease: synced
                .filter(|_| !self.voter.is_free_within(now, lease))
                .map_or(lease, |synced| synced.lease.max(lease)),
            stop_time: announced.fold(own, Ord::max),
            voters: self.voters,
            paused: self.paused,
            roster: self.voter.ledger.is_within(now, roster, known).then_some(roster),
        };
        self.disk.advance(&mut self.context, wanted);
    }
}
