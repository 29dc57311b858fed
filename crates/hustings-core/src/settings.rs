//! What a node is told about its cluster.

use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{FloatingIp, Hooks, MemberId, Planted, Timing};

/// The most voters that a cluster may list.
pub const MAX_VOTERS: usize = 9;
/// The most members that a cluster may list.
pub const MAX_MEMBERS: usize = 100;

/// How the member that should stand is picked.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Ask every higher member; win if none answers.
    #[default]
    Bully,
    /// Collect every id in one lap, and announce the highest in a second.
    Ring,
    /// Pass the highest id on until it comes home.
    ChangRoberts,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: [Self; 3] = [Self::Bully, Self::Ring, Self::ChangRoberts];

    /// The name in settings files.
    #[must_use]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bully => "bully",
            Self::Ring => "ring",
            Self::ChangRoberts => "chang-roberts",
        }
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The name is not that of an [`Algorithm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown algorithm; use bully, ring or chang-roberts")]
pub struct UnknownAlgorithm;

/// Letter case, spaces, hyphens and underscores do not matter.
impl core::str::FromStr for Algorithm {
    type Err = UnknownAlgorithm;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
        }
        let named = |algorithm: &Self| letters(algorithm.name()).eq(letters(text));
        Self::ALL.into_iter().find(named).ok_or(UnknownAlgorithm)
    }
}

/// What a member may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Votes and leads.
    #[default]
    Full,
    /// Votes only.
    Witness,
    /// Leads only.
    Contender,
}

impl Role {
    /// Whether such a member is wanted as a voter.
    #[must_use]
    pub const fn votes(self) -> bool {
        !matches!(self, Self::Contender)
    }

    /// Whether such a member may lead.
    #[must_use]
    pub const fn leads(self) -> bool {
        !matches!(self, Self::Witness)
    }
}

/// One entry in the list of members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listing {
    /// The member.
    pub id: MemberId,
    /// The greater priority leads. What a member says of its own overrides this.
    pub priority: i32,
    /// What it may do.
    pub role: Role,
    /// Whether a fence agent can power it off.
    pub fenced: bool,
}

impl Listing {
    /// A full member with priority 0 and no fence agent.
    #[must_use]
    pub const fn new(id: MemberId) -> Self {
        Self { id, priority: 0, role: Role::Full, fenced: false }
    }
}

/// What a node is told about its cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    /// This member. If it is not listed it is retired: it never leads, and votes until removed.
    pub id: MemberId,
    /// Every member, in any order.
    pub members: Vec<Listing>,
    /// How the member that should stand is picked.
    pub algorithm: Algorithm,
    /// The order of the ring, which must be the same on every member. Those that it leaves out
    /// come first, in the order of their ids. Only the simulator sets it.
    pub ring: Vec<MemberId>,
    /// The lease and the other waits.
    pub timing: Timing,
    /// Off, flaps and faults never lengthen a wait.
    pub damping: bool,
    /// Which duties this member is set up with, if that is known.
    pub duties: Option<DutySummary>,
    /// Whether a shutdown waits for duties that could not be stopped (R12).
    pub stays_while_stuck: bool,
    /// A bug planted by a test.
    pub planted: Planted,
}

/// Settings that no cluster can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingsError {
    /// Two entries have one id.
    #[error("member {0} is listed twice; give each member its own id")]
    DuplicateId(MemberId),
    /// The list is too long.
    #[error("{0} members are listed, and the limit is {MAX_MEMBERS}; use an arbiter for more")]
    TooManyMembers(usize),
    /// Too many members vote.
    #[error("{0} members vote, and the limit is {MAX_VOTERS}; give the rest role = \"contender\"")]
    TooManyVoters(usize),
    /// No member votes.
    #[error("no member votes; give at least one the role \"full\" or \"witness\"")]
    NoVoter,
    /// No member may lead.
    #[error("no member may lead; give at least one the role \"full\" or \"contender\"")]
    NoContender,
    /// The lease is out of range.
    #[error("the lease must be from {:?} to {:?}", Timing::MIN_LEASE, Timing::MAX_LEASE)]
    Lease,
    /// The heartbeat does not fit the lease.
    #[error("the heartbeat must be from a hundredth to a third of the lease")]
    Heartbeat,
}

impl Settings {
    /// Default settings for member `id` among `members`.
    #[must_use]
    pub fn new(id: MemberId, members: Vec<Listing>) -> Self {
        Self {
            id,
            members,
            algorithm: Algorithm::default(),
            ring: Vec::new(),
            timing: Timing::default(),
            damping: true,
            duties: None,
            stays_while_stuck: true,
            planted: Planted::default(),
        }
    }

    /// Checks the limits.
    ///
    /// # Errors
    /// The first limit that is broken.
    pub fn check(&self) -> Result<(), SettingsError> {
        if self.members.len() > MAX_MEMBERS {
            return Err(SettingsError::TooManyMembers(self.members.len()));
        }
        for (index, member) in self.members.iter().enumerate() {
            if self.members[..index].iter().any(|other| other.id == member.id) {
                return Err(SettingsError::DuplicateId(member.id));
            }
        }
        let Timing { lease, heartbeat, .. } = self.timing;
        match self.wanted_voters().count() {
            0 => Err(SettingsError::NoVoter),
            count if count > MAX_VOTERS => Err(SettingsError::TooManyVoters(count)),
            _ if !self.members.iter().any(|m| m.role.leads()) => Err(SettingsError::NoContender),
            _ if !(Timing::MIN_LEASE..=Timing::MAX_LEASE).contains(&lease) => {
                Err(SettingsError::Lease)
            }
            _ if !(lease / 100..=lease / 3).contains(&heartbeat) => Err(SettingsError::Heartbeat),
            _ => Ok(()),
        }
    }

    /// The entry for a member.
    #[must_use]
    pub fn listing(&self, id: MemberId) -> Option<&Listing> {
        self.members.iter().find(|member| member.id == id)
    }

    /// The members that the list wants as voters. Those in force may differ for a while.
    pub fn wanted_voters(&self) -> impl Iterator<Item = MemberId> {
        self.members.iter().filter(|member| member.role.votes()).map(|member| member.id)
    }

    /// Whether this is a fenced pair: just two members, both full, and each can be powered off.
    #[must_use]
    pub fn is_fenced_pair(&self) -> bool {
        self.members.len() == 2 && self.members.iter().all(|m| m.fenced && m.role == Role::Full)
    }

    pub(crate) fn profile(&self) -> Profile {
        let Timing { lease, heartbeat, grace, preempt, .. } = self.timing;
        let members = || self.members.iter();
        Profile {
            lease,
            heartbeat,
            algorithm: self.algorithm,
            quorum: true,
            grace: print([grace]),
            preempt: print([preempt]),
            members: print(members().map(|member| (member.id, member.role))),
            priorities: print(members().filter(|m| m.priority != 0).map(|m| (m.id, m.priority))),
            fence: print(members().filter(|member| member.fenced).map(|member| member.id)),
        }
    }
}

/// A digest of `items` that does not depend on their order.
fn print<T: Serialize>(items: impl IntoIterator<Item = T>) -> u32 {
    use sha2::Digest;
    items.into_iter().fold(0, |sum, item| {
        let digest = sha2::Sha256::digest(postcard::to_allocvec(&item).unwrap_or_default());
        sum ^ u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
    })
}

/// A member's settings in short, so that others can tell where theirs differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Profile {
    pub(crate) lease: Duration,
    pub(crate) heartbeat: Duration,
    pub(crate) algorithm: Algorithm,
    /// Always true here. A member of version 0.1 sends false if its lab has switched the quorum off.
    pub(crate) quorum: bool,
    pub(crate) grace: u32,
    pub(crate) preempt: u32,
    pub(crate) members: u32,
    pub(crate) priorities: u32,
    pub(crate) fence: u32,
}

impl Profile {
    /// The names of the settings that differ.
    pub(crate) fn differences(&self, other: &Self) -> Vec<alloc::string::String> {
        let same_lease = self.lease == other.lease;
        [
            ("lease", same_lease),
            // These two follow the lease by default, so they are news only when it is the same.
            ("heartbeat", self.heartbeat == other.heartbeat || !same_lease),
            ("grace", self.grace == other.grace || !same_lease),
            ("preempt", self.preempt == other.preempt),
            ("algorithm", self.algorithm == other.algorithm),
            ("quorum", self.quorum == other.quorum),
            ("members", self.members == other.members),
            ("priority", self.priorities == other.priorities),
            ("fence", self.fence == other.fence),
        ]
        .into_iter()
        .filter(|&(_, same)| !same)
        .map(|(name, _)| name.into())
        .collect()
    }

    /// How long a member with these settings may be silent before it counts as down.
    pub(crate) fn patience(&self) -> Duration {
        (self.lease / 2).max(self.heartbeat * 5 / 2)
    }
}

/// A member's duties in short, so that others can tell if the lead means less on one of them.
/// Commands and interfaces may differ from host to host, so they are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DutySummary {
    job: bool,
    /// Whether it has `promote`, and `demote`.
    hooks: (bool, bool),
    floating_ips: u32,
}

impl DutySummary {
    /// Sums up a member's duties.
    #[must_use]
    pub fn new(job: bool, hooks: &Hooks, floating_ips: &[FloatingIp]) -> Self {
        Self {
            job,
            hooks: (hooks.promote.is_some(), hooks.demote.is_some()),
            floating_ips: print(floating_ips.iter().map(|ip| ip.address)),
        }
    }

    /// The names of the duties that differ.
    pub(crate) fn differences(self, other: Self) -> impl Iterator<Item = &'static str> {
        [
            ("duties (job)", self.job == other.job),
            ("duties (hooks)", self.hooks == other.hooks),
            ("duties (floating_ip)", self.floating_ips == other.floating_ips),
        ]
        .into_iter()
        .filter_map(|(name, same)| (!same).then_some(name))
    }
}
