//! Names for members, terms and candidacies.

use core::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A member's id, as in the settings file.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct MemberId(pub u32);

/// The number of a leadership. Each is greater than every earlier one (P2), so it is a fencing token.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Term(pub u64);

impl Term {
    /// The term `count` above this one.
    #[must_use]
    pub const fn plus(self, count: u64) -> Self {
        Self(self.0.saturating_add(count))
    }
}

/// A random number that tells one start of a member from every other.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Boot(pub u64);

/// Names one candidacy, and the leadership that it may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket {
    /// The term asked for.
    pub term: Term,
    /// Who asks.
    pub id: MemberId,
    /// Which start of that member asks.
    pub boot: Boot,
}

/// A digest of the ids of every member that is listed or votes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Roster(pub [u8; 8]);

impl Roster {
    /// `ids` must be in rising order.
    pub(crate) fn of(ids: &[MemberId]) -> Self {
        let hasher = ids.iter().fold(Sha256::new(), |all, id| all.chain_update(id.0.to_le_bytes()));
        let digest = hasher.finalize();
        Self(core::array::from_fn(|index| digest[index]))
    }
}

/// A member's claim to lead: the greater priority wins, then the greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rank {
    /// The member's priority.
    pub priority: i32,
    /// The member.
    pub id: MemberId,
}

impl fmt::Display for MemberId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Shows ids as people write them: `1, 2 and 3`.
#[derive(Clone, Copy, Debug)]
pub struct Listed<'a>(pub &'a [MemberId]);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((last, rest)) = self.0.split_last() else {
            return f.write_str("nobody");
        };
        for (index, id) in rest.iter().enumerate() {
            let joint = if index + 1 == rest.len() { " and " } else { ", " };
            write!(f, "{id}{joint}")?;
        }
        last.fmt(f)
    }
}
