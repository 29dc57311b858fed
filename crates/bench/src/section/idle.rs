//! Cold start, and idle memory and CPU, beside the peers.

use std::thread::sleep;
use std::time::Duration;

use testkit::{Must, Pid, now};

use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::{Report, figure};
use crate::rig::hustings::{self, DEFAULT_LEASE};
use crate::rig::{self, Contestant, HOSTS, Rig};
use crate::sample::{Sample, millis, real};
use crate::trial::wait_until_ready;

const COLUMNS: [(&str, &str); 4] =
    [("Cold start", " ms"), ("PSS", " MiB"), ("RSS", " MiB"), ("CPU", " ms/s")];

pub fn run(options: &Options) -> Report {
    let mut report = Report::default();
    let mut rows = Vec::new();
    let binary = &options.binary;
    let calm = hustings::custom("hustings, heartbeat 250 ms", binary, 3, |cluster| {
        cluster.set("heartbeat = '250ms'");
    });
    let earlier = options.earlier.iter().map(|path| hustings::earlier(path)).collect();
    // One cluster of each program at a time, since more would share its pages and lower its PSS.
    for mut group in [rig::at_defaults(binary), earlier, vec![calm], rig::at_their_fastest(binary)]
    {
        group.retain(|contestant| options.wants(&contestant.name));
        let figures = measure(&group, options);
        for (contestant, own) in group.iter().zip(&figures) {
            rows.push([contestant.name.clone()].into_iter().chain(own.map(figure)).collect());
            for (column, (what, unit)) in
                COLUMNS.into_iter().enumerate().filter(|_| group[0].is_ours())
            {
                report.compare(
                    what,
                    (&group[0].name, figures[0][column]),
                    (&contestant.name, own[column]),
                    unit,
                );
            }
            if contestant.name == "hustings" {
                let [cold, pss, _, cpu] = own.map(Some);
                report.target(
                    "Cold start to a running job",
                    cold,
                    AtMost(millis(DEFAULT_LEASE) + 50.0),
                    " ms",
                );
                report.target("Idle PSS", pss, AtMost(4.0), " MiB");
                report.target("Idle CPU", cpu, AtMost(1.0), " ms/s");
            }
        }
    }
    report.table(&["Elector", "Cold start ms", "PSS MiB", "RSS MiB", "CPU ms/s"], &rows);
    report
}

/// The [`COLUMNS`] for each contestant. Memory and CPU are the mean of its three hosts.
fn measure(group: &[Contestant], options: &Options) -> Vec<[f64; 4]> {
    let started: Vec<_> =
        group.iter().map(|contestant| cold_starts(contestant, options.trials(3))).collect();
    sleep(Duration::from_secs(1));
    let of = |rig: &dyn Rig| HOSTS.iter().flat_map(|id| rig.footprint(*id)).collect::<Vec<_>>();
    let processes: Vec<_> = started.iter().map(|(_, rig)| of(rig.as_ref())).collect();
    let cpu = |pids: &Vec<Pid>| pids.iter().map(cpu_time).sum::<Duration>();
    let (start, before) = (now(), processes.iter().map(cpu).collect::<Vec<_>>());
    sleep(Duration::from_secs(options.trials(6) as u64));
    let seconds = now().saturating_sub(start).as_secs_f64();
    let spent: Vec<_> = processes
        .iter()
        .zip(before)
        .map(|(pids, before)| cpu(pids).saturating_sub(before))
        .collect();

    let hosts = real(HOSTS.len());
    let row = |(((cold, _), pids), spent): ((&(Sample, _), &Vec<Pid>), Duration)| {
        let mib = |field| {
            real(pids.iter().map(|pid| pid.kib("smaps_rollup", field)).sum::<u64>())
                / 1024.0
                / hosts
        };
        [cold.median(), mib("Pss"), mib("Rss"), millis(spent) / seconds / hosts]
    };
    started.iter().zip(&processes).zip(spent).map(row).collect()
}

/// Times first boots, from before the first process starts, and keeps the last cluster.
fn cold_starts(contestant: &Contestant, trials: usize) -> (Sample, Box<dyn Rig>) {
    let (mut sample, mut kept) = (Sample::default(), None);
    for _ in 0..trials {
        drop(kept.take());
        let rig = kept.insert(contestant.make());
        let start = now();
        rig.start();
        sample.push(rig.recording().wait_for_run_after(start).first.saturating_sub(start));
    }
    let rig = kept.must("start a cluster");
    wait_until_ready(rig.as_ref());
    (sample, rig)
}

/// The time that a process's threads have run, to the nanosecond.
fn cpu_time(pid: &Pid) -> Duration {
    let of_thread =
        |id: &String| pid.proc(&format!("task/{id}/schedstat")).split(' ').next()?.parse().ok();
    pid.list("task").iter().filter_map(of_thread).map(Duration::from_nanos).sum()
}
