//! The checker of P1 and P2, from nothing but what the jobs did.

use std::fmt;
use std::time::Duration;

use crate::Run;

/// How long a host that was frozen whole may take to end its job once it thaws.
const WAKING: Duration = Duration::from_secs(1);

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

/// A time in which every process of a host stood still, which is the limit of P1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Freeze {
    pub host: u32,
    pub from: Duration,
    pub until: Duration,
}

impl Freeze {
    /// Takes a job that was replaced meanwhile to have ended at the freeze, provided that it did
    /// end soon after the thaw.
    pub fn excuse(&self, runs: &mut Vec<Run>) {
        let meanwhile = self.from..self.until.saturating_add(WAKING / 10);
        let replaces = |run: &&Run| run.host != self.host && meanwhile.contains(&run.first);
        let Some(successor) = runs.iter().find(replaces).copied() else { return };
        let awake = self.until.saturating_add(WAKING);
        let stale =
            |run: &Run| run.host == self.host && run.term < successor.term && run.last < awake;
        // A job that was frozen in the act of starting notes its beginning only at the thaw.
        runs.retain(|run| !stale(run) || run.first < self.from || run.last < successor.first);
        for run in runs.iter_mut().filter(|run| stale(run) && run.first < self.from) {
            run.last = run.last.min(self.from);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many violations are left if host 1, frozen from 10 s to 20 s, ran until `last`, and
    /// host 2 began at `next`.
    fn left(last: f64, next: f64) -> usize {
        let run = |host: u32, first, last| {
            let [first, last] = [first, last].map(Duration::from_secs_f64);
            Run { host, term: host.into(), first, last, ..Run::default() }
        };
        let mut runs = vec![run(1, 0.0, last), run(2, next, 99.0)];
        let [from, until] = [10, 20].map(Duration::from_secs);
        Freeze { host: 1, from, until }.excuse(&mut runs);
        check(&runs).len()
    }

    #[test]
    fn a_freeze_excuses_only_a_job_that_was_replaced_during_it_and_then_ended() {
        assert_eq!(left(20.5, 15.0), 0);
        assert_eq!(left(25.0, 15.0), 1);
        assert_eq!(left(20.5, 9.0), 1);
        assert_eq!(left(20.9, 20.5), 1);
    }
}
