//! What operators and programs ask of a node.

use alloc::vec::Vec;

use super::{Life, Node, Tenure};
use crate::damping::Backoff;
use crate::disk::BLOCK;
use crate::lease::{Leader, Stage};
use crate::presence::Peer;
use crate::supplement::DutyState;
use crate::{
    Cause, Denial, ElectionEvent, Force, Heir, MAX_FLOOR, MAX_VOTERS, MemberId, Message, Petition,
    Phase, Reason, Request, Stamp, Term, Ticket, Voters,
};

/// Members that are written off may have used terms that nobody here heard of; this many are skipped.
const LEAP: u64 = 100 * BLOCK;

impl Node {
    pub(super) fn carry_out(&mut self, request: Request) -> Result<(), Denial> {
        match request {
            Request::Election => {
                self.check_eligible(self.context.id())?;
                self.start_election();
            }
            Request::Handover { to } => self.ask_handover(to)?,
            Request::Resign => {
                if let Tenure::Leader(leader) = &mut self.tenure {
                    leader.resign(&mut self.context, Cause::Handover, None);
                    let rest = self.context.lease();
                    self.backoff.begin(self.context.now, rest);
                }
            }
            Request::Pause => self.paused = true,
            Request::Resume => (self.paused, self.backoff) = (false, Backoff::default()),
            Request::Force(force) => {
                let force = self.force(force)?;
                self.context.tell(ElectionEvent::Forced { force });
            }
            Request::Shutdown => self.life = Life::Stopping,
            Request::Stand => self.stand(false),
        }
        Ok(())
    }

    pub(super) fn hear_petition(&mut self, ticket: Ticket, petition: Petition) {
        if self.office().is_some_and(|leader| leader.ticket() == ticket) {
            // The member that was asked has checked what it could, and watches for the outcome.
            let _ = match petition {
                Petition::Handover(to) => self.ask_handover(Some(to)),
                Petition::Vouch(member) => self.carry_out(Request::Force(Force::Vouch(member))),
            };
        }
    }

    fn petition(&mut self, ticket: Ticket, petition: Petition) {
        self.petition =
            Some((ticket, petition, self.context.now + self.context.profile.patience()));
        self.repeat_petition();
    }

    /// A petition may be lost, and a repeat of one that was granted changes nothing.
    pub(super) fn repeat_petition(&mut self) {
        let leader = self.first_hand_leader();
        self.petition
            .take_if(|&mut (ticket, _, until)| Some(ticket) != leader || self.context.now >= until);
        if let Some((ticket, petition, _)) = self.petition {
            self.context.send(ticket.id, Message::Petition { ticket, petition });
        }
    }

    fn check_eligible(&self, id: MemberId) -> Result<(), Denial> {
        let reason = if id == self.context.id() {
            self.reason()
        } else {
            let peer = self.peers.get(id).ok_or(Denial::UnknownMember(id))?;
            self.reason_of(peer, self.peers.hearsay(&self.context))
        };
        reason.map_or(Ok(()), |reason| Err(Denial::Ineligible(id, reason)))
    }

    fn ask_handover(&mut self, to: Option<MemberId>) -> Result<(), Denial> {
        let ticket = self.first_hand_leader().ok_or(Denial::NoLeader)?;
        let own = self.reason().is_none().then(|| self.rank());
        let eligible =
            self.peers.iter().filter(|peer| peer.is_eligible()).map(Peer::rank).chain(own);
        let best_other = eligible.filter(|rank| rank.id != ticket.id).max().map(|rank| rank.id);
        let id = to.or(best_other).ok_or(Denial::NoSuccessor)?;
        self.check_eligible(id)?;
        match &mut self.tenure {
            Tenure::Leader(leader) if id == ticket.id => leader.rounds.bid.pinned = true,
            Tenure::Leader(_) if self.peers.reachable(id).is_none() => {
                return Err(Denial::Ineligible(id, Reason::Down));
            }
            Tenure::Leader(leader) => {
                leader.resign(&mut self.context, Cause::Handover, Some(Heir { id, pinned: true }));
            }
            _ => self.petition(ticket, Petition::Handover(id)),
        }
        Ok(())
    }

