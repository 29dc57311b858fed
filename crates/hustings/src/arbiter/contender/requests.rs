//! What operators and programs ask of a member.

use hustings_core::{
    Cause, Denial, ElectionEvent, Force, Heir, MAX_FLOOR, MemberId, Reason, Request,
};

use super::{Contender, Life};

impl Contender {
    pub(super) fn carry_out(&mut self, request: &Request) -> Result<(), Denial> {
        match *request {
            // The arbiter's election is always under way.
            Request::Election | Request::Stand => self.check_eligible(self.id())?,
            Request::Handover { to } => self.hand_over(to)?,
            Request::Resign => {
                if let Some(office) = &mut self.office {
                    office.resign(&mut self.context, Cause::Handover, None);
                    self.backoff.begin(self.context.now, self.context.lease());
                }
            }
            Request::Pause => self.memory.orders.paused = true,
            Request::Resume => {
                (self.memory.orders.paused, self.backoff) =
                    (false, hustings_core::Backoff::default());
            }
            Request::Force(Force::Floor(floor)) if floor >= MAX_FLOOR => {
                return Err(Denial::FloorTooHigh);
            }
            Request::Force(Force::Floor(floor)) => {
                self.memory.orders.floor = self.memory.orders.floor.max(floor.plus(1));
                self.context.tell(ElectionEvent::Forced { force: Force::Floor(floor) });
            }
            Request::Force(Force::Vouch(member)) => self.vouch(member)?,
            Request::Force(_) => return Err(Denial::Arbiter),
            Request::Shutdown if self.life == Life::Running => self.life = Life::Stopping,
            Request::Shutdown => {}
        }
        Ok(())
    }

    /// A7. The word goes on this member's card, where the winner reads it.
    fn vouch(&mut self, member: MemberId) -> Result<(), Denial> {
        let (boot, reason) = match self.roster.get(member) {
            _ if member == self.id() => (self.wish.card.boot, self.reason()),
            Some(peer) if peer.is_stuck() => (peer.card.boot, Some(Reason::Stuck)),
            Some(peer) => (peer.card.boot, peer.reason()),
            None => return Err(Denial::NotAwaited(member)),
        };
        match reason {
            Some(Reason::Stuck) => {}
            Some(Reason::Down) => return Err(Denial::NotAwaited(member)),
            _ => return Err(Denial::Running(member)),
        }
        self.wish.card.vouch = Some((member, boot));
        self.vouched |= member == self.id();
        self.context.tell(ElectionEvent::Forced { force: Force::Vouch(member) });
        Ok(())
    }

    fn check_eligible(&self, id: MemberId) -> Result<(), Denial> {
        let reason = match self.roster.get(id) {
            _ if id == self.id() => self.reason(),
            Some(peer) => peer.reason(),
            // In a crowd only the leader can tell.
            None if !self.roster.fresh && self.office.is_none() => None,
            None => return Err(Denial::UnknownMember(id)),
        };
        reason.map_or(Ok(()), |reason| Err(Denial::Ineligible(id, reason)))
    }

    pub(super) fn hand_over(&mut self, to: Option<MemberId>) -> Result<(), Denial> {
        let own = self.office.as_ref().map(|office| (office.win.record.ticket, self.wish.heir));
        let followed = self.scene.notice().map(|notice| (notice.ticket, notice.heir));
        let (leader, heir) = own.or(followed).ok_or(Denial::NoLeader)?;
        let id = to.or(heir).ok_or(Denial::NoSuccessor)?;
        self.check_eligible(id)?;
        match &mut self.office {
            Some(office) if id == leader.id => office.pinned = true,
            Some(office) => {
                office.resign(&mut self.context, Cause::Handover, Some(Heir { id, pinned: true }));
            }
            None => {
                self.wish.card.handover = Some((leader.term, id));
                self.asking_until = self.context.now + self.context.lease() * 2;
            }
        }
        Ok(())
    }
}
