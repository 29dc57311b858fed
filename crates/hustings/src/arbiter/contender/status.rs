//! Describing the election for operators.

use hustings_core::{
    Instant, Listed, MemberId, MemberStatus, Rank, Reason, Role, State, Status, millis,
};

use super::Contender;
use super::office::{Office, Stage};
use crate::arbiter::record::Holder;

impl Contender {
    /// Its office, if the lease is live at `now`, whatever is overdue.
    fn holding(&self, now: Instant) -> Option<&Office> {
        self.office.as_ref().filter(|office| !office.lapsed && now < office.deadline().stop_at)
    }

    pub fn state(&self, now: Instant) -> State {
        match self.holding(now).map(|office| office.stage) {
            Some(Stage::Starting | Stage::Up) => State::Leader,
            Some(Stage::Waiting) => State::Candidate,
            _ if self.faults.values().any(Option::is_none) => State::Starting,
            _ if self.wish.bid.is_some() && self.scene.holder == Holder::Nobody => State::Candidate,
            _ => State::Follower,
        }
    }

    pub fn leader(&self, now: Instant) -> Option<MemberId> {
        let own = (self.state(now) == State::Leader).then(|| self.id());
        own.or(self
            .scene
            .notice()
            .filter(|notice| !notice.is_waiting())
            .map(|notice| notice.ticket.id))
    }

    pub fn status(&self, now: Instant) -> Status {
        let office = self.holding(now);
        Status {
            id: self.id(),
            state: self.state(now),
            leader: self.leader(now),
            term: self.term(),
            algorithm: self.context.settings.algorithm,
            voters: Vec::new(),
            wanted_voters: Vec::new(),
            quorum: true,
            reaches_majority: self.reaches_arbiter(),
            lease_ms: millis(self.context.lease()),
            lease_left_ms: office.map(|office| millis(office.end().since(now))),
            pinned: office.is_some_and(|office| office.pinned),
            disk: self.memory.disk,
            waiting: self.waiting(now),
            members: self.members(now),
        }
    }

    /// In a crowd, most members know only of themselves and the leader.
    fn members(&self, now: Instant) -> Vec<MemberStatus> {
        let follows = self.leader(now);
        let member = |rank, reason: Option<Reason>| {
            let known = MemberStatus::new(rank, Role::Contender, reason);
            MemberStatus { follows: follows.filter(|_| known.alive), ..known }
        };
        let mut members = vec![member(self.rank(), self.reason())];
        // It keeps the lease, and so follows itself, until its duties are over.
        if self.office.as_ref().is_some_and(Office::has_duties) {
            members[0].follows = Some(self.id());
        }
        if self.roster.fresh {
            members.extend(self.roster.iter().map(|peer| MemberStatus {
                flaps: peer.flaps.count(&self.context.settings, now),
                ..member(peer.card.rank(), peer.reason())
            }));
        } else if let Some(notice) = self.scene.notice().filter(|it| it.ticket.id != self.id()) {
            members.push(member(Rank { priority: notice.priority, id: notice.ticket.id }, None));
        }
        members.sort_by_key(|member| member.id);
        members
    }

    fn waiting(&self, now: Instant) -> Option<String> {
        if let Some(error) = self.faults.values().flatten().next() {
            return Some(format!("cannot use the arbiter: {error}"));
        }
        let blockers = self.roster.blockers();
        if let Some(first) = blockers.first().filter(|_| self.leader(now).is_none()) {
            return Some(format!(
                "the duties of {} may still run, so nobody starts them; stop them by hand, and \
                 then run `hustings force vouch {first}`",
                Listed(&blockers)
            ));
        }
        if let Some(office) = self.holding(now).filter(|office| office.stage == Stage::Waiting) {
            let left = millis(office.win.safe_at.since(now));
            return Some(format!(
                "holds the lease, but an earlier leader's duties may run for {left} ms more"
            ));
        }
        let Holder::Stranger(name) = &self.scene.holder else { return None };
        Some(format!("another program holds the lease, as {name:?}"))
    }
}
