//! The watchdog, on the stand-in that `watchdog.c` makes. No real device is opened.

use std::process::Command;
use std::time::Duration;

use testkit::{
    Cgroup, Cluster, Job, Part, Pid, Process, Signal, has_root, holds_for, now, require,
};
use testkit::{run, wait_for, wait_until};

use super::{BINARY, LEASE, read, settle, shim, write};

/// What the stand-in makes of the 1 s that it is asked for.
const TIMEOUT: Duration = Duration::from_secs(3);

fn with_watchdog(mut cluster: Cluster) -> Cluster {
    let shim = shim(&cluster, include_str!("watchdog.c"));
    for id in cluster.ids() {
        write(&cluster, &format!("dog{id}"), "");
        let device = cluster.dir().join(format!("dog{id}"));
        run(Command::new("chmod").arg("666").arg(device), "").assert_success();
        cluster.env(id, "LD_PRELOAD", &shim);
    }
    cluster.set("[watchdog]\ndevice = '{dir}/dog{id}'\ntimeout = '1s'");
    cluster
}

fn record(cluster: &Cluster, id: u32) -> String {
    read(cluster, &format!("dog{id}"))
}

fn is_armed(cluster: &Cluster, id: u32) -> bool {
    record(cluster, id).trim_end_matches('\0').ends_with('A')
}

#[track_caller]
fn assert_starves(cluster: &Cluster, id: u32) {
    let before = record(cluster, id);
    assert!(is_armed(cluster, id));
    holds_for(TIMEOUT, "it is neither fed nor disarmed", || record(cluster, id) == before);
}

#[test]
fn it_is_fed_while_leading_and_disarmed_after_a_stop_a_crash_and_a_dead_job() {
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 3));
    cluster.job(&Job::default().stops_in(LEASE / 2)).set("preempt = 'never'").write_file(3);
    cluster.cli(3, &["check"]).assert_success();
    assert_eq!(record(&cluster, 3), "", "`check` opened it");
    settle(&mut cluster);
    assert_eq!(record(&cluster, 2), "AV", "a follower only tries it");

    for (part, signal) in
        [(Part::Node, Signal::TERM), (Part::Node, Signal::KILL), (Part::Job, Signal::KILL)]
    {
        let job = cluster.recording().latest().unwrap();
        let (id, processes) = (job.host, cluster.pids(job.host, Part::Job));
        wait_until("it is armed and fed", || record(&cluster, id).ends_with("\0\0"));
        cluster.signal(id, part, signal);
        wait_until("it is disarmed", || !is_armed(&cluster, id));
        assert!(!processes.iter().any(Pid::is_alive));
        let next = cluster.wait_for_job_after(&job);
        assert!(is_armed(&cluster, next.host));
        if part == Part::Node {
            cluster.wait_until_gone(id);
            cluster.start(id);
        }
        cluster.wait_until_settled(next.host);
    }
}

#[test]
fn with_no_job_it_guards_the_role_and_a_new_warden_disarms_it_for_a_dead_one() {
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 3));
    cluster.job_command(&[""; 0]).set("preempt = 'never'").start_all().wait_until_settled(3);
    assert!(is_armed(&cluster, 3));
    cluster.signal(3, Part::Warden, Signal::KILL);
    cluster.wait_until_settled(2);
    assert!(!is_armed(&cluster, 3) && is_armed(&cluster, 2));
    cluster.stop(2);
    assert!(!is_armed(&cluster, 2));
}

#[test]
fn a_successor_waits_out_twice_the_real_timeout_of_a_frozen_host() {
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 3));
    let job = settle(&mut cluster);
    let frozen = now();
    cluster.freeze(3, Part::All);
    assert_starves(&cluster, 3);
    assert!(cluster.wait_for_job_after(&job).first > frozen + TIMEOUT * 2);
}

#[test]
fn a_device_that_resets_on_its_second_expiry_is_waited_for_twice_as_long() {
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 3));
    let job = settle(cluster.env(3, "DRIVER", "iTCO_wdt"));
    let frozen = now();
    cluster.freeze(3, Part::All);
    assert!(cluster.wait_for_job_after(&job).first > frozen + TIMEOUT * 4);
}

#[test]
fn a_job_that_cannot_be_killed_leaves_it_armed_and_hungry() {
    require!(has_root());
    let Some(freezer) = Cgroup::old_freezer() else { return };
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 3));
    cluster.job_command(&["sleep", "600"]);
    cluster.set("drain = '200ms'\npreempt = 'never'").start_all().wait_until_settled(3);
    let stuck = wait_for("the job runs", || {
        cluster.pids(3, Part::All).into_iter().find(|process| process.name() == "sleep")
    });
    freezer.add(&stuck);
    freezer.freeze();
    let _pause = Process::spawn(cluster.command(3).arg("pause"), &cluster.dir().join("pause"));
    cluster.wait_for_log(3, "outlived SIGKILL");
    assert_starves(&cluster, 3);
    assert!(!cluster.leads(2));
    freezer.thaw();
    wait_until("it is disarmed", || !is_armed(&cluster, 3));
    cluster.wait_until_settled(2);
}

#[test]
fn a_member_that_cannot_use_its_watchdog_does_not_lead() {
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 4));
    std::fs::remove_file(cluster.dir().join("dog4")).unwrap();
    cluster.set("preempt = '500ms'");
    cluster.env(2, "NO_MAGIC_CLOSE", "1").env(3, "ALARM_ONLY", "1").start_all();
    assert_eq!(cluster.recording().wait_for_run_after(Duration::ZERO).host, 1);
    cluster.wait_for_log(4, "dog4 cannot be used: No such file");
    cluster.wait_for_log(3, "it only raises an alarm");
    cluster.wait_for_log(2, "declares no magic close");
    write(&cluster, "dog4", "");
    cluster.wait_for_job_on(4);
}

#[test]
fn a_device_that_turns_out_not_to_stop_is_kept_fed_and_is_not_used() {
    let mut cluster = with_watchdog(Cluster::on_loopback(BINARY, 3));
    cluster.env(3, "NO_WAY_OUT", "1").start_all();
    assert_eq!(cluster.recording().wait_for_run_after(Duration::ZERO).host, 2);
    cluster.wait_for_log(3, "it cannot be disarmed");
    let meals = record(&cluster, 3).len();
    wait_until("it is fed", || record(&cluster, 3).len() > meals + 2);
}
