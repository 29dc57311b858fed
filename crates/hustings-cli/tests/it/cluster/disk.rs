//! Disks that are wiped, damaged, stalled or full.

use std::fs;
use std::time::Duration;

use testkit::{Cluster, has_root, holds_for, require, wait_until};

use super::{BINARY, LEASE, assert_fails_over, settle};

#[test]
fn terms_still_rise_when_each_disk_is_wiped_in_turn() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let first = settle(cluster.set("preempt = '500ms'"));
    for id in [1, 2, 3] {
        cluster.power_off(id);
        cluster.wipe(id);
        cluster.start(id);
        cluster.wait_until_settled(3);
    }
    let job = cluster.wait_for_job_on(3);
    assert!(job.term > first.term);
    assert_fails_over(&mut cluster, &job, 2);
}

#[test]
fn wiping_every_disk_is_plain_to_see_and_a_floor_makes_terms_rise_again() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let before = settle(cluster.unchecked());
    cluster.power_off_all();
    let formed = |cluster: &Cluster| -> usize {
        (1..=3).map(|id| cluster.log(id).matches("terms start afresh").count()).sum()
    };
    let formed_before = formed(&cluster);
    for id in 1..=3 {
        cluster.wipe(id);
    }
    let afresh = settle(&mut cluster);
    assert!(formed(&cluster) > formed_before);

    let floor = before.term + 1_000_000;
    cluster.cli(1, &["force", "floor", &floor.to_string(), "--yes"]).assert_success();
    wait_until("a term above the floor", || cluster.recording().latest().unwrap().term > floor);
    for violation in cluster.violations() {
        assert!(
            matches!(violation, testkit::Violation::TermDidNotRise(_, run) if run.first == afresh.first)
        );
    }
}

#[test]
fn a_member_at_first_boot_says_for_whom_it_waits() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    cluster.start(2);
    cluster.start(3);
    cluster.wait_for_log(3, "waiting for 1");
    holds_for(2 * LEASE, "nobody leads", || cluster.recording().runs().is_empty());
    cluster.start(1);
    cluster.wait_for_job_on(3);
}

#[test]
fn a_damaged_state_file_is_not_taken_for_a_blank_one() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    cluster.stop(1);
    for entry in fs::read_dir(cluster.state_dir(1)).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        if let Some(last) = bytes.len().checked_sub(2) {
            bytes[last] ^= 1;
            fs::write(path, bytes).unwrap();
        }
    }
    cluster.start(1);
    assert!(!cluster.wait_for_exit(1).success());
    assert!(cluster.log(1).contains(cluster.state_dir(1).to_str().unwrap()));
    cluster.assert_job_stays(&job, Duration::ZERO);
}

#[test]
fn fsync_that_stalls_everywhere_for_a_minute_costs_neither_the_leader_nor_a_failover() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    for id in 1..=3 {
        cluster.stallable_disk(id);
    }
    let job = settle(&mut cluster);
    for id in 1..=3 {
        cluster.stall_fsync(id, true);
    }
    cluster.assert_job_stays(&job, 3 * LEASE);
    let next = assert_fails_over(&mut cluster, &job, 2);
    cluster.assert_job_stays(&next, 57 * LEASE);
}

#[test]
fn a_member_whose_fsync_stalls_makes_no_promise_and_says_why() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    settle(cluster.stallable_disk(1));
    assert_promises_nothing(&mut cluster, "stalled", |cluster, on| cluster.stall_fsync(1, on));
}

#[test]
fn a_member_whose_disk_is_full_makes_no_promise_and_says_why() {
    require!(has_root());
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    settle(cluster.small_disk(1));
    assert_promises_nothing(&mut cluster, "failing", |cluster, on| cluster.fill_disk(1, on));
}

/// A floor takes terms past what member 1's disk holds, so that it must write before it votes (R8).
fn assert_promises_nothing(cluster: &mut Cluster, state: &str, fault: impl Fn(&Cluster, bool)) {
    let floor = 1_000_000;
    fault(cluster, true);
    cluster.cli(3, &["force", "floor", &floor.to_string(), "--yes"]).assert_success();
    wait_until("a term above the floor", || cluster.recording().latest().unwrap().term > floor);
    wait_until("1 says why", || cluster.status(1)["disk"] == state);
    let job = cluster.wait_for_job_on(3);
    cluster.assert_job_stays(&job, LEASE);

    cluster.kill(3);
    holds_for(3 * LEASE, "no job starts", || {
        cluster.recording().latest().unwrap().term == job.term
    });
    fault(cluster, false);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}
