//! The cluster as one member sees it.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::{Algorithm, MemberId, Rank, Reason, Role, Term};

/// A member's part in the election.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It does not vote yet.
    Starting,
    /// It votes, and neither leads nor seeks to.
    Follower,
    /// It takes part in an election, or has won and waits for an earlier leader.
    Candidate,
    /// It holds the lease, and has started its duties.
    Leader,
    /// A lab has switched it off.
    Crashed,
}

/// How a member's disk is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiskState {
    /// The last write was synced.
    #[default]
    Ok,
    /// A write has taken more than a lease so far.
    Stalled,
    /// The last write failed.
    Failing,
}

/// The cluster as one member sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The member that reports.
    pub id: MemberId,
    /// Its part.
    pub state: State,
    /// The member that leads, if any.
    pub leader: Option<MemberId>,
    /// The term of the latest leadership known; 0 before the first.
    pub term: Term,
    /// How nominees are picked.
    pub algorithm: Algorithm,
    /// The voters in force.
    pub voters: Vec<MemberId>,
    /// The voters that this member's file wants.
    pub wanted_voters: Vec<MemberId>,
    /// Whether a leader needs a majority. Only a lab's textbook node says no.
    pub quorum: bool,
    /// Whether this member reaches a majority of the voters both ways.
    pub reaches_majority: bool,
    /// The lease in this member's settings.
    pub lease_ms: u64,
    /// The time left of the leader's lease, as this member knows it.
    pub lease_left_ms: Option<u64>,
    /// Whether this member leads because an operator chose it.
    pub pinned: bool,
    /// How this member's disk is doing.
    pub disk: DiskState,
    /// What this member waits for before it can join or act, with the remedy.
    pub waiting: Option<String>,
    /// Every member, this one too, in the order of their ids.
    pub members: Vec<MemberStatus>,
}

/// One member as another sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberStatus {
    /// The member.
    pub id: MemberId,
    /// Whether it has been heard lately.
    pub alive: bool,
    /// Whether it could lead.
    pub eligible: bool,
    /// Why not.
    pub reason: Option<Reason>,
    /// The reason in words.
    pub explanation: Option<String>,
    /// What an operator can do about it.
    pub remedy: Option<String>,
    /// Its priority.
    pub priority: i32,
    /// Its role in the reporting member's file.
    pub role: Role,
    /// Whether it hears the reporting member.
    pub hears_us: bool,
    /// The leader that it follows.
    pub follows: Option<MemberId>,
    /// The names of the settings in which it differs from the reporting member.
    pub differs: Vec<String>,
    /// How often it has lately dropped out; each doubles its wait to take the lead back.
    pub flaps: u32,
}

impl MemberStatus {
    /// A member that agrees with this one in all else.
    #[must_use]
    pub fn new(rank: Rank, role: Role, reason: Option<Reason>) -> Self {
        Self {
            id: rank.id,
            alive: reason != Some(Reason::Down),
            eligible: reason.is_none(),
            reason,
            explanation: reason.map(|reason| reason.to_string()),
            remedy: reason.map(|reason| reason.remedy().into()),
            priority: rank.priority,
            role,
            hears_us: true,
            follows: None,
            differs: Vec::new(),
            flaps: 0,
        }
    }
}
