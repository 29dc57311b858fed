//! Ring: one lap collects every id, and its starter announces the highest in a second.

use super::relay::{Rule, Verdict};
use super::{Field, Lap};
use crate::MemberId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Ring;

impl Rule for Ring {
    fn open(field: &Field<'_>) -> Lap {
        Lap::Roll(alloc::vec![field.rank().id])
    }

    fn judge(lap: Lap, _taking_part: bool, field: &Field<'_>) -> Verdict {
        let Lap::Roll(mut ids) = lap else { return Verdict::Ignore };
        let own = field.rank().id;
        // Any member that finds itself on the roll ends the lap, so it outlives its starter.
        if !ids.contains(&own) {
            ids.push(own);
            return Verdict::Pass(Lap::Roll(ids));
        }
        ids.sort_unstable();
        let ranks = field.seats.iter().map(|seat| seat.rank);
        let winner = ranks.filter(|rank| ids.binary_search(&rank.id).is_ok()).max();
        Verdict::Announce(winner.map_or(own, |rank| rank.id))
    }

    fn strike(lap: &mut Lap, absent: MemberId, _field: &Field<'_>) {
        if let Lap::Roll(ids) = lap {
            ids.retain(|&id| id != absent);
        }
    }
}
