//! A set of hosts, by their index in the world.

use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Group(u128);

impl Group {
    pub const NONE: Self = Self(0);

    pub const fn of(host: usize) -> Self {
        Self(1 << host)
    }

    #[inline]
    pub const fn has(self, host: usize) -> bool {
        self.0 >> host & 1 == 1
    }

    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        let rest = |&bits: &u128| Some(bits & bits.wrapping_sub(1));
        let each = std::iter::successors(Some(self.0), rest).take_while(|&bits| bits != 0);
        each.map(|bits| bits.trailing_zeros() as usize)
    }
}

impl FromIterator<usize> for Group {
    fn from_iter<I: IntoIterator<Item = usize>>(hosts: I) -> Self {
        hosts.into_iter().map(Self::of).fold(Self::NONE, BitOr::bitor)
    }
}

impl BitOr for Group {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Group {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Group {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
