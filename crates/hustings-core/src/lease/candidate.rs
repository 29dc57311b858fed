//! A candidate: it asks for a new lease until it wins, is refused or runs out of time.

use super::{Bid, Leader, Rounds};
use crate::context::Context;
use crate::fence::Account;
use crate::presence::Peers;
use crate::voters::Tally;
use crate::{Grant, Instant, MemberId, Voters};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Candidate {
    pub rounds: Rounds,
    /// It has released its ticket. Only a planted bug keeps such a candidate.
    pub abandoned: bool,
    pub began: Instant,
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
            voters,
            refused: Tally::default(),
            account: Account::default(),
        }
    }

    /// Counts a grant, and gives the leader that this becomes if it has won.
    pub fn count(
        &mut self,
        context: &mut Context,
        from: MemberId,
        grant: &Grant,
    ) -> Option<Leader> {
        self.account.add(context, grant.dues.as_ref()?);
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
