//! What a member says of itself and its cluster.

use hustings_core::{Instant, MemberId, MemberStatus, State, Status, Term};
use serde::de::value;
use serde::{Deserialize, Serialize};

/// The body of `GET /status`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// The cluster as the elector sees it.
    #[serde(flatten)]
    pub status: hustings::Status,
    /// The member's own addresses, which tell it from another cluster's member with the same id.
    pub addresses: Vec<String>,
    /// The version of its program.
    pub version: String,
    /// Names the boot of its host. Members with the same name here share one clock.
    pub clock: String,
    /// When its process started, on that clock. Records are numbered from then.
    pub started_ns: Instant,
    /// The time on that clock.
    pub now_ns: Instant,
    /// Its leadership, if it leads and its duties are up.
    pub lead: Option<Lead>,
    /// What an operator should look at on this member.
    pub warnings: Vec<String>,
    /// The switches of a member that runs with `--lab`.
    pub lab: Option<LabState>,
}

impl View {
    /// The entry of the member that reports.
    #[must_use]
    pub fn own(&self) -> Option<&MemberStatus> {
        self.status.members.iter().find(|member| member.id == self.status.id)
    }

    /// How many of the voters in force have been heard lately.
    #[must_use]
    pub fn voters_alive(&self) -> usize {
        self.status.members.iter().filter(|m| m.alive && self.status.voters.contains(&m.id)).count()
    }
}

/// A member's leadership.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lead {
    /// The fencing token.
    pub term: Term,
    /// When its duties begin to stop, unless the lease is renewed.
    pub until_ns: Instant,
}

/// The switches of a member that runs with `--lab`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabState {
    /// The members whose messages it drops.
    pub cut_in: Vec<MemberId>,
    /// The members to which it sends nothing.
    pub cut_out: Vec<MemberId>,
    /// The timing in use.
    pub timing: LabTiming,
    /// The student's program that plays it, while one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
}

/// Where a lab member's timing comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LabTiming {
    /// Its settings file.
    #[default]
    #[serde(alias = "default")]
    File,
    /// Slow enough to watch: a heartbeat of 2 s, and a lease or timeout of 6 s.
    Classroom,
}

impl std::str::FromStr for LabTiming {
    type Err = value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(value::StrDeserializer::new(&text.to_ascii_lowercase()))
    }
}

/// The body of `GET /leader`, `/follower` and `/health`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The member that answers.
    pub id: MemberId,
    /// Its own addresses, as in [`View`].
    pub addresses: Vec<String>,
    /// Whether it leads and its duties are up.
    pub leading: bool,
    /// Its term, if so.
    pub term: Option<Term>,
}

/// The event stream's sign of life. The fields are those of [`View`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are described once, in `View` and `Status`")]
pub struct Beat {
    pub id: MemberId,
    pub state: State,
    pub leader: Option<MemberId>,
    pub term: Term,
    pub lease_ms: u64,
    pub lease_left_ms: Option<u64>,
    pub now_ns: Instant,
    pub lead: Option<Lead>,
}

impl From<&View> for Beat {
    fn from(view: &View) -> Self {
        let Status { id, state, leader, term, lease_ms, lease_left_ms, .. } = *view.status;
        let View { now_ns, lead, .. } = *view;
        Self { id, state, leader, term, lease_ms, lease_left_ms, now_ns, lead }
    }
}
