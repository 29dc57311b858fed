//! The job starts on order, and its whole tree is gone when the warden says so.

use std::process::Command;
use std::time::Duration;

use hustings_core::{Cause, Order, Report, Term};
use hustings_warden::Plan;
use testkit::{Pid, Process, Signal, wait_until};

use crate::rig::{Folder, GONE, LONG, MOMENT, Rig, TERM, deadline, now, parent};

const OBEDIENT: &str = "echo $$ > pid; exec sleep 600";
const DEAF: &str = "trap '' TERM; echo $$ > pid; exec sleep 600";
/// Leaves a process that has another session, no parent, no descriptors, and ignores SIGTERM.
const ESCAPING: &str =
    "(setsid sh -c 'trap \"\" TERM; echo $$ > stray; exec sleep 600 <&- >&- 2>&-' &)
    echo $$ > pid; exec sleep 600";

#[test]
fn with_no_duty_the_warden_is_up_and_gone_on_order() {
    let folder = Folder::new();
    let mut rig = Rig::spawn(folder.plan());
    assert_eq!(rig.expect_ready(), Duration::ZERO);
    rig.start(deadline(LONG, LONG));
    rig.expect(&Report::Up { term: TERM });
    rig.warden.order(Order::Stop { term: Term(6), cause: Cause::Handover });
    rig.expect_silence();
    rig.stop();
    rig.expect(&GONE);
}

#[test]
fn the_job_gets_its_id_and_term_and_nothing_else_of_the_warden() {
    let folder = Folder::new();
    let _rig = Rig::leading(folder.plan_with_job(OBEDIENT));
    let job = folder.wait_for_pid("pid");
    let plain = Process::spawn(Command::new("sleep").arg("600"), &folder.path("log"));
    wait_until("it has the descriptors of a plain child", || {
        job.name() == "sleep" && job.list("fd") == plain.pid().list("fd")
    });
    let environment = job.proc("environ");
    let inherited = |entry: &&str| std::env::vars().any(|(k, v)| *entry == format!("{k}={v}"));
    let mut ours: Vec<_> = environment.split('\0').filter(|v| v.starts_with("HUSTINGS")).collect();
    ours.retain(|entry| !inherited(entry));
    ours.sort_unstable();
    assert_eq!(ours, ["HUSTINGS_ID=1", "HUSTINGS_TERM=7"]);
    let status = job.proc("status");
    assert!(status.contains("SigBlk:\t0000000000000000"), "{status}");
    // The C library keeps signals 32 and 33 to itself.
    assert!(status.lines().any(|line| line.starts_with("SigIgn") && line.ends_with("0000000")));
    let policy = job.proc("stat").split(' ').nth(40).map(String::from);
    assert_eq!(policy.as_deref(), Some("0"), "real-time priority is not inherited");
}

#[test]
fn the_deadline_is_kept_with_no_further_order() {
    let folder = Folder::new();
    let mut rig = Rig::leading(folder.plan_with_job(ESCAPING));
    let stray = folder.wait_for_pid("stray");
    let deadline = deadline(MOMENT, MOMENT * 2);
    rig.warden.order(Order::Extend { term: TERM, deadline });
    rig.expect_stopping(Cause::LeaseLost);
    assert!(now() >= deadline.stop_at);
    rig.expect(&GONE);
    assert!(now() >= deadline.kill_at && !stray.is_alive());
}

#[test]
fn renewals_keep_the_job_and_let_it_drain() {
    let folder = Folder::new();
    let mut rig = Rig::ready(Plan { drain: MOMENT * 5, ..folder.plan_with_job(DEAF) });
    rig.start(deadline(MOMENT * 3, MOMENT * 3));
    rig.expect(&Report::Up { term: TERM });
    let job = folder.wait_for_pid("pid");
    let stopped = now();
    rig.stop();
    rig.warden.order(Order::Extend { term: TERM, deadline: deadline(LONG, LONG) });
    rig.expect(&GONE);
    assert!(now() >= stopped + MOMENT * 5 && !job.is_alive());
    assert!(rig.has_event("ran out of time"));
}

