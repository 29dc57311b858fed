//! How late a kill can be on a loaded machine, which sets the kill margin.

use std::thread::{scope, sleep};
use std::time::Duration;

use hustings_core::Timing;
use testkit::{Cluster, Job, Must, Run, now};

use crate::load::load_for;
use crate::options::Options;
use crate::report::{Report, figure};
use crate::rig::hustings;
use crate::sample::{Sample, millis};
use crate::trial::wait_until_ready;

/// A sleeper wakes this often, so no longer stall can pass unseen.
const NAP: Duration = Duration::from_millis(2);

pub fn run(options: &Options) -> Report {
    let end = now() + options.time() / 2;
    let (mut wakes, mut kills) = (Vec::new(), Vec::new());
    scope(|scope| {
        let threads = [("with", true), ("without", false)].map(|(word, real_time)| {
            let sleeper = scope.spawn(move || lateness(real_time, end));
            (word, sleeper, scope.spawn(move || cut_off(options, real_time, end)))
        });
        load_for(end.saturating_sub(now()));
        for (word, sleeper, cluster) in threads {
            let name = format!("{word} real-time priority");
            wakes.push((name.clone(), sleeper.join().ok().must("time the wake-ups")));
            kills.push((name, cluster.join().ok().must("time the kills")));
        }
    });

    let mut report = Report::default();
    report.paragraph(format!("{} seconds of load.", options.time().as_secs() / 2));
    let row = |(name, late): &(String, Sample)| {
        let figures = [50, 99, 100].map(|percent| figure(late.percentile(percent)));
        [[name.clone(), late.trials().to_string()].as_slice(), &figures].concat()
    };
    let header = ["A wake-up is late", "Wake-ups", "Median ms", "p99 ms", "Worst ms"];
    report.table(&header, &wakes.iter().map(row).collect::<Vec<_>>());
    let row = |(name, gaps): &(String, Sample)| {
        let figures = [50, 0].map(|percent| figure(gaps.percentile(percent)));
        let counts = [gaps.trials(), gaps.overlaps].map(|count| count.to_string());
        [[name.clone()].as_slice(), &figures, &counts].concat()
    };
    let first = format!("Between the jobs, lease {} ms", millis(Timing::MIN_LEASE));
    let header = [first.as_str(), "Median ms", "Least ms", "Failovers", "Overlaps"];
    report.table(&header, &kills.iter().map(row).collect::<Vec<_>>());
    for (name, gaps) in &kills {
        report.insist_on_promises(name, gaps);
    }
    report
}

/// How late a thread wakes that is scheduled as the warden is.
fn lateness(real_time: bool, end: Duration) -> Sample {
    hustings_sys::make_eager();
    assert!(!real_time || hustings_sys::make_prompt(), "real-time priority is not allowed");
    let nap = || {
        let due = now() + NAP;
        sleep(NAP);
        (due < end).then(|| now().saturating_sub(due))
    };
    std::iter::from_fn(nap).collect()
}

/// Cuts one leader off after another, at the shortest lease, with a job that ignores SIGTERM.
/// Gives the times from each job's last record to the next one's first.
fn cut_off(options: &Options, real_time: bool, end: Duration) -> Sample {
    let configure = move |cluster: &mut Cluster| {
        cluster.set(&format!("lease = '{}ms'", Timing::MIN_LEASE.as_millis()));
        cluster.job(&Job::default().ignores_term().ticks_every(Duration::from_millis(1)));
        if !real_time {
            hustings::deny_privileges(cluster);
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
