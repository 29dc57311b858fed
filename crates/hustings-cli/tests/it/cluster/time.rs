//! Pauses, late messages and clocks that jump.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

use testkit::{
    Cluster, Host, Part, Shape, Signal, has_hosts, has_tools, holds_for, now, require, wait_until,
};

use super::{BINARY, LEASE, assert_fails_over, settle};

#[test]
fn a_frozen_node_loses_its_job_before_the_next_starts() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    let processes = cluster.pids(3, Part::Job);
    cluster.freeze(3, Part::Node);
    let next = cluster.wait_for_job_after(&job);
    assert_eq!(next.host, 2);
    assert!(!processes.is_empty() && !processes.iter().any(testkit::Pid::is_alive));
    cluster.assert_job_stays(&next, 2 * LEASE);
    cluster.thaw(3);
    wait_until("3 follows", || cluster.follows(3, 2));
}

#[test]
fn a_host_that_froze_whole_first_says_not_leader_and_a_store_refuses_its_term() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    cluster.freeze(3, Part::All);
    let next = cluster.wait_for_job_after(&job);
    cluster.assert_job_stays(&next, 2 * LEASE);

    // The kernel takes the request now, so it is the first thing that the node finds on waking.
    let mut stream = TcpStream::connect(cluster.api(3)).unwrap();
    stream.write_all(b"GET /leader HTTP/1.0\r\n\r\n").unwrap();
    let processes = cluster.pids(3, Part::Job);
    cluster.signal(3, Part::Job, Signal::CONT);
    wait_until("the old job is refused, or the kernel has ended it", || {
        cluster.recording().reread(&job).refused > 0
            || !processes.iter().any(testkit::Pid::is_alive)
    });
    cluster.thaw(3);
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert_eq!(answer.split(' ').nth(1), Some("503"), "{answer}");
    wait_until("the old job is gone", || !processes.iter().any(testkit::Pid::is_alive));
    assert_eq!(cluster.recording().reread(&next).refused, 0);
}

/// Unlike a freeze, a suspend loses what is sent meanwhile, so the member wakes with no news.
#[test]
fn a_suspended_leader_wakes_as_a_follower() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(&mut cluster);
    cluster.freeze(3, Part::All);
    cluster.lan().isolate(3);
    let next = cluster.wait_for_job_after(&job);
    cluster.assert_job_stays(&next, 2 * LEASE);
    cluster.thaw(3);
    assert!(!cluster.leads(3));
    wait_until("the old job is gone", || cluster.pids(3, Part::Job).is_empty());
    cluster.lan().heal();
    wait_until("3 follows", || cluster.follows(3, 2));
}

#[test]
fn grants_that_come_more_than_a_lease_late_make_no_leader() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let lease = 2 * LEASE;
    let job = settle(cluster.set(&format!("lease = '{lease:?}'")));
    let no_new_job = |cluster: &Cluster| cluster.recording().latest().unwrap().first == job.first;
    let asked_before = cluster.log(2).matches("asking the voters").count();

    cluster.lan().shape_where(Shape::held(), |from, to| (from, to) == (1, 2));
    cluster.kill(3);
    wait_until("2 stands", || cluster.log(2).matches("asking the voters").count() > asked_before);
    cluster.lan().cut_one_way(2, 1);
    holds_for(lease + lease / 5, "no job starts without grants", || no_new_job(&cluster));
    cluster.lan().shape_where(Shape::default(), |_, _| true);
    holds_for(lease, "no job starts on stale grants", || no_new_job(&cluster));

    cluster.lan().heal();
    cluster.wait_for_job_after(&job);
}

#[test]
fn the_lease_counts_from_the_sending_of_a_renewal_and_not_from_its_answers() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let lease = 3 * LEASE;
    let job = settle(cluster.set(&format!("lease = '{lease:?}'\ngrace = '100ms'")));
    // A sudden delay of that size would be taken for silence, so it comes in two steps.
    for tenths in [2, 5] {
        cluster.lan().shape_where(Shape::delayed(lease * tenths / 10), |_, to| to == 3);
        cluster.assert_job_stays(&job, lease * 7 / 10);
    }

    // Answers that are already on their way still arrive, up to half a lease from now.
    cluster.lan().isolate(3);
    let last_sent = now();
    cluster.wait_for_job_after(&job);
    assert!(cluster.recording().reread(&job).last < last_sent + lease);
}

#[test]
fn steps_of_a_wall_clock_change_nothing() {
    require!(has_tools(&["faketime"]));
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let library = Host::LOCAL.sh("faketime -m -f +0 printenv LD_PRELOAD").stdout;
    let clock = cluster.dir().join("clock");
    let variables = [
        ("LD_PRELOAD", library.trim()),
        ("FAKETIME_TIMESTAMP_FILE", clock.to_str().unwrap()),
        ("FAKETIME_NO_CACHE", "1"),
        ("DONT_FAKE_MONOTONIC", "1"),
    ];
    for (name, value) in variables {
        cluster.env(3, name, value);
    }
    let step = |offset: &str| {
        fs::write(clock.with_extension("new"), offset).unwrap();
        fs::rename(clock.with_extension("new"), &clock).unwrap();
    };
    step("+0");
    let job = settle(cluster.flags(&["--log-format", "json"]).set("preempt = '500ms'"));

    for offset in ["+1d", "-1d"] {
        step(offset);
        cluster.assert_job_stays(&job, 2 * LEASE);
    }
    cluster.restart(3);
    cluster.wait_for_job_after(&job);
    let back = cluster.wait_for_job_on(3);
    assert_fails_over(&mut cluster, &back, 2);

    let record: serde_json::Value =
        serde_json::from_str(cluster.log(3).lines().last().unwrap()).unwrap();
    let logged =
        SystemTime::UNIX_EPOCH + Duration::from_micros(record["time_us"].as_u64().unwrap());
    assert!(logged.elapsed().unwrap() > Duration::from_hours(23), "the clock was never stepped");
}

#[test]
fn what_keeps_the_deadline_is_locked_in_memory_and_prompt_and_the_job_is_neither() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    settle(&mut cluster);
    let processes = cluster.pids(1, Part::All);
    assert_eq!(processes.len(), 4);
    for pid in processes {
        // The 41st field of `stat` is the policy, and 1 is SCHED_FIFO.
        let is_prompt =
            |task: &String| pid.proc(&format!("task/{task}/stat")).split(' ').nth(40) == Some("1");
        let ours = pid.name() != testkit::Job::NAME;
        assert_eq!(pid.list("task").iter().any(is_prompt), ours, "{}", pid.name());
        assert_eq!(pid.kib("status", "VmLck") > 0, ours, "{}", pid.name());
    }
}

#[test]
fn without_real_time_priority_a_short_lease_is_refused() {
    require!(has_hosts() && has_tools(&["setpriv"]));
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    cluster.deny_privileges();
    cluster.set("lease = '249ms'").start(1);
    assert_eq!(cluster.wait_for_exit(1).code(), Some(2));
    cluster.wait_for_log(1, "needs real-time priority");
    cluster.set("lease = '250ms'").start(1);
    cluster.wait_for_job_on(1);
}