#[test]
fn a_start_that_comes_too_late_runs_nothing() {
    let folder = Folder::new();
    let mut rig = Rig::ready(folder.plan_with_job(OBEDIENT));
    rig.start(deadline(Duration::ZERO, LONG));
    rig.expect_stopping(Cause::LeaseLost);
    rig.expect(&GONE);
    rig.expect_silence();
    assert_eq!(folder.read("pid"), "");
}

#[test]
fn a_job_that_exits_takes_its_leftovers_along() {
    let folder = Folder::new();
    let script = format!(
        "{}; until [ -e go ]; do sleep 0.02; done; exit 3",
        ESCAPING.lines().next().unwrap()
    );
    let mut rig = Rig::leading(folder.plan_with_job(&script));
    let stray = folder.wait_for_pid("stray");
    folder.write("go", "");
    rig.expect_stopping(Cause::JobExited);
    rig.expect(&GONE);
    assert_eq!((rig.job_status, stray.is_alive()), (Some(3), false));
}

#[test]
fn a_descendant_outside_the_group_is_asked_to_stop_too() {
    let folder = Folder::new();
    let job = folder.plan_with_job("setsid sh -c 'echo $$ > stray; exec sleep 600' & wait");
    let mut rig = Rig::leading(Plan { drain: LONG, ..job });
    let stray = folder.wait_for_pid("stray");
    rig.stop();
    rig.expect(&GONE);
    assert!(!stray.is_alive());
}

