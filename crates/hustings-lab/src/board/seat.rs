//! What the dashboard knows of one member.

use hustings_api::{Beat, LabState, View};
use hustings_core::{Instant, MemberId, State, Ticket};

use super::clock::Clock;
use super::ledger::Stamp;
use crate::page::{Look, Member, Ms};

pub struct Seat {
    pub id: MemberId,
    /// Whether the file makes it a voter.
    pub votes: bool,
    pub view: Option<View>,
    pub beat: Option<Beat>,
    pub clock: Clock,
    /// Why its stream is lost, while it is.
    pub lost: Option<String>,
    /// What the demo has done to its process: `Killed` or `Frozen`.
    pub struck: Option<Look>,
    /// Its latest record, so that a backlog repeats none.
    pub read: Option<(Instant, u64)>,
    /// When its heartbeat was last shown.
    pub pulse: Ms,
    /// The latest last will that it received.
    pub will: Option<Ticket>,
}

impl Seat {
    pub fn new(id: MemberId, votes: bool) -> Self {
        let (view, beat, struck, read, will) = (None, None, None, None, None);
        let lost = Some("no answer yet".into());
        Self {
            id,
            votes,
            view,
            beat,
            clock: Clock::default(),
            lost,
            struck,
            read,
            pulse: f64::MIN,
            will,
        }
    }

    pub fn lease(&self) -> Ms {
        let lease = self.beat.map_or(0, |beat| beat.lease_ms);
        crate::page::ms(std::time::Duration::from_millis(lease))
    }

    pub fn stamp(&self, instant: Instant) -> Stamp {
        let at = self.clock.at(instant);
        Stamp { member: self.id, at, error: self.clock.error(at), lease: self.lease() }
    }

    pub const fn is_watched(&self) -> bool {
        self.lost.is_none() && self.struck.is_none()
    }

    pub fn lab(&self) -> Option<&LabState> {
        self.view.as_ref()?.lab.as_ref()
    }

    /// `ended` says that the timeline knows its leadership to be over.
    pub fn member(&self, now: Ms, ended: bool) -> Member {
        let mut member = Member::new(self.id, self.struck.unwrap_or(Look::Lost), self.votes);
        if member.look == Look::Lost {
            member.why = self.lost.as_ref().map(|cause| format!("unknown: {cause}"));
        }
        let Some((view, beat)) = self.view.as_ref().zip(self.beat) else { return member };
        let heard = self.clock.at(beat.now_ns);
        member.term = beat.term;
        member.votes =
            view.status.voters.contains(&self.id) || (view.status.voters.is_empty() && self.votes);
        member.heard = Some(heard);
        member.program = self.lab().and_then(|lab| lab.program.clone());
        member.skew_ms = (!self.clock.is_shared()).then(|| self.clock.error(now));
        if !self.is_watched() {
            return member;
        }
        member.look = match beat.state {
            State::Starting => Look::Starting,
            State::Leader if !ended || view.status.textbook => Look::Leader,
            State::Follower | State::Leader => Look::Follower,
            State::Candidate => Look::Candidate,
            State::Crashed => return Member { look: Look::Crashed, ..member },
        };
        member.follows = beat.leader;
        if view.status.textbook {
            return Member { mistakes: view.status.problems.clone(), reaches: 1, ..member };
        }
        let left = beat.lease_left_ms.map(std::time::Duration::from_millis);
        member.lease_until = left.map(|left| heard + crate::page::ms(left));
        let voters = view.status.members.iter().filter(|it| view.status.voters.contains(&it.id));
        member.reaches = voters.filter(|it| it.id == self.id || (it.alive && it.hears_us)).count();
        let own = view.status.members.iter().find(|it| it.id == self.id);
        member.why = own.and_then(|own| own.explanation.clone());
        let remedy = view.status.waiting.clone().or(own.and_then(|own| own.remedy.clone()));
        member.remedy = remedy.or(view.status.problems.first().cloned());
        member
    }
}
