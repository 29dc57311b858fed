//! Where the sample jobs sell seats, to show what two leaders do to shared data.
//!
//! Each sale goes to two stores. The plain one takes anything. The fenced one refuses a term below
//! the highest that it has seen.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use hustings_core::{MemberId, Term};
use serde::{Deserialize, Serialize};

use crate::page::Ms;

const WRITES_KEPT: usize = 40;
/// Of more seats than this, the lowest are forgotten.
const SEATS_KEPT: usize = 10_000;

/// What became of a write in one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Taken,
    /// It was taken, but another member had sold that seat.
    Conflict,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub at: Ms,
    pub member: MemberId,
    pub term: Term,
    pub seat: u32,
    pub plain: Outcome,
    pub fenced: Outcome,
    /// Who had sold the seat in the plain store.
    pub rival: Option<MemberId>,
}

impl Write {
    /// Whether either store did other than take it.
    pub fn is_harmful(&self) -> bool {
        (self.plain, self.fenced) != (Outcome::Taken, Outcome::Taken)
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sold seat {} in term {}", self.seat, self.term)?;
        if let Some(rival) = self.rival {
            write!(f, ", but {rival} had sold it already")?;
        }
        f.write_str(match self.fenced {
            Outcome::Taken => "",
            Outcome::Conflict => "; the fenced store could not tell the two apart",
            Outcome::Refused => "; the fenced store refused its stale term",
        })
    }
}

/// What a job that has just started is told.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Opening {
    /// Names the contents, which a switch of engines empties.
    pub session: u64,
    /// The first seat that nobody has sold.
    pub seat: u32,
}

/// What the page is sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub highest_term: Term,
    /// How many seats the plain store has sold twice.
    pub conflicts: u64,
    /// How many writes the fenced store has refused.
    pub refused: u64,
    pub writes: VecDeque<Write>,
}

#[derive(Default)]
struct Seats(BTreeMap<u32, MemberId>);

impl Seats {
    /// Gives the other member that had sold it.
    fn sell(&mut self, seat: u32, member: MemberId) -> Option<MemberId> {
        if self.0.len() == SEATS_KEPT {
            self.0.pop_first();
        }
        self.0.insert(seat, member).filter(|&rival| rival != member)
    }
}

#[derive(Default)]
pub struct Store {
    session: u64,
    plain: Seats,
    fenced: Seats,
    pub summary: Summary,
}

impl Store {
    /// Terms start afresh with another engine, so the stores do too.
    pub fn empty(&mut self) {
        *self = Self { session: hustings::now().0 / 1000, ..Self::default() };
    }

    /// A read raises the fence too, or an old leader could still sell the seat that was read.
    pub fn open(&mut self, term: Term) -> Opening {
        self.summary.highest_term = self.summary.highest_term.max(term);
        let seat = self.plain.0.last_key_value().map_or(1, |(seat, _)| seat.saturating_add(1));
        Opening { session: self.session, seat }
    }

    /// Gives nothing if the store has been emptied since the job opened it.
    pub fn write(&mut self, at: Ms, member: MemberId, term: Term, sale: Opening) -> Option<Write> {
        let Opening { seat, .. } = Some(sale).filter(|sale| sale.session == self.session)?;
        let outcome = |rival: Option<_>| rival.map_or(Outcome::Taken, |_| Outcome::Conflict);
        let (summary, rival) = (&mut self.summary, self.plain.sell(seat, member));
        let is_stale = term < summary.highest_term;
        let fenced =
            if is_stale { Outcome::Refused } else { outcome(self.fenced.sell(seat, member)) };
        let write = Write { at, member, term, seat, plain: outcome(rival), fenced, rival };
        summary.highest_term = summary.highest_term.max(term);
        summary.conflicts += u64::from(rival.is_some());
        summary.refused += u64::from(is_stale);
        if summary.writes.len() == WRITES_KEPT {
            summary.writes.pop_front();
        }
        summary.writes.push_back(write);
        Some(write)
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Conflict, Refused, Taken};
    use super::*;

    #[test]
    fn the_fence_refuses_a_stale_term_but_cannot_part_equal_ones() {
        let mut store = Store::default();
        let sale = store.open(Term(1));
        store.open(Term(2));
        let mut write = |member, term| {
            let write = store.write(0.0, MemberId(member), Term(term), sale).unwrap();
            (write.plain, write.fenced)
        };
        let outcomes = [write(5, 1), write(3, 2), write(1, 2)];
        assert_eq!(outcomes, [(Taken, Refused), (Conflict, Taken), (Conflict, Conflict)]);
        store.empty();
        assert!(store.write(0.0, MemberId(3), Term(2), sale).is_none());
        assert_eq!(store.summary, Summary::default());
    }
}