    /// Gives what was done, with its defaults filled in.
    fn force(&mut self, force: Force) -> Result<Force, Denial> {
        match force {
            Force::Form => self.force_form()?,
            Force::Voters(ids) => return self.force_voters(ids),
            Force::Floor(floor) if floor >= MAX_FLOOR => return Err(Denial::FloorTooHigh),
            Force::Floor(floor) => {
                self.floor = self.floor.max(floor);
                self.learn_term(floor);
            }
            Force::Vouch(member) => self.vouch(member)?,
        }
        Ok(force)
    }

    fn force_form(&mut self) -> Result<(), Denial> {
        if !self.is_blank() || self.context.won > Term(0) {
            return Err(Denial::Formed);
        }
        if !self.majority(|_| true) {
            let voters = self.voters.ids();
            let near =
                |&&id: &&MemberId| id == self.context.id() || self.peers.reachable(id).is_some();
            let near = voters.iter().filter(near).count();
            return Err(Denial::Minority { near, voters: voters.len() });
        }
        self.forming = true;
        Ok(())
    }

    /// With no ids, the new voters are those within reach.
    fn force_voters(&mut self, mut ids: Vec<MemberId>) -> Result<Force, Denial> {
        let own = self.context.id();
        let has_state =
            |id| id == own || self.peers.reachable(id).is_some_and(|it| it.voters.is_some());
        if self.is_blank() {
            return Err(Denial::Blank);
        }
        if self.voters.most(has_state)
            || self.first_hand_leader().or(self.hearsay_leader()).is_some()
        {
            return Err(Denial::HasMajority);
        }
        if let Some(&unknown) = ids.iter().find(|&&id| id != own && self.peers.get(id).is_none()) {
            return Err(Denial::UnknownMember(unknown));
        }
        if ids.is_empty() {
            ids.extend(self.voters.ids().iter().copied().filter(|&id| has_state(id)));
        }
        // Until the wait of R7 is over, the others may simply not have been heard yet.
        if self.phase() == Phase::Quiet {
            return Err(Denial::Ineligible(own, Reason::Starting));
        }
        let stamp = Stamp { term: self.highest.plus(LEAP), step: 0 };
        let voters = Voters::new(ids, stamp)
            .filter(|set| set.ids().len() <= MAX_VOTERS && set.most(has_state));
        let voters = voters.ok_or(Denial::UnfitVoters)?;
        self.adopt(voters);
        Ok(Force::Voters(voters.ids().into()))
    }

    /// Takes an operator's word that this member's own duties are gone, if it has any that it does
    /// not mean to run. Gives whether it had.
    pub(super) fn take_vouch(&mut self) -> bool {
        let left = self.duties() != DutyState::Gone
            && self.first_hand_leader().is_none_or(|it| it.id != self.context.id());
        self.vouched |= left;
        left
    }

    fn vouch(&mut self, member: MemberId) -> Result<(), Denial> {
        if member == self.context.id() {
            return self.take_vouch().then_some(()).ok_or(Denial::Running(member));
        }
        let paired = self.other_of_pair() == Some(member);
        let peer = self.peers.get_mut(member).ok_or(Denial::UnknownMember(member))?;
        let heard = peer.alive().copied();
        if let Some(report) = heard {
            let holds_lease = report.leader.is_some_and(|leader| leader.id == member);
            if report.supplement.duties == DutyState::Gone || holds_lease {
                return Err(Denial::Running(member));
            }
            // The member is told, so that later leaders need no word of their own.
            peer.vouched = Some(report.supplement.duties);
            self.greet(member);
        } else if paired {
            if !self.pair.armed {
                self.learn_term(self.highest.plus(LEAP));
            }
            self.pair.licence = true;
            return Ok(());
        }
        let awaited = match (&mut self.tenure, self.followed) {
            (Tenure::Leader(Leader { stage: Stage::Waiting(account), .. }), _) => {
                account.awaits(member) && account.write_off(&mut self.context, member)
            }
            (_, Some((ticket, _)))
                if !self.peers.reachable(ticket.id).is_some_and(|it| it.settled) =>
            {
                self.petition(ticket, Petition::Vouch(member));
                true
            }
            _ => false,
        };
        if awaited || heard.is_some() { Ok(()) } else { Err(Denial::NotAwaited(member)) }
    }
}
