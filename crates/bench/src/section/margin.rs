//! How late a kill can be on a loaded machine, which sets the kill margin.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::Duration;

use hustings_core::Timing;
use rustix::thread::{CpuSet, sched_setaffinity};
use testkit::{Cluster, Job, Must, Run, now};

use crate::load::load_for;
use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::{Report, figure};
use crate::rig::hustings;
use crate::sample::{Sample, millis};
use crate::trial::wait_until_ready;

/// The sleepers and the witnesses wake this often, so no longer stall can pass unseen.
const NAP: Duration = Duration::from_millis(1);
const PRIORITIES: [(&str, bool, Duration); 2] =
    [("yes", true, Timing::MIN_LEASE), ("no", false, Timing::MIN_UNPRIVILEGED_LEASE)];

pub fn run(options: &Options) -> Report {
    let time = options.time() / 2;
    let end = now() + time;
    let cores = std::thread::available_parallelism().must("count the cores").get();
    let witnesses: &Vec<_> = &(0..cores).map(|_| AtomicU32::new(0)).collect();
    let results = scope(|scope| {
        for (core, ticks) in witnesses.iter().enumerate() {
            scope.spawn(move || witness(core, ticks, end));
        }
        let threads = PRIORITIES.map(|(_, real_time, lease)| {
            let sleeper = scope.spawn(move || lateness(real_time, witnesses, end));
            (sleeper, scope.spawn(move || cut_off(options, real_time, lease, end)))
        });
        load_for(time);
        threads.map(|(sleeper, cluster)| {
            (
                sleeper.join().ok().must("time the wake-ups"),
                cluster.join().ok().must("time the kills"),
            )
        })
    });

    let mut report = Report::default();
    let (mut wakes, mut kills) = (Vec::new(), Vec::new());
    for ((word, real_time, lease), ((late, exposed), gaps)) in PRIORITIES.into_iter().zip(results) {
        let [p99, worst, exposed] = [late.percentile(99), late.percentile(100), millis(exposed)];
        let [median, least] = [gaps.median(), gaps.percentile(0)].map(figure);
        let count = |sample: &Sample| sample.trials().to_string();
        wakes.push(vec![
            word.into(),
            count(&late),
            figure(p99),
            figure(worst),
            exposed.to_string(),
        ]);
        let overlaps = gaps.overlaps.to_string();
        kills.push(vec![word.into(), figure(millis(lease)), count(&gaps), median, least, overlaps]);
        report.insist_on_promises(&format!("A lease of {lease:?}"), &gaps);
        let (with, margin) = if real_time {
            ("with", Timing::KILL_MARGIN)
        } else {
            ("without", Timing::FULL_MARGIN)
        };
        let what = format!("Worst lateness while a core ran, {with} real-time priority");
        report.target(&what, Some(exposed), AtMost(millis(margin)), " ms");
    }
    report.paragraph(format!("{} seconds of load.", time.as_secs()));
    let first = "Real-time priority";
    report.table(
        &[first, "Wake-ups", "Late, p99 ms", "Worst ms", "Worst while a core ran, ms"],
        &wakes,
    );
    report.table(
        &[first, "Lease ms", "Failovers", "Between jobs, median ms", "Least ms", "Overlaps"],
        &kills,
    );
    report
}

/// Counts the naps for which a core runs. It misses those for which a virtual machine is paused,
/// when no job could run either.
fn witness(core: usize, ticks: &AtomicU32, end: Duration) {
    let mut only = CpuSet::new();
    only.set(core);
    sched_setaffinity(None, &only).must("keep to one core");
    assert!(hustings_sys::make_urgent(), "real-time priority is not allowed");
    while now() < end {
        sleep(NAP);
        ticks.fetch_add(1, Relaxed);
    }
}

/// How late a thread wakes that is scheduled as the warden is, and the longest that any core ran
/// while it was overdue.
fn lateness(real_time: bool, witnesses: &[AtomicU32], end: Duration) -> (Sample, Duration) {
    hustings_sys::make_eager();
    assert!(!real_time || hustings_sys::make_urgent(), "real-time priority is not allowed");
    let read = || witnesses.iter().map(|ticks| ticks.load(Relaxed));
    let mut most = 0;
    let nap = || {
        let (before, due): (Vec<_>, _) = (read().collect(), now() + NAP);
        sleep(NAP);
        most = read().zip(before).map(|(after, before)| after - before).fold(most, u32::max);
        (due < end).then(|| now().saturating_sub(due))
    };
    (std::iter::from_fn(nap).collect(), NAP * most.saturating_sub(1))
}

/// Cuts one leader off after another, with a job that ignores SIGTERM.
/// Gives the times from each job's last record to the next one's first.
fn cut_off(options: &Options, real_time: bool, lease: Duration, end: Duration) -> Sample {
    let configure = move |cluster: &mut Cluster| {
        cluster.set(&format!("lease = '{}ms'", lease.as_millis()));
        cluster.job(&Job::default().ignores_term().ticks_every(Duration::from_millis(1)));
        if !real_time {
            cluster.deny_privileges();
        }
    };
    let rig = hustings::custom("", &options.binary, 3, configure).start();
    while now() < end {
        let job = wait_until_ready(rig.as_ref());
        rig.lan().isolate(job.host);
        let _ = rig.recording().wait_for_run_after(job.first);
        rig.lan().rejoin(job.host);
    }
    let runs = rig.recording().runs();
    let pairs = || runs.iter().zip(&runs[1..]);
    let gap = |(old, new): (&Run, &Run)| new.first.saturating_sub(old.last);
    let mut gaps: Sample = pairs().map(gap).collect();
    gaps.overlaps = pairs().filter(|(old, new)| old.last >= new.first).count();
    gaps
}
