//! The closed forms that courses teach, to be shown beside what was counted.

use hustings_core::Algorithm;
use serde::Serialize;

use super::{Convention, Election};

/// A closed form for the total of an election with one starter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Formula {
    /// The form, in letters.
    pub text: &'static str,
    /// What the letters stand for, and the worst case.
    pub legend: String,
    /// Its value for this election.
    pub value: u64,
}

impl Election {
    /// The closed form for this election's total, where there is a well-known one.
    #[must_use]
    pub fn formula(&self) -> Option<Formula> {
        let ([starter], []) = (&self.initiators[..], &self.dropped[..]) else { return None };
        let (starter, rank) = (*starter, |id| self.variant.rank(id));
        let live = self.live();
        let (text, legend, value) = match self.algorithm {
            Algorithm::Bully => {
                let n = self.ids.len();
                if live.len() + 1 != n || self.dead_coordinator().is_none() {
                    return None;
                }
                let above = self.ids.iter().filter(|&&id| rank(id) > rank(starter)).count();
                match self.convention {
                    Convention::Textbook | Convention::Sent if self.variant.best_case => (
                        "(N-k)^2 + N - 3",
                        "the k-th lowest of N starts; the best case is N - 2",
                        above * above + n - 3,
                    ),
                    Convention::Everyone if self.variant.best_case => (
                        "(N-k)^2 + N - 2",
                        "the k-th lowest of N starts; the best case is N - 1",
                        above * above + n - 2,
                    ),
                    Convention::Textbook | Convention::Sent => (
                        "(N-k)^2 + N - 2",
                        "the k-th lowest of N starts; the worst case is N^2 - N - 1",
                        above * above + n - 2,
                    ),
                    Convention::Everyone => (
                        "(N-k)^2 + N - 1",
                        "the k-th lowest of N starts; the worst case is N^2 - N",
                        above * above + n - 1,
                    ),
                    Convention::Delivered => (
                        "(N-k)(N-k-1) + N - 2",
                        "the k-th lowest of N starts; the worst case is N^2 - 2N",
                        above * above - above + n - 2,
                    ),
                }
            }
            _ if live.len() < 2 || (self.counts_the_dead() && !self.crashed.is_empty()) => {
                return None;
            }
            Algorithm::Ring => ("2n", "n members are alive", 2 * live.len()),
            Algorithm::ChangRoberts => {
                let n = live.len();
                let start = live.iter().position(|&id| id == starter)?;
                let top = (0..n).max_by_key(|&index| rank(live[index]))?;
                (
                    "2n + d",
                    "n members are alive, and the highest is d hops after the starter; \
                     the worst case is 3n - 1",
                    2 * n + (top + n - start) % n,
                )
            }
        };
        let legend = match (self.variant.lowest_wins, self.algorithm) {
            (true, Algorithm::Bully) => legend.replace("lowest", "highest"),
            (true, _) => legend.replace("highest", "lowest"),
            (false, _) => legend.into(),
        };
        Some(Formula { text, legend, value: value as u64 })
    }
}
