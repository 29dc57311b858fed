//! Describing the cluster for operators.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Node, Tenure};
use crate::lease::{Leader, Stage};
use crate::presence::{Delay, Peer};
use crate::timing::millis;
use crate::{
    Instant, Listed, MemberId, MemberStatus, Phase, Reason, Role, State, Status, Term, Ticket,
    membership,
};

fn still_running(members: &[MemberId]) -> String {
    format!(
        "starts nothing, since the duties of {} may still run, by its own report: {}",
        Listed(members),
        Reason::Stuck.remedy()
    )
}

impl Node {
    /// This member's part. Here and below, leases are compared with `now`, whatever is overdue.
    #[must_use]
    pub fn state(&self, now: Instant) -> State {
        match (&self.tenure, self.holding(now).map(|leader| &leader.stage)) {
            (_, Some(Stage::Starting | Stage::Up)) => State::Leader,
            (_, Some(Stage::Waiting(_))) | (Tenure::Candidate(_), _) => State::Candidate,
            _ if self.phase() != Phase::Voting => State::Starting,
            _ if self.campaign.is_in_election() => State::Candidate,
            _ => State::Follower,
        }
    }

    /// The member that leads, as far as this one knows. One that holds the lease and has started no
    /// duties does not.
    #[must_use]
    pub fn leader(&self, now: Instant) -> Option<MemberId> {
        let holder = self.holder(now).filter(|&ticket| !self.is_unsettled(ticket));
        let holder = holder.map(|ticket| ticket.id);
        holder.filter(|&id| id != self.context.id() || self.state(now) == State::Leader)
    }

    /// Whether another member reports that it holds `ticket`, but has not started its duties.
    fn is_unsettled(&self, ticket: Ticket) -> bool {
        self.peers.reachable(ticket.id).is_some_and(|it| {
            it.leader == Some(ticket) && !it.settled && !it.supplement.duties.is_running()
        })
    }

    fn holding(&self, now: Instant) -> Option<&Leader> {
        self.office().filter(|leader| !leader.lapsed && now < leader.until())
    }

    /// The live lease that this member knows of first-hand, and its end.
    fn lease(&self, now: Instant) -> Option<(Ticket, Instant)> {
        let own = self.holding(now).map(|leader| (leader.ticket(), leader.end()));
        own.or(self.followed.filter(|&(_, until)| now < until))
    }

    fn holder(&self, now: Instant) -> Option<Ticket> {
        self.lease(now).map(|(ticket, _)| ticket).or_else(|| self.hearsay_leader())
    }

    /// The cluster as this member sees it.
    #[must_use]
    pub fn status(&self, now: Instant) -> Status {
        let settings = &self.context.settings;
        let (lease, holder) = (self.lease(now), self.holder(now));
        let mut wanted_voters: Vec<_> = settings.wanted_voters().collect();
        wanted_voters.sort_unstable();
        Status {
            id: settings.id,
            state: self.state(now),
            leader: self.leader(now),
            term: holder.map_or(self.context.won, |ticket| ticket.term),
            algorithm: settings.algorithm,
            voters: self.voters.ids().into(),
            wanted_voters,
            quorum: true,
            reaches_majority: self.majority(|_| true),
            lease_ms: millis(self.context.lease()),
            lease_left_ms: lease.map(|(_, end)| millis(end.since(now))),
            pinned: self.holding(now).is_some_and(|leader| leader.rounds.bid.pinned),
            disk: self.disk.state(),
            waiting: self.waiting(holder),
            members: self.members(now, lease.map(|(ticket, _)| ticket.id)),
        }
    }

    /// Why `peer` cannot lead, from its own word or, between contenders, the voters'.
    pub(super) fn reason_of(&self, peer: &Peer, (alive, eligible): (u128, u128)) -> Option<Reason> {
        match peer.alive() {
            Some(_) if peer.is_twin() => Some(Reason::Twin),
            Some(presence) => {
                // If every link is slow, the fault is likelier to be this member's.
                let slow = peer.delay > Delay::Short && self.majority(|_| true);
                presence.reason.or(slow.then_some(Reason::Slow))
            }
            None if self.talks_with(peer) || !peer.is_among(alive) => Some(Reason::Down),
            None => (!peer.is_among(eligible)).then_some(Reason::Unknown),
        }
    }

    fn members(&self, now: Instant, follows: Option<MemberId>) -> Vec<MemberStatus> {
        let hearsay = self.peers.hearsay(&self.context);
        let others = self.peers.iter().map(|peer| MemberStatus {
            hears_us: peer.answering().is_some(),
            follows: peer.alive().and_then(|presence| presence.leader).map(|ticket| ticket.id),
            differs: peer
                .alive()
                .map_or_default(|presence| peer.differences(&self.context, presence)),
            flaps: peer.flaps.count(&self.context.settings, now),
            ..MemberStatus::new(peer.rank(), peer.listing.role, self.reason_of(peer, hearsay))
        });
        let role =
            self.context.settings.listing(self.context.id()).map_or(Role::Witness, |own| own.role);
        let own = MemberStatus { follows, ..MemberStatus::new(self.rank(), role, self.reason()) };
        let mut members: Vec<_> = others.chain([own]).collect();
        members.sort_by_key(|member| member.id);
        members
    }

    fn waiting(&self, holder: Option<Ticket>) -> Option<String> {
        let vouch = "once a host is off for certain, run `hustings force vouch` with its id";
        if let Some(inquiry) = self.inquiry.as_ref().filter(|_| self.phase() == Phase::Blank) {
            let missing = inquiry.missing(self.context.id(), &self.voters);
            let remedy = if self.context.won == Term(0) {
                Reason::Blank.remedy()
            } else {
                "start them; if they are gone for good, run `hustings force voters` on a member with state"
            };
            return Some(format!("no state yet, and waiting for {}: {remedy}", Listed(&missing)));
        }
        if let Some(Leader { stage: Stage::Waiting(account), .. }) = self.office() {
            if let reporting @ [_, ..] = &account.reporting_duties()[..] {
                return Some(format!("holds the lease, but {}", still_running(reporting)));
            }
            if account.debtors().is_empty() {
                return Some("holds the lease, and waits out the stop time, in case a member that is no longer listed was leading".into());
            }
            return Some(format!(
                "holds the lease, but the duties of {} may still run, and it is not fenced yet: {vouch}",
                Listed(&account.debtors())
            ));
        }
        if let Some(other) =
            self.other_of_pair().filter(|_| holder.is_none() && !self.majority(|_| true))
        {
            let why = if self.pair.armed {
                "is not fenced yet"
            } else {
                "has not been heard since this member started, so it may be leading"
            };
            return Some(format!("member {other} {why}: {vouch}"));
        }
        if let Some(ticket) = holder.filter(|&ticket| self.is_unsettled(ticket)) {
            let others = self.peers.iter().filter(|peer| peer.id() != ticket.id);
            let others =
                others.filter(|peer| peer.duties(|it| self.voter.is_released(it)).is_running());
            let own = self.duties().is_running().then(|| self.context.id());
            if let reporting @ [_, ..] = &others.map(Peer::id).chain(own).collect::<Vec<_>>()[..] {
                let why = still_running(reporting);
                return Some(format!("member {} holds the lease, but {why}", ticket.id));
            }
            return Some(format!(
                "member {} holds the lease, but its duties are not running: its own status says why",
                ticket.id
            ));
        }
        (!self.is_blank() && !membership::is_settled(&self.context, &self.voters)).then(|| {
            "the voters in force are not yet those in the file: start every new voter, and reload the same file on each member".into()
        })
    }
}
