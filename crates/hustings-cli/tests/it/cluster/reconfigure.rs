//! Changes to a running cluster that must cost no failover.

use serde_json::json;
use testkit::{Cluster, wait_until};

use super::{BINARY, LEASE, assert_fails_over, settle, view};

#[track_caller]
fn wait_for_voters(cluster: &Cluster, voters: &[u32]) {
    wait_until(&format!("the voters are {voters:?}"), || {
        voters.iter().all(|id| cluster.status(*id)["voters"] == json!(voters))
    });
}

#[test]
fn three_voters_become_five_and_then_another_three_under_one_term_and_job() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.set_member(3, "priority = 10"));

    cluster.add_member(4).add_member(5);
    cluster.reload_all();
    cluster.start(4);
    cluster.start(5);
    wait_for_voters(&cluster, &[1, 2, 3, 4, 5]);

    cluster.unlist_member(1).unlist_member(2);
    cluster.reload_all();
    wait_for_voters(&cluster, &[3, 4, 5]);
    cluster.stop(1);
    cluster.stop(2);
    cluster.assert_job_stays(&job, 2 * LEASE);
    assert_eq!(cluster.status(4)["term"], job.term);
    assert_fails_over(&mut cluster, &job, 5);
}

#[test]
fn a_dead_voter_is_replaced_under_one_term_and_job() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.set_member(3, "priority = 10"));
    cluster.power_off(1);
    cluster.unlist_member(1).add_member(4);
    cluster.reload_all();
    cluster.start(4);
    wait_for_voters(&cluster, &[2, 3, 4]);
    cluster.assert_job_stays(&job, LEASE);
    assert_fails_over(&mut cluster, &job, 4);
}

#[test]
fn the_key_is_rotated_under_one_term_and_job() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    let (old, new) = (cluster.key(), cluster.new_key());
    for keys in [format!("{old}\n{new}"), format!("{new}\n{old}"), new] {
        for id in 1..=3 {
            cluster.write_key(id, &keys);
            cluster.reload(id);
            cluster.assert_job_stays(&job, LEASE / 2);
        }
    }
    cluster.assert_job_stays(&job, LEASE);

    // The last will was sealed before the rotation, and must have been sealed anew.
    let next = assert_fails_over(&mut cluster, &job, 2);
    cluster.wait_for_log(2, "last will");

    cluster.write_key(3, &old);
    cluster.start(3);
    cluster.assert_job_stays(&next, 2 * LEASE);
    assert_eq!(view(&cluster, 2, 3)["alive"], false, "the old key still opens");
}

#[test]
fn a_rolling_restart_of_the_followers_costs_no_leader_change() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    for id in [1, 2, 1, 2] {
        cluster.restart(id);
        wait_until("it can vote again", || cluster.follows(id, 3));
    }
    cluster.assert_job_stays(&job, LEASE);
    assert_eq!(cluster.status(1)["term"], job.term);
}

#[test]
fn the_lease_and_the_algorithm_change_by_reload_under_one_term_and_job() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    for (lease_ms, algorithm) in [(2000, "ring"), (800, "chang-roberts")] {
        cluster.set(&format!("lease = '{lease_ms}ms'\nalgorithm = '{algorithm}'"));
        for id in 1..=3 {
            cluster.reload(id);
            wait_until("the reload holds", || cluster.status(id)["lease_ms"] == lease_ms);
            cluster.assert_job_stays(&job, LEASE);
        }
    }
    assert_fails_over(&mut cluster, &job, 2);
}
