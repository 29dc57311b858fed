//! What a textbook node is told about its cluster.

use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Algorithm, MAX_MEMBERS, MemberId, Rank, Seat, SettingsError, Waits};

/// The points on which books differ. The default is Garcia-Molina's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Variant {
    /// The member that finds the coordinator dead sends it no ELECTION. If it is the next in rank,
    /// it so announces itself at once: Bully's best case.
    pub best_case: bool,
    /// The lowest id wins, in place of the highest.
    pub lowest_wins: bool,
    /// The wait for COORDINATOR is as long as the wait for OK.
    pub single_timeout: bool,
}

impl Variant {
    /// An open seat for each of `ids`, in the order given, ranked as this variant ranks them.
    #[must_use]
    pub fn seats(self, ids: &[MemberId]) -> Vec<Seat> {
        ids.iter().map(|&id| Seat { rank: self.rank(id), open: true }).collect()
    }

    /// The rank of a member: the greatest wins.
    #[must_use]
    pub const fn rank(self, id: MemberId) -> Rank {
        let priority = if self.lowest_wins { i32::MAX.wrapping_sub_unsigned(id.0) } else { 0 };
        Rank { priority, id }
    }
}

/// How long a textbook node waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timing {
    /// The time between the coordinator's heartbeats.
    pub heartbeat: Duration,
    /// A silent coordinator is given up after this long, and up to a twentieth more, so that one
    /// member notices first.
    pub timeout: Duration,
    /// The waits for OK and for COORDINATOR.
    pub waits: Waits,
}

/// Heartbeat 2 s, timeout 6 s, 2 s for OK and 5 s for COORDINATOR.
impl Default for Timing {
    fn default() -> Self {
        crate::Timing::classroom().into()
    }
}

/// The same pace as the safe protocol's: its lease is the timeout.
impl From<crate::Timing> for Timing {
    fn from(timing: crate::Timing) -> Self {
        Self { heartbeat: timing.heartbeat, timeout: timing.lease, waits: timing.waits() }
    }
}

/// What a textbook node is told about its cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    /// This member.
    pub id: MemberId,
    /// Every member, this one too, in ring order.
    pub members: Vec<MemberId>,
    /// The algorithm.
    pub algorithm: Algorithm,
    /// The waits.
    pub timing: Timing,
    /// The points on which books differ.
    pub variant: Variant,
}

impl Settings {
    /// Bully at the classroom's pace, for member `id` among `members`.
    #[must_use]
    pub fn new(id: MemberId, members: Vec<MemberId>) -> Self {
        Self {
            id,
            members,
            algorithm: Algorithm::default(),
            timing: Timing::default(),
            variant: Variant::default(),
        }
    }

    /// Checks the limits.
    ///
    /// # Errors
    /// The first limit that is broken.
    pub fn check(&self) -> Result<(), SettingsError> {
        let Self { members, timing: Timing { heartbeat, timeout, .. }, .. } = self;
        if members.len() > MAX_MEMBERS {
            return Err(SettingsError::TooManyMembers(members.len()));
        }
        if let Some((_, &id)) =
            members.iter().enumerate().find(|(at, id)| members[..*at].contains(id))
        {
            return Err(SettingsError::DuplicateId(id));
        }
        if !(crate::Timing::MIN_LEASE..=crate::Timing::MAX_LEASE).contains(timeout) {
            return Err(SettingsError::Lease);
        }
        if !(*timeout / 100..=*timeout / 3).contains(heartbeat) {
            return Err(SettingsError::Heartbeat);
        }
        Ok(())
    }

    /// The waits in force. A lap of a ring may have to wait for each other member in turn.
    #[must_use]
    pub fn waits(&self) -> Waits {
        let Waits { answer, result } = self.timing.waits;
        let result = if self.variant.single_timeout { answer } else { result };
        let skips = match self.algorithm {
            Algorithm::Bully => 0,
            Algorithm::Ring | Algorithm::ChangRoberts => self.members.len().saturating_sub(1),
        };
        Waits { answer, result: result + answer * u32::try_from(skips).unwrap_or(u32::MAX) }
    }

    /// How long this member waits after its first start before it holds an election. The highest
    /// waits least, but long enough to hear a coordinator that is already there.
    #[must_use]
    pub fn start_wait(&self) -> Duration {
        let place = self.members.iter().filter(|&&id| self.outranks(id, self.id)).count() + 1;
        self.timing.heartbeat + self.timing.waits.answer / 4 * u32::try_from(place).unwrap_or(1)
    }

    pub(super) fn outranks(&self, one: MemberId, other: MemberId) -> bool {
        self.variant.rank(one) > self.variant.rank(other)
    }
}
