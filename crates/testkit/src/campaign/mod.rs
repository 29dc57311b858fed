//! A seeded campaign of faults against the real binary, judged from outside against P1 to P4.
//!
//! Each cluster goes through rounds. A round is a burst of faults; then just a majority is mended,
//! which must have a leader in time, also beside a slow member (P3); then everything is mended, and
//! the best member must lead (P4).
//! All the while the jobs, `/leader` and a floating address are watched (P1, P2).

mod fault;
mod majority;
mod round;
mod usage;
mod variant;
mod watcher;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub use fault::Fault;
pub use usage::Usage;
pub use variant::{Load, Variant};

use crate::Must;

/// What to run.
#[derive(Clone, Debug)]
pub struct Campaign {
    /// The `hustings` binary.
    pub binary: PathBuf,
    /// Picks the faults. Timing is real, so a seed repeats the choices and not the run.
    pub seed: u64,
    /// One cluster of each runs, all at once.
    pub variants: Vec<Variant>,
    /// The members' lease. An arbiter or an unkind job may raise it.
    pub lease: Duration,
    /// What a busy machine may add to the time that P3 and P4 allow.
    pub slack: Duration,
    /// It goes on until there have been this many faults,
    pub faults: usize,
    /// and this many failovers,
    pub failovers: usize,
    /// or until this much time has passed.
    pub time_limit: Duration,
    /// Whether the first finding ends every cluster, and not just its own.
    pub stop_at_finding: bool,
    /// The bug to plant, in a binary that was built with the `planted` feature.
    pub planted: Option<String>,
}

/// A promise that was broken, or a member that crashed, hung or leaked.
#[derive(Clone, Debug)]
pub struct Finding {
    /// One line, which starts with the promise if one was broken.
    pub what: String,
    /// The cluster, the faults that led up to it, and the logs.
    pub story: String,
}

/// What happened.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The faults, by kind.
    pub faults: BTreeMap<Fault, usize>,
    /// How many jobs started after a cluster's first.
    pub failovers: usize,
    /// How many answers of 200 on `/leader` were checked.
    pub answers: usize,
    /// How many sightings of a floating address were checked.
    pub sightings: usize,
    /// For each round, how many leases passed from the mending of a majority to a running job.
    pub recoveries: Vec<f64>,
    /// In how many rounds the majority kept a leader beside a slow member.
    pub slow_rounds: usize,
    /// For each cluster, what its member that is never restarted used after each round.
    pub usage: BTreeMap<usize, Vec<Usage>>,
    /// What went wrong.
    pub findings: Vec<Finding>,
}

impl Tally {
    /// How many faults there have been.
    #[must_use]
    pub fn total_faults(&self) -> usize {
        self.faults.values().sum()
    }
}

impl Campaign {
    /// Runs it, and calls `progress` after each round.
    pub fn run(&self, progress: impl Fn(&Tally) + Sync) -> Tally {
        let (tally, start) = (Mutex::new(Tally::default()), Instant::now());
        let goes_on = || {
            let tally = tally.lock().must("read the tally");
            progress(&tally);
            let wanted = tally.total_faults() < self.faults || tally.failovers < self.failovers;
            let stopped = self.stop_at_finding && !tally.findings.is_empty();
            wanted && !stopped && start.elapsed() < self.time_limit
        };
        std::thread::scope(|scope| {
            for index in 0..self.variants.len() {
                let (tally, goes_on) = (&tally, &goes_on);
                scope.spawn(move || {
                    if let Err(finding) = self.run_cluster(index, tally, goes_on) {
                        tally.lock().must("write the tally").findings.push(finding);
                    }
                });
            }
        });
        tally.into_inner().must("read the tally")
    }

    fn run_cluster(
        &self,
        index: usize,
        tally: &Mutex<Tally>,
        goes_on: &dyn Fn() -> bool,
    ) -> Result<(), Finding> {
        // A cluster that cannot be set up must not cost the others their findings.
        let mut subject = caught(|| Ok(round::Subject::new(self, index)))
            .map_err(|what| Finding { what, story: format!("{:?}", self.variants[index]) })?;
        let outcome = caught(|| {
            subject.start()?;
            loop {
                let outcome = subject.round();
                subject.add_to(&mut tally.lock().must("write the tally"));
                outcome?;
                if !goes_on() {
                    return usage::check(&tally.lock().must("read the tally").usage[&index]);
                }
            }
        });
        outcome.map_err(|what| Finding { what, story: subject.story() })
    }
}

/// The kit panics when it cannot do its job; here that is an error.
fn caught<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(panic.downcast().map_or_else(|_| "a panic".to_owned(), |text| *text))
    })
}
