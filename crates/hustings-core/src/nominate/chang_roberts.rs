//! Chang-Roberts (1979): only the highest id so far goes on, and its owner wins when it comes home.

use core::cmp::Ordering;

use super::relay::{Rule, Verdict};
use super::{Field, Lap};
use crate::MemberId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct ChangRoberts;

impl Rule for ChangRoberts {
    fn open(field: &Field<'_>) -> Lap {
        Lap::Highest(field.rank())
    }

    fn judge(lap: Lap, taking_part: bool, field: &Field<'_>) -> Verdict {
        let Lap::Highest(rank) = lap else { return Verdict::Ignore };
        if rank.id == field.rank().id {
            return Verdict::Announce(rank.id);
        }
        match rank.cmp(&field.rank()) {
            // An id with no seat here would never come home, nor be struck.
            Ordering::Greater if field.seat(rank.id).is_some() => Verdict::Pass(lap),
            _ if taking_part => Verdict::Drop(rank.id),
            _ => Verdict::Pass(Self::open(field)),
        }
    }

    fn strike(lap: &mut Lap, absent: MemberId, field: &Field<'_>) {
        if matches!(lap, Lap::Highest(rank) if rank.id == absent) {
            *lap = Self::open(field);
        }
    }
}