#[test]
fn a_thousand_descendants_and_a_fork_storm_are_all_killed() {
    let folder = Folder::new();
    let hop = "[ $1 -lt 20000 ] && echo $1 >> hops && setsid sh hop $(($1 + 1)) &";
    folder.write("hop", hop);
    let script = "trap '' TERM; mkfifo never
        for i in $(seq 50); do setsid sh -c 'for i in $(seq 19); do read x < never & done; echo >> born; wait' & done
        until [ \"$(cat born | wc -l)\" = 50 ]; do sleep 0.1; done 2> /dev/null
        sh hop 0; sh hop 0; echo $PPID > shepherd; wait";
    let mut rig = Rig::leading(Plan { drain: MOMENT, ..folder.plan_with_job(script) });
    let mut tree = folder.wait_for_pid("shepherd").tree().split_off(1);
    assert!(tree.len() >= 900, "{}", tree.len());
    rig.stop();
    // On a busy machine the dying can outlast the warden's patience.
    if testkit::wait_for("a report", || rig.report()) != GONE {
        rig.expect(&Report::Unfit { idle: false });
        rig.expect_ready();
    }
    tree.retain(Pid::is_alive);
    assert_eq!(tree.len(), 0);
    let hops = folder.read("hops");
    rig.expect_silence();
    assert!(!hops.is_empty() && hops == folder.read("hops"));
}

#[test]
fn a_job_that_vanished_is_a_failed_duty_until_it_is_back() {
    let folder = Folder::new();
    let program = folder.executable("job", "#!/bin/sh\nexec sleep 600\n");
    let mut rig = Rig::ready(Plan { job: Some(vec![program.clone().into()]), ..folder.plan() });
    std::fs::rename(&program, folder.path("away")).unwrap();
    rig.start(deadline(LONG, LONG));
    rig.expect_stopping(Cause::DutyFailed);
    rig.expect(&GONE);
    rig.expect(&Report::Unfit { idle: true });
    assert!(rig.has_event("No such file") && rig.job_status.is_none());
    std::fs::rename(folder.path("away"), program).unwrap();
    rig.expect_ready();
}

#[test]
fn a_warden_that_dies_or_freezes_is_replaced_once_its_job_is_gone() {
    for signal in [Signal::KILL, Signal::STOP] {
        let folder = Folder::new();
        let mut rig = Rig::leading(Plan { drain: MOMENT, ..folder.plan_with_job(ESCAPING) });
        let (job, stray) = (folder.wait_for_pid("pid"), folder.wait_for_pid("stray"));
        let warden = parent(&parent(&job));
        warden.signal(signal);
        rig.expect_stopping(Cause::WardenLost);
        rig.expect(&GONE);
        assert!(!job.is_alive() && !stray.is_alive());
        rig.expect_ready();
        wait_until("it is reaped", || rig.report().is_none() && warden.proc("status").is_empty());
        rig.start(deadline(LONG, LONG));
        rig.expect(&Report::Up { term: TERM });
    }
}

#[test]
fn the_tree_of_a_killed_shepherd_is_killed_by_the_warden() {
    let folder = Folder::new();
    let mut rig = Rig::leading(folder.plan_with_job(ESCAPING));
    let (job, stray) = (folder.wait_for_pid("pid"), folder.wait_for_pid("stray"));
    parent(&job).signal(Signal::KILL);
    rig.expect_stopping(Cause::DutyFailed);
    rig.expect(&GONE);
    assert!(!job.is_alive() && !stray.is_alive());
}

#[test]
fn a_job_that_nobody_saw_gone_is_not_a_clean_stop() {
    let folder = Folder::new();
    let mut rig = Rig::leading(folder.plan_with_job(DEAF));
    let job = folder.wait_for_pid("pid");
    let (shepherd, warden) = (parent(&job), parent(&parent(&job)));
    warden.signal(Signal::STOP);
    shepherd.signal(Signal::KILL);
    wait_until("the kernel kills the job", || !job.is_alive());
    warden.signal(Signal::KILL);
    rig.expect_stopping(Cause::WardenLost);
    rig.expect(&Report::Gone { term: TERM, clean: false });
    rig.expect_ready();
}

#[test]
fn a_second_warden_of_one_member_waits_for_the_first() {
    let folder = Folder::new();
    let first = Rig::leading(folder.plan_with_job(OBEDIENT));
    let job = folder.wait_for_pid("pid");
    let mut second = Rig::spawn(Plan { grace: LONG, ..folder.plan() });
    second.expect_event("waiting for an earlier warden");
    second.start(deadline(LONG, LONG));
    second.expect(&Report::Gone { term: TERM, clean: false });
    drop(first);
    assert!(!job.is_alive());
    second.expect_ready();
}

#[test]
fn signals_to_every_process_harm_neither_the_warden_nor_the_next_job() {
    let folder = Folder::new();
    let mut rig = Rig::leading(folder.plan_with_job(OBEDIENT));
    let warden = parent(&parent(&folder.wait_for_pid("pid")));
    rig.stop();
    rig.expect(&GONE);
    wait_until("the next job is primed", || warden.tree().len() == 3);
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT, Signal::TSTP] {
        warden.tree().iter().for_each(|process| process.signal(signal));
    }
    rig.start(deadline(LONG, LONG));
    rig.expect(&Report::Up { term: TERM });
    rig.expect_silence();
}

#[test]
fn many_leaderships_leak_no_descriptor_or_process() {
    let folder = Folder::new();
    let mut plan = folder.plan_with_job(OBEDIENT);
    plan.hooks.demote = Some(vec!["true".into()]);
    let mut rig = Rig::leading(plan);
    let warden = parent(&parent(&folder.wait_for_pid("pid")));
    let usage = || {
        (
            warden.list("fd").len(),
            warden.proc(&format!("task/{}/children", warden.number())).split_whitespace().count(),
        )
    };
    let before = usage();
    for _ in 0..30 {
        rig.stop();
        rig.expect(&GONE);
        // A stop that overtakes the start must not be lost.
        rig.start(deadline(LONG, LONG));
        rig.stop();
        wait_until("it is gone", || rig.report() == Some(GONE));
        rig.start(deadline(LONG, LONG));
        rig.expect(&Report::Up { term: TERM });
    }
    wait_until("it holds what it held", || usage() == before);
}
