//! Nomination: who should stand. It is never trusted for safety.
//!
//! Each algorithm sees the cluster as a [`Field`]. When every seat is open it sends exactly the
//! textbook's messages; when presence has closed some, it waits for none of those.

mod bully;
mod chang_roberts;
mod relay;
mod ring;

use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Algorithm, ElectionEvent, Instant, MemberId, Rank};

/// A message of nomination.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ballot {
    /// Bully: is anyone higher there?
    Election,
    /// Bully: I am, and I take it from here.
    Ok,
    /// Bully: I have won.
    Coordinator,
    /// Either ring: one hop of a lap.
    Hop {
        /// Numbers the sender's hops.
        hop: u32,
        /// What goes round.
        lap: Lap,
    },
    /// Either ring: that hop has arrived.
    Ack(u32),
}

/// What goes round a ring.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lap {
    /// Ring's ELECTION: every member so far, the starter first.
    Roll(Vec<MemberId>),
    /// Chang-Roberts' ELECTION: the highest member so far.
    Highest(Rank),
    /// The result.
    Coordinator {
        /// Who has won.
        winner: MemberId,
        /// Where this lap began, and so ends.
        origin: MemberId,
    },
}

impl Ballot {
    /// The name of its kind, for counts and diagrams.
    #[must_use]
    pub const fn kind(&self) -> &'static str {
        match self {
            Self::Election | Self::Hop { lap: Lap::Roll(_) | Lap::Highest(_), .. } => "election",
            Self::Ok => "ok",
            Self::Coordinator | Self::Hop { lap: Lap::Coordinator { .. }, .. } => "coordinator",
            Self::Ack(_) => "ack",
        }
    }

    /// The ids that it carries round a ring: the candidates so far, or the winner.
    #[must_use]
    pub fn carried(&self) -> &[MemberId] {
        if let Self::Hop { lap, .. } = self { lap.carried() } else { &[] }
    }
}

impl Lap {
    fn carried(&self) -> &[MemberId] {
        match self {
            Self::Roll(ids) => ids,
            Self::Highest(Rank { id, .. }) | Self::Coordinator { winner: id, .. } => {
                core::slice::from_ref(id)
            }
        }
    }
}

/// How long nomination waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waits {
    /// For OK, or for a hop's acknowledgement. It must exceed a round trip.
    pub answer: Duration,
    /// For COORDINATOR, before starting again. It must exceed a whole election.
    pub result: Duration,
}

/// One member's place in the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seat {
    /// The member.
    pub rank: Rank,
    /// False if it is known to be down or ineligible.
    pub open: bool,
}

/// The cluster as one member's nomination sees it.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// Every member, in ring order.
    pub seats: &'a [Seat],
    /// The index of this member's seat.
    pub own: usize,
    /// How long to wait.
    pub waits: Waits,
    /// The time.
    pub now: Instant,
}

impl Field<'_> {
    fn rank(&self) -> Rank {
        self.seats[self.own].rank
    }

    fn seat(&self, id: MemberId) -> Option<&Seat> {
        // Ids mostly run without gaps, up or down, and then need no search.
        let guess = self.seats.get(id.0.abs_diff(self.seats.first()?.rank.id.0) as usize);
        guess.into_iter().chain(self.seats).find(|seat| seat.rank.id == id)
    }

    fn open(&self) -> impl Iterator<Item = Rank> {
        self.seats.iter().filter(|seat| seat.open).map(|seat| seat.rank)
    }
}

/// What nomination does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Send a ballot.
    Send(MemberId, Ballot),
    /// This member has learnt who won; perhaps itself.
    Decided(MemberId),
    /// A line of the story.
    Tell(ElectionEvent),
}

/// One member's part in nomination.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Nominator(Kind);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Bully(bully::Bully),
    Ring(relay::Relay<ring::Ring>),
    ChangRoberts(relay::Relay<chang_roberts::ChangRoberts>),
}

macro_rules! each {
    ($kind:expr, $it:ident => $body:expr) => {
        match $kind {
            Kind::Bully($it) => $body,
            Kind::Ring($it) => $body,
            Kind::ChangRoberts($it) => $body,
        }
    };
}

impl Nominator {
    /// A member that is in no election.
    #[must_use]
    pub fn new(algorithm: Algorithm) -> Self {
        Self(match algorithm {
            Algorithm::Bully => Kind::Bully(bully::Bully::default()),
            Algorithm::Ring => Kind::Ring(relay::Relay::default()),
            Algorithm::ChangRoberts => Kind::ChangRoberts(relay::Relay::default()),
        })
    }

    /// Starts an election, unless this member is in one already.
    pub fn start(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        each!(&mut self.0, it => it.start(field, steps));
    }

    /// Takes a ballot. One of another algorithm is ignored.
    pub fn handle_ballot(
        &mut self,
        from: MemberId,
        ballot: Ballot,
        field: &Field<'_>,
        steps: &mut Vec<Step>,
    ) {
        each!(&mut self.0, it => it.handle_ballot(from, ballot, field, steps));
    }

    /// Leaves the election, or forgets its result, so that the next can start at once.
    pub fn leave(&mut self) {
        each!(&mut self.0, it => it.leave());
    }

    /// Acts on waits that have run out, and on seats that have closed.
    pub fn handle_timeout(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        each!(&mut self.0, it => it.handle_timeout(field, steps));
    }

    /// When `handle_timeout` is next due; `None` if this member is in no election.
    #[must_use]
    pub fn poll_timeout(&self) -> Option<Instant> {
        each!(&self.0, it => it.poll_timeout())
    }
}
