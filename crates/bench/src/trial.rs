//! One trial, from a fault to the successor job's first record, and series of them.

use std::fmt;
use std::thread::{scope, sleep};
use std::time::Duration;

use testkit::{Must, PATIENCE, Run, Signal, now, poll};

use crate::rig::{Contestant, Rig};
use crate::sample::Sample;

/// A quick failover is over before the benchmark first looks, so looking does not slow it.
const HUSH: Duration = Duration::from_millis(15);
const GIVE_UP: Duration = Duration::from_secs(25);

/// What is done to the leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    Stop,
    Cut,
    Freeze,
}

impl Fault {
    pub const ALL: [Self; 4] = [Self::Kill, Self::Stop, Self::Cut, Self::Freeze];
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kill => "kill -9 of the elector",
            Self::Stop => "Planned stop",
            Self::Cut => "Host cut off",
            Self::Freeze => "Elector frozen",
        })
    }
}

/// Waits until one job runs and every host is ready to take it over.
pub fn wait_until_ready(rig: &dyn Rig) -> Run {
    ready_within(rig, PATIENCE).must("get a contestant ready")
}

/// The same, with a new cluster if this one does not get ready. Gives whether it did.
pub fn ready_or_afresh(contestant: &Contestant, rig: &mut Box<dyn Rig>) -> (Run, bool) {
    if let Some(job) = ready_within(rig.as_ref(), GIVE_UP) {
        return (job, true);
    }
    eprintln!("  {}: it did not get ready, and is started afresh", contestant.name);
    *rig = contestant.start();
    (wait_until_ready(rig.as_ref()), false)
}

fn ready_within(rig: &dyn Rig, limit: Duration) -> Option<Run> {
    let asked = now();
    poll(limit, || {
        let lately = asked.max(now().saturating_sub(Duration::from_millis(50)));
        let mut running = rig.recording().runs().into_iter().filter(|run| run.last > lately);
        running.next().filter(|job| running.next().is_none() && rig.is_ready(job.host))
    })
}

/// Does `fault` to the leader at a random point within `period`, and then mends it.
fn trial(series: &Series, rig: &mut Box<dyn Rig>, period: Duration, sample: &mut Sample) {
    let Series { contestant, fault, .. } = *series;
    let mut random = fastrand::Rng::with_seed(now().subsec_nanos().into());
    let (job, victims) = loop {
        let (job, recovered) = ready_or_afresh(contestant, rig);
        // How well a peer recovers is not what is measured, but ours must.
        sample.failures += usize::from(contestant.is_ours() && !recovered);
        rig.prepare(job.host);
        let victims =
            if fault == Fault::Stop { rig.stoppable(job.host) } else { rig.elector(job.host) };
        let starts = rig.recording().runs().len();
        sleep(HUSH + period.mul_f64(random.f64()));
        if rig.recording().runs().len() == starts {
            break (job, victims);
        }
    };
    let start = now();
    let signal = |signal| victims.iter().for_each(|pid| pid.signal(signal));
    match fault {
        Fault::Kill => signal(Signal::KILL),
        Fault::Stop => signal(Signal::TERM),
        Fault::Freeze => signal(Signal::STOP),
        Fault::Cut => rig.lan().isolate(job.host),
    }
    sleep(HUSH);
    let succeeds = |run: &Run| run.first > start && run.host != job.host;
    match poll(GIVE_UP, || rig.recording().runs().into_iter().find(succeeds)) {
        Some(next) => {
            sleep(HUSH);
            sample.push(rig.failover_time(start, &next));
            sample.overlaps += usize::from(rig.recording().reread(&job).last >= next.first);
        }
        None => sample.failures += 1,
    }
    rig.revive(job.host);
    if fault == Fault::Cut {
        rig.lan().rejoin(job.host);
    }
}

/// A number of trials of one fault on one contestant, shared among some copies of its cluster.
pub struct Series<'a> {
    pub contestant: &'a Contestant,
    pub fault: Fault,
    pub trials: usize,
    pub copies: usize,
}

impl Series<'_> {
    /// Each copy, started, with its share of the trials.
    fn start(&self) -> Vec<(Box<dyn Rig>, usize)> {
        let copies = self.copies.min(self.trials);
        let copy = |index| (self.contestant.start(), (self.trials + index) / copies);
        (0..copies).map(copy).collect()
    }
}

/// Runs one trial at a time, going round all the clusters, so that each has recovered by its next
/// turn. It is for failovers of milliseconds, which anything else would disturb.
pub fn one_at_a_time(all: &[Series]) -> Vec<Sample> {
    let mut copies: Vec<_> = all.iter().map(Series::start).collect();
    let mut samples = vec![Sample::default(); all.len()];
    for round in 0..all.iter().map(|series| series.trials).max().unwrap_or(0) {
        for ((series, copies), sample) in all.iter().zip(&mut copies).zip(&mut samples) {
            for (rig, _) in copies.iter_mut().filter(|(_, share)| round < *share) {
                let period = series.contestant.period.min(Duration::from_millis(100));
                trial(series, rig, period, sample);
            }
        }
    }
    samples
}

/// Runs all the clusters at once. It is for failovers that mostly wait for a timeout.
pub fn side_by_side(all: &[Series]) -> Vec<Sample> {
    let mut copies: Vec<_> = all.iter().map(Series::start).collect();
    let mut samples = vec![Sample::default(); all.len()];
    scope(|scope| {
        let mut threads = Vec::new();
        for (index, (series, copies)) in all.iter().zip(&mut copies).enumerate() {
            for (rig, share) in copies {
                threads.push((
                    index,
                    scope.spawn(move || {
                        let mut sample = Sample::default();
                        for _ in 0..*share {
                            trial(series, rig, series.contestant.period, &mut sample);
                        }
                        sample
                    }),
                ));
            }
        }
        for (index, thread) in threads {
            samples[index].merge(&thread.join().ok().must("finish a series of trials"));
        }
    });
    samples
}
