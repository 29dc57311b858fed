//! The checker of P1 and P2, from nothing but what the jobs did.

use std::fmt;

use crate::Run;

/// A broken promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    /// P1: the first job still ran after the second had begun.
    Overlap(Run, Run),
    /// P2: the second job began later, with a term no greater than the first's.
    TermDidNotRise(Run, Run),
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overlap(old, new) => write!(
                f,
                "P1: the job on {} (term {}) ran until {:?} after the job on {} (term {}) began",
                old.host,
                old.term,
                old.last.saturating_sub(new.first),
                new.host,
                new.term
            ),
            Self::TermDidNotRise(old, new) => write!(
                f,
                "P2: term {} on {} came after term {} on {}",
                new.term, new.host, old.term, old.host
            ),
        }
    }
}

/// Every way in which `runs`, ordered by their beginnings, break P1 or P2.
///
/// A run with term 0 comes from an elector that has no terms, and is held to P1 alone.
#[must_use]
pub fn check(runs: &[Run]) -> Vec<Violation> {
    let mut violations = Vec::new();
    let Some((first, rest)) = runs.split_first() else { return violations };
    let (mut longest, mut highest) = (first, first);
    for run in rest {
        if longest.last >= run.first {
            violations.push(Violation::Overlap(*longest, *run));
        }
        if run.term > highest.term {
            highest = run;
        } else if run.term != 0 {
            violations.push(Violation::TermDidNotRise(*highest, *run));
        }
        if run.last > longest.last {
            longest = run;
        }
    }
    violations
}
