//! A candidate: it asks for a new lease until it wins, is refused or runs out of time.

use core::time::Duration;

use super::{Bid, Leader, Rounds};
use crate::context::Context;
use crate::fence::Account;
use crate::presence::Peers;
use crate::voters::Tally;
use crate::{Ask, Grant, Instant, MemberId, Message, Ticket, Voters};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Candidate {
    pub rounds: Rounds,
    /// It has released its ticket. Only a planted bug keeps such a candidate.
    pub abandoned: bool,
    pub began: Instant,
    /// The round under way, and when those that have not answered it are asked again.
    asked: Option<(Ask, Instant)>,
    voters: Voters,
    refused: Tally,
    account: Account,
}

impl Candidate {
    pub fn new(context: &Context, bid: Bid, voters: Voters) -> Self {
        Self {
            rounds: Rounds::new(bid, context.now),
            abandoned: false,
            began: context.now,
            asked: None,
            voters,
            refused: Tally::default(),
            account: Account::default(),
        }
    }

    /// Begins a round if one is due, and gives it. In between, the same round is put again to
    /// those that have not answered, after `pause` and then at doubling intervals, so that a lost
    /// packet costs no heartbeat. The round keeps its start, so a late grant is as good as any.
    pub fn canvass(
        &mut self,
        context: &mut Context,
        voters: Voters,
        release: Option<Ticket>,
        pause: Duration,
    ) -> Option<Ask> {
        let fresh = context.reached(self.rounds.due);
        let ask = if fresh {
            self.rounds.begin(context, voters, context.settings.timing.renewal_interval())
        } else {
            self.asked.filter(|&(_, again)| context.reached(again))?.0
        };
        for &id in ask.voters.ids().iter().filter(|&&id| id != ask.ticket.id) {
            if fresh || !(self.rounds.has_granted(id) || self.refused.has(&self.voters, id)) {
                context.send(id, Message::Acquire { ask, release });
            }
        }
        self.asked = Some((ask, context.after(pause.max(context.now.since(self.began)))));
        fresh.then_some(ask)
    }

    /// Counts a grant, and gives the leader that this becomes if it has won.
    pub fn count(
        &mut self,
        context: &mut Context,
        peers: &Peers,
        from: MemberId,
        grant: &Grant,
    ) -> Option<Leader> {
        self.account.add(context, peers, grant.dues.as_ref()?);
        let lease = self.rounds.count(context, from, grant)?;
        Some(Leader::new(context, self.rounds.clone(), lease, core::mem::take(&mut self.account)))
    }

    pub fn note_refusal(&mut self, from: MemberId) {
        self.refused.add(&self.voters, from);
    }

    /// Whether it is out of time, or has been refused so that those left cannot elect it.
    pub fn is_beaten(&self, context: &mut Context, peers: &Peers) -> bool {
        let own = context.id();
        let open = |id| {
            !self.refused.has(&self.voters, id) && (id == own || peers.reachable(id).is_some())
        };
        (!self.refused.is_empty() && !self.voters.most(open))
            || context.reached(self.began + context.lease() * 2 / 3)
    }
}
