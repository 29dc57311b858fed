//! What members keep in the arbiter. Each is stored as JSON.

use std::time::Duration;

use hustings_core::{Boot, Heir, Loss, MemberId, Rank, Reason, Term, Ticket};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Begins the name under which a member holds the seat.
pub const IDENTITY: &str = "hustings-";

/// A member's presence. It lasts only while the member keeps it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub id: MemberId,
    pub boot: Boot,
    pub priority: i32,
    /// Why it cannot lead.
    pub reason: Option<Reason>,
    /// The leadership that it has been named heir to. This proves that it was alive in that term.
    pub heir_to: Option<Term>,
    /// An operator asks the leader of this term to hand over to this member.
    pub handover: Option<(Term, MemberId)>,
    /// No leader may have a lower term, and a new one must have a higher (A4).
    pub floor: Term,
    /// An operator says that this member's duties are gone, whatever its own card says (A7).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouch: Option<(MemberId, Boot)>,
}

impl Card {
    pub const fn rank(&self) -> Rank {
        Rank { priority: self.priority, id: self.id }
    }
}

/// The latest leadership. It is written before any duty starts, and outlives its leader (A2).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub ticket: Ticket,
    /// How long after its last renewal the duties of this or any earlier leadership may live.
    pub hold_ms: u64,
    /// Set once all those duties are known to be gone.
    pub ended: Option<Loss>,
    /// Whom the leader handed over to.
    pub heir: Option<Heir>,
}

impl Record {
    pub const fn hold(&self) -> Duration {
        Duration::from_millis(self.hold_ms)
    }
}

/// What a leader tells the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub ticket: Ticket,
    /// As in its record, for when that is deleted.
    pub hold_ms: u64,
    pub priority: i32,
    /// The one member that waits for the seat.
    pub heir: Option<MemberId>,
    /// Whether there are too many members for each to watch all the others.
    pub crowded: bool,
    /// Whether it has yet to start its duties, because earlier ones may still run. Version 0.1
    /// does not say.
    pub waiting: Option<bool>,
}

impl Notice {
    pub fn is_waiting(&self) -> bool {
        self.waiting == Some(true)
    }
}

/// Who has the seat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    Nobody,
    Member(Notice),
    /// Another program, such as `etcdctl` or client-go, under this name.
    Stranger(String),
}

impl Holder {
    /// The holder with this name, which has posted no notice.
    pub fn unannounced(name: &str) -> Self {
        if name.is_empty() || name.starts_with(IDENTITY) {
            return Self::Nobody;
        }
        Self::Stranger(name.chars().filter(|c| !c.is_control()).take(100).collect())
    }
}

/// The name that other programs see. It is unique to the process.
pub fn identity(id: MemberId, boot: Boot) -> String {
    format!("{IDENTITY}{id}-{:016x}", boot.0)
}

/// Whole seconds, rounded up.
pub fn seconds(span: Duration) -> u32 {
    u32::try_from(span.as_millis().div_ceil(1000)).unwrap_or(u32::MAX)
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// What cannot be read counts as absent, which is always the safe reading (A3).
pub fn decode<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> Option<T> {
    serde_json::from_slice(text.as_ref()).ok()
}
