//! The set of voters in force, and what counts as a majority of it.

use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{MAX_VOTERS, MemberId, Term};

/// Replacing a voter adds before it removes, so a full set needs room for one more.
const CAPACITY: usize = MAX_VOTERS + 1;

/// Orders voter sets (M1): the greater stamp is the newer set.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Stamp {
    /// The term of the leader that wrote it.
    pub term: Term,
    /// How many changes that leader had made.
    pub step: u32,
}

/// A stamped set of voters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Voters {
    stamp: Stamp,
    count: u8,
    ids: [MemberId; CAPACITY],
}

impl Voters {
    /// The set of `ids`, or `None` if there are none or too many.
    pub fn new(ids: impl IntoIterator<Item = MemberId>, stamp: Stamp) -> Option<Self> {
        let mut set = Self { stamp, count: 0, ids: [MemberId(0); CAPACITY] };
        for id in ids {
            if !set.contains(id) {
                *set.ids.get_mut(usize::from(set.count))? = id;
                set.count += 1;
            }
        }
        set.ids[..usize::from(set.count)].sort_unstable();
        (set.count > 0).then_some(set)
    }

    /// The voters, in rising order.
    #[must_use]
    pub fn ids(&self) -> &[MemberId] {
        &self.ids[..usize::from(self.count)]
    }

    /// The set's stamp.
    #[must_use]
    pub const fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Whether `id` votes.
    #[must_use]
    pub fn contains(&self, id: MemberId) -> bool {
        self.ids().contains(&id)
    }

    pub(crate) const fn restamped(self, stamp: Stamp) -> Self {
        Self { stamp, ..self }
    }

    /// Whether `test` holds for more than half of the voters.
    pub(crate) fn most(&self, mut test: impl FnMut(MemberId) -> bool) -> bool {
        self.ids().iter().filter(|&&id| test(id)).count() * 2 > self.ids().len()
    }

    /// The voter's bit in a [`Tally`], or no bit for anyone else.
    fn bit(&self, id: MemberId) -> u16 {
        self.ids().iter().position(|&voter| voter == id).map_or(0, |index| 1 << index)
    }
}

/// Distinct voters of one set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tally(u16);

impl Tally {
    pub fn add(&mut self, voters: &Voters, id: MemberId) {
        self.0 |= voters.bit(id);
    }

    pub fn has(self, voters: &Voters, id: MemberId) -> bool {
        self.0 & voters.bit(id) != 0
    }

    pub fn is_majority(self, voters: &Voters) -> bool {
        self.0.count_ones() * 2 > u32::from(voters.count)
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Debug for Voters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Voters").field(&self.ids()).field(&self.stamp).finish()
    }
}

impl Serialize for Voters {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.ids(), self.stamp).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Voters {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (ids, stamp) = <(Vec<MemberId>, Stamp)>::deserialize(deserializer)?;
        Self::new(ids, stamp).ok_or_else(|| serde::de::Error::custom("no voters, or too many"))
    }
}
