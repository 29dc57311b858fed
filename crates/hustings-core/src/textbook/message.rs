//! What textbook nodes say to each other. In JSON a message is one flat object.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::{Algorithm, Ballot, Lap, MemberId, Term};

/// The greatest term: the greatest whole number that every JSON reader holds exactly.
pub const MAX_TERM: Term = Term((1 << 53) - 1);

/// The type of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Kind {
    /// Bully: is anyone higher there? In a ring: the lap that finds the winner.
    Election,
    /// Bully: I am, and I take it from here. In a ring: that hop has arrived.
    Ok,
    /// The result of an election.
    Coordinator,
    /// The coordinator is alive.
    Heartbeat,
}

/// One message, such as `{"type": "ELECTION", "from": 3, "term": 2}`. Bully uses only those fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The sender.
    pub from: MemberId,
    /// The number of the election that it belongs to, or that the coordinator won.
    pub term: Term,
    /// Ring's ELECTION: every member so far. Chang-Roberts' ELECTION: the highest so far.
    /// By default, the sender.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<MemberId>,
    /// A ring's COORDINATOR: who has won. By default, the sender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coordinator: Option<MemberId>,
    /// A ring's COORDINATOR: where its lap began, and so ends. By default, the sender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<MemberId>,
    /// In a ring: numbers the sender's hops. The OK that acknowledges a hop repeats its number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hop: Option<u32>,
}

/// A message that a node cannot take. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MessageError {
    /// A field names an id that is not in the cluster.
    #[error("\"{0}\" names {1}, which is not a member of this cluster")]
    Unknown(&'static str, MemberId),
    /// The sender is the receiver.
    #[error("\"from\" is {0}, which is this member; give the sender's id")]
    FromSelf(MemberId),
    /// The term is too great.
    #[error("\"term\" is {0}, and the limit is {MAX_TERM}")]
    Term(Term),
    /// The list is longer than the algorithm's can be.
    #[error("\"ids\" has {0} entries, and this cluster's ELECTION carries at most {1}")]
    TooManyIds(usize, usize),
}

impl Message {
    /// A message with none of the rings' fields.
    #[must_use]
    pub const fn new(kind: Kind, from: MemberId, term: Term) -> Self {
        Self { kind, from, term, ids: Vec::new(), coordinator: None, origin: None, hop: None }
    }

    /// The name of its kind for counts and diagrams, in lower case. A ring's OK is an `ack`.
    #[must_use]
    pub const fn name(&self) -> &'static str {
        match self.kind {
            Kind::Election => "election",
            Kind::Ok if self.hop.is_some() => "ack",
            Kind::Ok => "ok",
            Kind::Coordinator => "coordinator",
            Kind::Heartbeat => "heartbeat",
        }
    }

    /// The ids that it carries round a ring: the candidates so far, or the winner.
    #[must_use]
    pub fn carried(&self) -> &[MemberId] {
        if self.coordinator.is_some() { self.coordinator.as_slice() } else { &self.ids }
    }

    /// Checks it for the member that has these settings.
    ///
    /// # Errors
    /// It names a stranger, or is past a limit.
    pub fn check(&self, settings: &Settings) -> Result<(), MessageError> {
        let most =
            if settings.algorithm == Algorithm::ChangRoberts { 1 } else { settings.members.len() };
        if self.ids.len() > most {
            return Err(MessageError::TooManyIds(self.ids.len(), most));
        }
        for (field, ids) in [
            ("from", &[self.from][..]),
            ("ids", &self.ids),
            ("coordinator", self.coordinator.as_slice()),
            ("origin", self.origin.as_slice()),
        ] {
            if let Some(&id) = ids.iter().find(|id| !settings.members.contains(id)) {
                return Err(MessageError::Unknown(field, id));
            }
        }
        if self.from == settings.id {
            return Err(MessageError::FromSelf(self.from));
        }
        if self.term > MAX_TERM {
            return Err(MessageError::Term(self.term));
        }
        Ok(())
    }

    pub(super) fn from_ballot(ballot: Ballot, from: MemberId, term: Term) -> Self {
        let plain = |kind| Self::new(kind, from, term);
        let (hop, message) = match ballot {
            Ballot::Election => return plain(Kind::Election),
            Ballot::Ok => return plain(Kind::Ok),
            Ballot::Coordinator => return plain(Kind::Coordinator),
            Ballot::Ack(hop) => (hop, plain(Kind::Ok)),
            Ballot::Hop { hop, lap: Lap::Roll(ids) } => {
                (hop, Self { ids, ..plain(Kind::Election) })
            }
            Ballot::Hop { hop, lap: Lap::Highest(rank) } => {
                (hop, Self { ids: alloc::vec![rank.id], ..plain(Kind::Election) })
            }
            Ballot::Hop { hop, lap: Lap::Coordinator { winner, origin } } => {
                let (coordinator, origin) = (Some(winner), Some(origin));
                (hop, Self { coordinator, origin, ..plain(Kind::Coordinator) })
            }
        };
        Self { hop: Some(hop), ..message }
    }

    /// What it means to the cluster's algorithm. A heartbeat is no ballot.
    pub(super) fn into_ballot(self, settings: &Settings) -> Option<Ballot> {
        let Self { kind, from, ids, .. } = self;
        let hop = self.hop.unwrap_or(0);
        let lap = match (kind, settings.algorithm) {
            (Kind::Heartbeat, _) => return None,
            (Kind::Election, Algorithm::Bully) => return Some(Ballot::Election),
            (Kind::Ok, Algorithm::Bully) => return Some(Ballot::Ok),
            (Kind::Coordinator, Algorithm::Bully) => return Some(Ballot::Coordinator),
            (Kind::Ok, _) => return Some(Ballot::Ack(hop)),
            (Kind::Election, Algorithm::Ring) if ids.is_empty() => Lap::Roll(alloc::vec![from]),
            (Kind::Election, Algorithm::Ring) => Lap::Roll(ids),
            (Kind::Election, Algorithm::ChangRoberts) => {
                Lap::Highest(settings.variant.rank(ids.first().copied().unwrap_or(from)))
            }
            (Kind::Coordinator, _) => Lap::Coordinator {
                winner: self.coordinator.unwrap_or(from),
                origin: self.origin.unwrap_or(from),
            },
        };
        Some(Ballot::Hop { hop, lap })
    }
}
