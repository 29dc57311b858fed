//! Counts the messages of one textbook election, by running it.

mod formula;
mod run;

use std::collections::BTreeSet;

pub use formula::Formula;
use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, MemberId};
use serde::Serialize;

use crate::{Engine, Trace};

/// One election with no lease and no presence: nobody knows who is down, and each message takes
/// one delay.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Election {
    /// The algorithm.
    pub algorithm: Algorithm,
    /// Every member, in ring order.
    pub ids: Vec<MemberId>,
    /// Those that are down throughout.
    pub crashed: Vec<MemberId>,
    /// Those that start, all at once.
    pub initiators: Vec<MemberId>,
    /// What counts as a message.
    pub convention: Convention,
    /// The points on which books differ. In the best case, the starters know that the member of
    /// the highest rank is down, if it is.
    pub variant: Variant,
    /// The messages that the network loses, by their places in [`Trace::messages`], from 0.
    pub dropped: Vec<usize>,
}

/// What counts as a message. The rings' hop acknowledgements never do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    /// `Sent` for Bully and `Delivered` for the rings.
    #[default]
    Textbook,
    /// Each send, also to a dead member.
    Sent,
    /// As `Sent`, with Bully's COORDINATOR going to higher ids as well.
    Everyone,
    /// Only what reaches a live member.
    Delivered,
}

/// Messages by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Messages {
    /// ELECTION.
    pub election: u64,
    /// OK, which only Bully sends.
    pub ok: u64,
    /// COORDINATOR.
    pub coordinator: u64,
    /// The three together.
    pub total: u64,
}

/// What an election cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Count {
    /// The winner, if every live member names the same one.
    pub leader: Option<MemberId>,
    /// The messages that count.
    pub messages: Messages,
    /// Their encoded size, before sealing.
    pub bytes: u64,
    /// The ids that their ELECTIONs carried.
    pub ids_carried: u64,
    /// Message delays until the last live member knew the result.
    pub delays: u64,
    /// The rings' hop acknowledgements.
    pub acks: u64,
    /// Sends to dead members, whether or not they count.
    pub to_dead: u64,
}

/// An election that cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CountError {
    /// There are too many members.
    #[error("{count} members are too many; the limit here is {limit}")]
    TooMany {
        /// How many were asked for.
        count: usize,
        /// How many there may be.
        limit: usize,
    },
    /// Ring's lists would be too long to copy.
    #[error(
        "Ring would carry about {0} ids, and the limit is {limit}; use fewer members or starters",
        limit = Election::MAX_IDS_CARRIED
    )]
    TooHeavy(usize),
    /// An id stands twice in the ring.
    #[error("id {0} is listed twice; give each member its own")]
    Duplicate(MemberId),
    /// An id is not in the ring.
    #[error("there is no member {0}")]
    Unknown(MemberId),
    /// A starter is down.
    #[error("member {0} has crashed, so it cannot start an election")]
    DeadInitiator(MemberId),
    /// Too many messages are to be lost.
    #[error("{0} lost messages are too many; the limit is {limit}", limit = Election::MAX_DROPPED)]
    TooManyDropped(usize),
    /// Nobody starts.
    #[error("no live member starts an election")]
    NoInitiator,
}

impl Election {
    /// The most members that can be counted.
    pub const MAX_MEMBERS: usize = 2_000;
    /// The most members that can be traced.
    pub const MAX_TRACED: usize = 100;
    /// The most ids that Ring's ELECTIONs may carry in all.
    pub const MAX_IDS_CARRIED: usize = 1_000_000_000;
    /// The most messages that may be lost.
    pub const MAX_DROPPED: usize = 100;
    /// How many message delays a member waits for OK or for a hop's acknowledgement.
    pub const TIMEOUT: u64 = 3;

    /// Ids 1 to `nodes`, of which the highest has crashed and the lowest starts.
    #[must_use]
    pub fn after_crash(algorithm: Algorithm, nodes: u32) -> Self {
        Self {
            algorithm,
            ids: (1..=nodes).map(MemberId).collect(),
            crashed: vec![MemberId(nodes)],
            initiators: vec![MemberId(1)],
            ..Self::default()
        }
    }

    /// The members that have not crashed, in ring order.
    #[must_use]
    pub fn live(&self) -> Vec<MemberId> {
        let crashed: BTreeSet<_> = self.crashed.iter().collect();
        self.ids.iter().copied().filter(|id| !crashed.contains(id)).collect()
    }

    /// Runs the election and counts its messages.
    ///
    /// # Errors
    /// An id that is unknown or repeated, no live starter, or a size past the limits.
    pub fn count(&self) -> Result<Count, CountError> {
        self.check(Self::MAX_MEMBERS)?;
        Ok(run::run(self, None))
    }

    /// Runs the election and records it. One message delay is shown as a millisecond.
    ///
    /// # Errors
    /// As for [`Election::count`], with a lower limit on members.
    pub fn trace(&self) -> Result<Trace, CountError> {
        self.check(Self::MAX_TRACED)?;
        let name = match self.algorithm {
            Algorithm::Bully => "Bully",
            Algorithm::Ring => "Ring",
            Algorithm::ChangRoberts => "Chang-Roberts",
        };
        let mut trace = Trace {
            title: format!("{name} among {} members", self.ids.len()),
            algorithm: self.algorithm,
            engine: Engine::Textbook,
            variant: self.variant,
            members: self.ids.clone(),
            delivered_only: !self.counts_the_dead(),
            ..Trace::default()
        };
        run::run(self, Some(&mut trace));
        Ok(trace)
    }

    /// Checks the ids, and that there are at most `limit`.
    ///
    /// # Errors
    /// The first thing that is wrong.
    pub fn check(&self, limit: usize) -> Result<(), CountError> {
        let count = self.ids.len();
        if count > limit {
            return Err(CountError::TooMany { count, limit });
        }
        if self.dropped.len() > Self::MAX_DROPPED {
            return Err(CountError::TooManyDropped(self.dropped.len()));
        }
        let mut known = BTreeSet::new();
        if let Some(&id) = self.ids.iter().find(|&&id| !known.insert(id)) {
            return Err(CountError::Duplicate(id));
        }
        if let Some(&id) =
            self.crashed.iter().chain(&self.initiators).find(|id| !known.contains(id))
        {
            return Err(CountError::Unknown(id));
        }
        if let Some(&id) = self.initiators.iter().find(|id| self.crashed.contains(id)) {
            return Err(CountError::DeadInitiator(id));
        }
        let carried = self.initiators.len().min(count) * count * (count + 1) / 2;
        match self.algorithm {
            _ if self.initiators.is_empty() => Err(CountError::NoInitiator),
            Algorithm::Ring if carried > Self::MAX_IDS_CARRIED => {
                Err(CountError::TooHeavy(carried))
            }
            _ => Ok(()),
        }
    }

    /// The member of the highest rank, if it is down: the coordinator whose death is the cause.
    fn dead_coordinator(&self) -> Option<MemberId> {
        let top = self.ids.iter().copied().max_by_key(|&id| self.variant.rank(id));
        top.filter(|id| self.crashed.contains(id))
    }

    /// Whether a send to a dead member counts as a message.
    #[must_use]
    pub fn counts_the_dead(&self) -> bool {
        match self.convention {
            Convention::Textbook => self.algorithm == Algorithm::Bully,
            Convention::Sent | Convention::Everyone => true,
            Convention::Delivered => false,
        }
    }
}
