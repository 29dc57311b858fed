//! What goes into a node besides messages, and all that comes out.

use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Event, Instant, MemberId, Message, Order, Reason, Roster, Term, Ticket, Voters};

/// A floor for terms is below this, to leave room for later ones.
pub const MAX_FLOOR: Term = Term(1 << 62);

/// What a member keeps on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stored {
    /// No term above this has been granted (R8).
    pub ceiling: Term,
    /// No lease longer than this has been granted (R7).
    pub lease: Duration,
    /// No stop time longer than this has been granted.
    pub stop_time: Duration,
    /// The voters in force (M1).
    pub voters: Voters,
    /// Whether an operator has paused this member.
    pub paused: bool,
    /// Every member whose stop time may still run is of this roster; with none, it could be anyone.
    pub roster: Option<Roster>,
}

/// Something for the node's driver to do. Outputs take effect in the order given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send a message. It may be lost, repeated, reordered or late.
    Send {
        /// The receiver.
        to: MemberId,
        /// The message.
        message: Message,
    },
    /// Write and sync this, then call `handle_stored`. One write is asked for at a time.
    Store(Stored),
    /// Give the keeper the sealed [`Message::Will`] of this ticket. It precedes each `Start`.
    Will {
        /// The leadership that it releases.
        ticket: Ticket,
        /// Who should get it, the likeliest successor first.
        heirs: Vec<MemberId>,
    },
    /// Pass this to the keeper of duties.
    Order(Order),
    /// From now on, answer "do I lead?" by this.
    Lead(Option<Leadership>),
    /// Something happened.
    Event {
        /// The latest leadership that this member knew of at the time.
        term: Term,
        /// What happened.
        event: Event,
    },
    /// A shutdown is complete. Nothing follows.
    Stopped,
}

/// This member leads and its duties are up, while the clock reads less than `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leadership {
    /// The fencing token.
    pub term: Term,
    /// When its duties begin to stop, unless the lease is renewed.
    pub until: Instant,
}

/// The verdict of a member's health check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// The first checks are still running.
    Pending,
    /// The member may lead. So it is with no check.
    #[default]
    Passing,
    /// The member must not lead.
    Failing,
}

/// Something that an operator or the program asks of a member.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Run the nomination algorithm now. It unseats no leader.
    Election,
    /// Move the lead in order, and leave it there. A follower passes this on to the leader.
    Handover {
        /// The successor; by default the best other member.
        to: Option<MemberId>,
    },
    /// Give up the lead, if held, and let the others elect; this member may win again later.
    Resign,
    /// Vote but do not lead, also after a restart.
    Pause,
    /// Undo a pause, and forget any back-off.
    Resume,
    /// Override a safeguard, on the operator's word.
    Force(Force),
    /// Stop the duties, release the lease and say goodbye. [`Output::Stopped`] follows.
    Shutdown,
    /// Stand at once, whatever nomination and R10 say. This is safe; simulators use it to show so.
    Stand,
}

/// The ways out of a cluster that is stuck.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Force {
    /// Form a new cluster from a majority of its voters: the absent ones have never run.
    Form,
    /// Make these the voters: all the others are gone for good.
    Voters(Vec<MemberId>),
    /// Keep every later term above this one.
    Floor(Term),
    /// Take this member's duties as gone: it is powered off, or they were stopped by hand.
    Vouch(MemberId),
}

/// Why a request was not carried out. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    /// The request needs a leader.
    #[error("there is no leader; `hustings status` says why")]
    NoLeader,
    /// The id is not listed.
    #[error("there is no member {0}")]
    UnknownMember(MemberId),
    /// The member cannot lead.
    #[error("member {0} cannot lead: {1}")]
    Ineligible(MemberId, Reason),
    /// Nobody else can lead.
    #[error("no other member can lead; `hustings status` says why")]
    NoSuccessor,
    /// The cluster exists.
    #[error("this cluster is already formed")]
    Formed,
    /// Too few voters run to form a cluster.
    #[error("this member reaches only {near} of the {voters} voters; start a majority first")]
    Minority {
        /// The voters within reach.
        near: usize,
        /// All the voters.
        voters: usize,
    },
    /// The member has no state.
    #[error("this member has not joined a cluster yet")]
    Blank,
    /// The cluster is not stuck.
    #[error("a majority of the voters is within reach; change the voters in the file instead")]
    HasMajority,
    /// The voters named could not elect.
    #[error("the new voters must be at most nine, and most of them within reach")]
    UnfitVoters,
    /// The member is plainly not off, and reports no duties that it could not stop.
    #[error("member {0} is running, and has no duties that it failed to stop")]
    Running(MemberId),
    /// Nothing waits for the member.
    #[error("no leader is waiting for member {0} to be powered off")]
    NotAwaited(MemberId),
    /// The floor leaves no room for later terms.
    #[error("the floor must be below 2^62")]
    FloorTooHigh,
    /// The request is about voters or fencing.
    #[error("with an arbiter there are no voters and no fencing")]
    Arbiter,
}
