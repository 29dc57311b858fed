//! A blank member finds out what it may have promised, before it joins (R9).

use alloc::vec::Vec;
use core::time::Duration;

use crate::context::Context;
use crate::presence::{Peer, Peers};
use crate::{Bug, ElectionEvent, Information, Instant, MemberId, Message, Term, Timing, Voters};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Inquiry {
    /// When the member started. Whatever it has forgotten was granted before.
    started: Instant,
    /// The round under way: its nonce, and when its answers stop counting.
    round: Option<(u64, Instant)>,
    /// When that round began.
    round_began: Instant,
    answers: Vec<(MemberId, Information)>,
    /// When to ask those that have not answered again.
    pub ask_at: Instant,
    /// Who was missing when a round last ran out.
    told: Vec<MemberId>,
}

/// What a blank member joins with.
pub(crate) struct Findings {
    pub promised: Term,
    pub stop_time: Duration,
    pub voters: Voters,
}

fn has_state(peer: &Peer) -> bool {
    peer.alive().is_some_and(|presence| presence.voters.is_some())
}

impl Inquiry {
    pub fn new(started: Instant) -> Self {
        Self { started, ..Self::default() }
    }

    pub fn advance(&mut self, context: &mut Context, peers: &Peers, wanted: &Voters) {
        if !context.bug(Bug::EndlessInquiry)
            && self.round.take_if(|(_, end)| context.reached(*end)).is_some()
        {
            let missing = self.missing(context.id(), wanted);
            if self.told != missing {
                self.told.clone_from(&missing);
                context.tell(ElectionEvent::AwaitingVoters { missing });
            }
            self.answers.clear();
            self.ask_at = context.now;
        }
        // One that has joined since it answered is asked again, or the round would have to run out.
        self.answers
            .retain(|(id, answer)| !(answer.blank && peers.get(*id).is_some_and(has_state)));
        let (nonce, _) = *self.round.get_or_insert_with(|| {
            self.round_began = context.now;
            (context.random(), context.after(Timing::within(context.lease())))
        });
        if context.reached(self.ask_at) {
            self.ask_at = context.after(context.heartbeat());
            // M6: the answers may name voters that the file no longer wants.
            let voters = self.voters(wanted);
            let asked =
                |peer: &&Peer| peer.central || voters.contains(peer.id()) || has_state(peer);
            for id in peers.iter().filter(asked).map(Peer::id) {
                if self.answer(id).is_none() {
                    context.send(id, Message::Inquire(nonce));
                }
            }
        }
    }

    pub fn hear(&mut self, context: &Context, from: MemberId, answer: Information) {
        let timely = |end| context.now < end || context.bug(Bug::EndlessInquiry);
        // R7 waited only for this member's lease, which may have been shortened since it granted.
        let early = self.round_began < self.started + answer.longest_lease
            && answer.longest_lease > context.lease();
        if self.round.is_some_and(|(nonce, end)| nonce == answer.nonce && timely(end))
            && !early
            && self.answer(from).is_none()
        {
            self.answers.push((from, answer));
        }
    }

    /// The voters whose answer is lacking, or is that of a blank member with other voters.
    pub fn missing(&self, own: MemberId, wanted: &Voters) -> Vec<MemberId> {
        let voters = self.voters(wanted);
        let agrees =
            |answer: &Information| !answer.blank || self.has_state() || answer.voters == voters;
        voters
            .ids()
            .iter()
            .copied()
            .filter(|&id| id != own && !self.answer(id).is_some_and(agrees))
            .collect()
    }

    /// What to join with, once the answers are enough. `forced` is an operator's word that the
    /// absent voters have never run.
    pub fn findings(
        &self,
        context: &Context,
        peers: &Peers,
        wanted: &Voters,
        forced: bool,
    ) -> Option<Findings> {
        // M6: a member with state shows that a cluster exists, even if no voter in the file is of it.
        if !self.has_state() && peers.iter().any(has_state) && !context.bug(Bug::NoInquiry) {
            return None;
        }
        let voters = self.voters(wanted);
        let missing = self.missing(context.id(), wanted);
        let answers = || self.answers.iter().map(|(_, answer)| answer);
        // Such a majority shares a voter with every majority that this member was once part of.
        let enough = voters.most(|id| self.answer(id).is_some_and(|answer| !answer.blank))
            || missing.is_empty()
            || ((forced || answers().any(|answer| answer.forced))
                && voters.most(|id| !missing.contains(&id)))
            || context.bug(Bug::NoInquiry);
        enough.then(|| Findings {
            promised: answers().map(|answer| answer.promised).max().unwrap_or_default(),
            stop_time: answers().map(|answer| answer.stop_time).max().unwrap_or_default(),
            voters,
        })
    }

    fn answer(&self, id: MemberId) -> Option<&Information> {
        self.answers.iter().find(|&&(from, _)| from == id).map(|(_, answer)| answer)
    }

    fn has_state(&self) -> bool {
        self.answers.iter().any(|(_, answer)| !answer.blank)
    }

    /// M6: the newest set among the answers; the file's only if none has state.
    fn voters(&self, wanted: &Voters) -> Voters {
        let stated = self.answers.iter().filter(|(_, answer)| !answer.blank);
        stated.map(|(_, answer)| answer.voters).max_by_key(Voters::stamp).unwrap_or(*wanted)
    }
}
