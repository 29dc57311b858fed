//! Networks that are neither whole nor cleanly split (P3), under each algorithm.

use std::time::Duration;

use testkit::{Cluster, Run, Shape, has_hosts, holds_for, require};

use super::{BINARY, LEASE, settle};

/// A short lease, so that a hundred of them pass in 40 seconds.
const SHORT: Duration = Duration::from_millis(400);

macro_rules! for_each_algorithm {
    ($($case:ident),+) => {$(
        mod $case {
            #[test]
            fn bully() {
                super::$case("bully");
            }

            #[test]
            fn ring() {
                super::$case("ring");
            }

            #[test]
            fn chang_roberts() {
                super::$case("chang-roberts");
            }
        }
    )+};
}

for_each_algorithm!(
    the_hub_leads_when_only_its_links_survive,
    the_only_member_that_reaches_a_majority_replaces_a_lost_leader,
    a_leader_that_loses_one_link_stays,
    a_top_member_that_sends_but_cannot_receive_is_replaced_for_good
);

/// The take-back is quick, so that a member that wrongly wants the lead soon shows it.
fn start(algorithm: &str, members: u32) -> (Cluster, Run) {
    let mut cluster = Cluster::on_hosts(BINARY, members);
    let job = settle(cluster.set(&format!("algorithm = '{algorithm}'\npreempt = '500ms'")));
    assert_eq!(cluster.status(1)["algorithm"], algorithm);
    (cluster, job)
}

#[track_caller]
fn assert_moves_for_good(cluster: &Cluster, job: &Run, to: u32) -> Run {
    let next = cluster.wait_for_job_after(job);
    assert_eq!(next.host, to);
    cluster.assert_job_stays(&next, 3 * LEASE);
    next
}

fn the_hub_leads_when_only_its_links_survive(algorithm: &str) {
    require!(has_hosts());
    let (cluster, job) = start(algorithm, 5);
    cluster.lan().cut_where(|from, to| from != 1 && to != 1);
    assert_moves_for_good(&cluster, &job, 1);
}

fn the_only_member_that_reaches_a_majority_replaces_a_lost_leader(algorithm: &str) {
    require!(has_hosts());
    let (cluster, job) = start(algorithm, 5);
    cluster.lan().cut_where(|from, to| from == 5 || to == 5 || (from != 1 && to != 1));
    assert_moves_for_good(&cluster, &job, 1);
}

fn a_leader_that_loses_one_link_stays(algorithm: &str) {
    require!(has_hosts());
    let (cluster, job) = start(algorithm, 3);
    cluster.lan().cut(3, 2);
    cluster.assert_job_stays(&job, 4 * LEASE);
}

fn a_top_member_that_sends_but_cannot_receive_is_replaced_for_good(algorithm: &str) {
    require!(has_hosts());
    let (cluster, job) = start(algorithm, 3);
    cluster.lan().cut_where(|_, to| to == 3);
    assert_moves_for_good(&cluster, &job, 2);
}

#[test]
fn a_cut_link_and_an_isolated_follower_change_nothing_in_a_hundred_leases_nor_on_healing() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 5);
    let job = settle(cluster.set(&format!("lease = '{SHORT:?}'\npreempt = '500ms'")));
    cluster.lan().cut(5, 4);
    cluster.lan().isolate(3);
    cluster.assert_job_stays(&job, 100 * SHORT);
    cluster.lan().heal();
    cluster.wait_until_settled(5);
    cluster.assert_job_stays(&job, 3 * SHORT);
    assert_eq!(cluster.status(3)["term"], job.term);
}

#[test]
fn a_top_member_that_sees_only_one_follower_does_not_disturb_the_leader() {
    require!(has_hosts());
    let (cluster, job) = start("bully", 5);
    cluster.lan().partition(&[5], &[2, 3, 4]);
    assert_moves_for_good(&cluster, &job, 4);
    cluster.lan().heal();
    cluster.wait_for_job_on(5);
}

#[test]
fn only_the_larger_side_of_a_partition_has_a_leader() {
    require!(has_hosts());
    let (cluster, job) = start("bully", 5);
    cluster.lan().partition(&[4, 5], &[1, 2, 3]);
    assert_moves_for_good(&cluster, &job, 3);
    assert!(!cluster.leads(4) && !cluster.leads(5));
}

/// Every vote is needed, all three want the lead at once, and each hears of the others late.
#[test]
fn a_bare_majority_on_a_slow_network_does_not_split_its_votes_for_ever() {
    require!(has_hosts());
    let (mut cluster, job) = start("bully", 4);
    cluster
        .lan()
        .shape_where(Shape { jitter: LEASE / 5, ..Shape::delayed(LEASE / 10) }, |_, _| true);
    cluster.power_off(4);
    for id in 1..=3 {
        cluster.lan().isolate(id);
    }
    holds_for(3 * LEASE, "nobody leads", || cluster.leader().is_none());
    for id in 1..=3 {
        cluster.lan().rejoin(id);
    }
    assert!(cluster.wait_for_job_after(&job).term < job.term + 20);
}
