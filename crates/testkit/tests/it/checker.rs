//! The recording job and the checker, on electors that are wrong on purpose.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use testkit::{Cluster, Job, Process, Recording, Run, Signal, Violation, check, now, wait_until};

fn start(recording: &Recording, job: &Job, host: u32, term: u64) -> Process {
    let argv = job.argv(recording);
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]);
    command.env("HUSTINGS_ID", host.to_string()).env("HUSTINGS_TERM", term.to_string());
    let before = now();
    let process = Process::spawn(&command, Path::new("/dev/null"));
    let run = recording.wait_for_run_after(before);
    assert_eq!((run.host, run.term), (host, term));
    process
}

fn run(term: u64, first: u64, last: u64) -> Run {
    let (first, last) = (Duration::from_secs(first), Duration::from_secs(last));
    Run { term, first, last, ..Run::default() }
}

#[test]
fn jobs_that_take_turns_with_rising_terms_pass() {
    let recording = Recording::default();
    for term in 1..=3 {
        drop(start(&recording, &Job::default(), 1, term));
    }
    assert_eq!(recording.runs().len(), 3);
    assert_eq!(check(&recording.runs()), []);
}

#[test]
fn an_overlap_is_seen_even_between_two_ticks() {
    let recording = Recording::default();
    let sleepy = Job::default().ticks_every(Duration::from_hours(1));
    let old = start(&recording, &sleepy, 1, 1);
    wait_until("the old job sleeps", || old.pid().proc("status").contains("State:\tS"));
    let _new = start(&recording, &sleepy, 2, 2);
    wait_until("the overlap is seen", || {
        matches!(check(&recording.runs())[..], [Violation::Overlap(..)])
    });
}

#[test]
fn a_child_that_outlives_the_job_is_an_overlap() {
    let recording = Recording::default();
    let mut old = start(&recording, &Job::default().forks(1).setsid(), 1, 1);
    let child = testkit::wait_for("the job forks", || old.pid().children().pop());
    old.pid().signal(Signal::KILL);
    old.wait();
    let _new = start(&recording, &Job::default(), 2, 2);
    let seen = testkit::poll(testkit::PATIENCE, || check(&recording.runs()).pop());
    child.signal(Signal::KILL);
    assert!(matches!(seen, Some(Violation::Overlap(..))), "{seen:?}");
}

#[test]
fn a_long_run_overlaps_every_run_within_it() {
    let runs = [run(1, 0, 10), run(2, 1, 2), run(3, 5, 6), run(4, 11, 12)];
    let expected = [Violation::Overlap(runs[0], runs[1]), Violation::Overlap(runs[0], runs[2])];
    assert_eq!(check(&runs), expected);
}

#[test]
fn a_term_must_be_above_every_earlier_one() {
    let runs = [run(5, 0, 1), run(3, 2, 3), run(5, 4, 5), run(6, 6, 7)];
    let expected = [runs[1], runs[2]].map(|later| Violation::TermDidNotRise(runs[0], later));
    assert_eq!(check(&runs), expected);
}

#[test]
fn a_slow_job_runs_on_after_sigterm() {
    let recording = Recording::default();
    let time = Duration::from_millis(200);
    let mut job = start(&recording, &Job::default().stops_in(time), 1, 1);
    job.pid().signal(Signal::TERM);
    assert!(job.wait().success());
    let run = recording.latest().unwrap();
    assert!(run.last >= run.asked_to_stop.unwrap() + time);
}

#[test]
fn a_cluster_in_which_everyone_leads_fails_its_test_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let elector = folder.path().join("elector");
    let script = r#"#!/bin/sh
        [ "$1" = keygen ] && exec touch "$2"
        export HUSTINGS_ID="$5" HUSTINGS_TERM="$5"
        shift 6
        setsid "$@" &"#;
    // A file that this process had open for writing might be held by another test's child.
    fs::write(folder.path().join("text"), script).unwrap();
    testkit::run(Command::new("cp").arg(folder.path().join("text")).arg(&elector), "")
        .assert_success();
    fs::set_permissions(&elector, fs::Permissions::from_mode(0o755)).unwrap();

    let mut cluster = Cluster::on_loopback(&elector, 2);
    cluster.start_all();
    wait_until("the jobs overlap", || {
        cluster.violations().iter().any(|v| matches!(v, Violation::Overlap(..)))
    });
    let orphans = cluster.survivors(1);
    assert!(!orphans.is_empty());
    assert!(catch_unwind(AssertUnwindSafe(|| drop(cluster))).is_err());
    assert!(!orphans.iter().any(testkit::Pid::is_alive));
}
