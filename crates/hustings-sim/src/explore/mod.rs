//! Random scripts, each made from a seed, in search of a broken promise.

mod faults;
mod generate;
mod shrink;
mod textbook;

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hustings_core::{Algorithm, Planted};

use crate::{Breach, Engine, Script, Tally};

/// How many seeds a thread takes at a time.
const BATCH: u64 = 64;

/// Which scripts to make, and on what nodes to play them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// What the members run.
    pub engine: Engine,
    /// One algorithm; by default each seed picks its own.
    pub algorithm: Option<Algorithm>,
    /// Whether the clusters have fence agents. A third of those are pairs.
    pub fencing: bool,
    /// A bug to plant.
    pub planted: Planted,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Findings {
    /// How much happened.
    pub tally: Tally,
    /// The failure with the lowest seed.
    pub failure: Option<Failure>,
}

/// A run that broke a promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The seed that made it.
    pub seed: u64,
    /// A short script that breaks the same promise.
    pub script: Script,
    /// What that script breaks.
    pub breach: Breach,
}

impl Search {
    /// The script of a seed.
    #[must_use]
    pub fn script(&self, seed: u64) -> Script {
        generate::script(*self, seed)
    }

    /// Plays each seed's script until one fails, and shrinks that one. `progress` is told of each
    /// batch of runs. The failure found does not depend on the number of threads.
    pub fn run(
        &self,
        seeds: Range<u64>,
        threads: NonZero<usize>,
        progress: impl Fn(u64) + Sync,
    ) -> Findings {
        let (batches, end) = (AtomicU64::new(0), AtomicU64::new(seeds.end));
        let work = || {
            let mut tally = Tally::default();
            loop {
                let first = seeds.start.saturating_add(batches.fetch_add(BATCH, Relaxed));
                let batch = first..first.saturating_add(BATCH).min(end.load(Relaxed));
                if batch.is_empty() {
                    return tally;
                }
                for seed in batch.clone() {
                    let outcome = self.script(seed).run(self.planted, false);
                    tally += outcome.tally;
                    if outcome.violation().is_some() {
                        end.fetch_min(seed, Relaxed);
                        return tally;
                    }
                }
                progress(batch.end - first);
            }
        };
        let mut tally = Tally::default();
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads.get()).map(|_| scope.spawn(work)).collect();
            for worker in workers {
                tally += worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            }
        });
        let failed = Some(end.into_inner()).filter(|seed| seeds.contains(seed));
        let failure = failed.and_then(|seed| {
            let (script, breach) = shrink::shrink(self.script(seed), self.planted)?;
            Some(Failure { seed, script, breach })
        });
        Findings { tally, failure }
    }
}
