//! The node as one of a fenced pair.

use super::Node;
use crate::fence::Stance;
use crate::lease::Stage;
use crate::{MemberId, Phase, membership};

impl Node {
    /// The other member, if this is a fenced pair both in the file and in force.
    pub(super) fn other_of_pair(&self) -> Option<MemberId> {
        let settings = &self.context.settings;
        let paired = settings.is_fenced_pair()
            && self.voters.contains(settings.id)
            && membership::is_settled(&self.context, &self.voters);
        paired.then(|| settings.wanted_voters().find(|&id| id != settings.id))?
    }

    pub(super) fn advance_pair(&mut self) {
        let Some(other) = self.other_of_pair().and_then(|id| self.peers.get(id)) else {
            return self.pair.stand_down(&mut self.context);
        };
        let unable = self.bar().is_some() || self.phase() != Phase::Voting;
        let blocked = match &self.tenure {
            super::Tenure::Leader(leader) => {
                matches!(&leader.stage, Stage::Waiting(account) if account.awaits(other.id()) && account.is_overdue(&mut self.context))
            }
            _ => false,
        };
        let stance = match self.voter.last_granted {
            _ if unable => Stance::Bystander,
            _ if blocked => Stance::Blocked,
            Some(ticket) if ticket.id == self.context.id() => Stance::Incumbent,
            None if other.rank() > self.rank() => Stance::Last,
            Some(_) | None => Stance::Next,
        };
        self.pair.advance(&mut self.context, other, stance);
    }
}
