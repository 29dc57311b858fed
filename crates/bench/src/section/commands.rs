//! How long each command takes, from its start to its exit.

use std::process::Command;
use std::time::Duration;

use testkit::{Host, Must, Process, now, request, run as run_to_end, wait_until};

use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::{Report, figure};
use crate::rig::hustings::{self, limit_voters};
use crate::sample::Sample;

const SIZES: [u32; 2] = [3, 100];
/// Each is run on the leader, or on a follower.
const ON_A_MEMBER: [(&str, bool); 7] = [
    ("status", true),
    ("status --json", true),
    ("is-leader", true),
    ("check", true),
    ("pause", false),
    ("resume", false),
    ("handover", true),
];
const ALONE: [&str; 3] = [
    "keygen new.key",
    "init 127.0.0.1 127.0.0.2 127.0.0.3",
    "sim count --algorithm bully --nodes 6 --crash 6",
];

pub fn run(options: &Options) -> Report {
    let mut report = Report::default();
    let [small, large] = SIZES.map(|members| on_a_member(options, members));
    let mut rows = Vec::new();
    for (index, (line, _)) in ON_A_MEMBER.into_iter().enumerate() {
        let medians = [small[index].median(), large[index].median()];
        rows.push(vec![format!("`{line}`"), figure(medians[0]), figure(medians[1])]);
        for (members, median) in
            SIZES.into_iter().zip(medians).filter(|_| ["status", "is-leader"].contains(&line))
        {
            report.target(
                &format!("`{line}` with {members} members"),
                Some(median),
                AtMost(10.0),
                " ms",
            );
        }
    }
    report.table(&["Command", "3 members, median ms", "100 members, median ms"], &rows);

    let alone = |line: &str| {
        let in_new_folder = |_| {
            let folder = tempfile::tempdir().must("make a folder");
            time(&Host::LOCAL, command(options, line).current_dir(folder.path()))
        };
        vec![
            format!("`{line}`"),
            figure((0..options.trials(10)).map(in_new_folder).collect::<Sample>().median()),
        ]
    };
    let mut rows = Vec::from(ALONE.map(alone));
    let demo = (0..options.trials(3)).map(|_| demo(options)).collect::<Sample>().median();
    rows.push(vec!["`demo`, until it has a leader".to_owned(), figure(demo)]);
    report.table(&["Command", "Median ms"], &rows);
    report.target("`demo` has a leader", Some(demo), AtMost(2000.0), " ms");
    report
}

fn command(options: &Options, line: &str) -> Command {
    let mut command = Command::new(options.binary.canonicalize().must("find the binary"));
    command.args(line.split(' '));
    command
}

fn time(host: &Host, command: &mut Command) -> Duration {
    host.enter(|| {
        let start = now();
        run_to_end(command, "").assert_success();
        now().saturating_sub(start)
    })
}

fn on_a_member(options: &Options, members: u32) -> Vec<Sample> {
    let mut cluster = hustings::cluster(&options.binary, members);
    limit_voters(&mut cluster, 3);
    cluster.start_all();
    let mut samples = vec![Sample::default(); ON_A_MEMBER.len()];
    for _ in 0..options.trials(10) {
        let leader = cluster.wait_for_leader();
        cluster.wait_until_settled(leader);
        for ((line, on_leader), sample) in ON_A_MEMBER.into_iter().zip(&mut samples) {
            let id = if on_leader { leader } else { 1 };
            let mut command = command(options, line);
            sample.push(time(cluster.host(id), command.current_dir(cluster.member_dir(id))));
        }
    }
    samples
}

fn demo(options: &Options) -> Duration {
    let (host, folder) = (Host::isolated(), tempfile::tempdir().must("make a folder"));
    let mut command = host.command(options.binary.canonicalize().must("find the binary"));
    command.arg("demo").env("TMPDIR", folder.path());
    let start = now();
    let _demo = Process::spawn(&command, &folder.path().join("log"));
    let ask = || request(([127, 0, 0, 1], 8085).into(), "GET /leader", "", Duration::from_secs(1));
    wait_until("the demo has a leader", || {
        host.enter(ask).is_ok_and(|answer| answer.status == 200)
    });
    now().saturating_sub(start)
}
