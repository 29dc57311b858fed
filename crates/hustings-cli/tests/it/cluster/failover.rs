//! The job moves when its host is lost, over each kind of link and at each size.

use testkit::{Cluster, Link, has_hosts, holds_for, require, wait_until};

use super::{BINARY, LEASE, assert_fails_over, settle, view};

#[test]
fn the_job_moves_on_a_crash_and_on_a_stop_and_the_best_member_takes_it_back() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let first = settle(cluster.set("preempt = '500ms'"));
    assert_fails_over(&mut cluster, &first, 2);

    cluster.start(3);
    let back = cluster.wait_for_job_on(3);
    assert!(cluster.stop(3).success());
    assert_eq!(cluster.wait_for_job_after(&back).host, 2);
    assert!(cluster.recording().reread(&back).asked_to_stop.is_some());
}

#[test]
fn a_crash_does_not_wait_for_the_lease_to_run_out() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let first = settle(cluster.set("lease = '4s'"));
    assert_fails_over(&mut cluster, &first, 2);
    cluster.wait_for_log(2, "last will");
    assert!(!cluster.log(2).contains("appears dead"));
}

#[test]
fn one_voter_alone_leads_and_its_terms_rise_across_restarts() {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    let first = settle(&mut cluster);
    cluster.restart(1);
    let second = cluster.wait_for_job_after(&first);
    cluster.power_off(1);
    cluster.start(1);
    let third = cluster.wait_for_job_after(&second);
    assert!(first.term < second.term && second.term < third.term);
}

#[test]
fn a_lone_survivor_of_three_never_leads() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    cluster.power_off(1);
    cluster.power_off(3);
    holds_for(4 * LEASE, "no job starts", || {
        cluster.recording().latest().unwrap().term == job.term
    });
    cluster.start(1);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}

#[test]
fn a_leader_cut_off_in_silence_stops_before_its_successor_starts() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(&mut cluster);
    cluster.lan().isolate(3);
    let next = cluster.wait_for_job_after(&job);
    assert_eq!(next.host, 2);
    assert!(cluster.recording().reread(&job).last < next.first);
    assert!(!cluster.leads(3));
}

#[test]
fn members_elect_over_ipv6() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    drop_all(&cluster, "ether type ip");
    let job = settle(cluster.link(Link::Ipv6));
    assert_fails_over(&mut cluster, &job, 2);
    cluster.wait_for_log(2, "last will");
}

#[test]
fn members_elect_over_http_where_udp_does_not_pass() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    drop_all(&cluster, "meta l4proto udp");
    let job = settle(cluster.link(Link::Http));
    assert_fails_over(&mut cluster, &job, 2);
}

#[test]
fn either_of_two_networks_keeps_the_leader() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(cluster.link(Link::Redundant));
    for lan in [cluster.lan(), cluster.second_lan()] {
        lan.isolate(3);
        cluster.assert_job_stays(&job, 2 * LEASE);
        lan.heal();
    }
    cluster.lan().isolate(3);
    cluster.second_lan().isolate(3);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}

/// The ring's list of ids makes the longest message, and IPv6 leaves the least room for it.
#[test]
fn the_largest_cluster_elects_at_the_smallest_mtu_with_fragments_dropped() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 100);
    cluster.link(Link::Ipv6).set("algorithm = 'ring'\nlease = '8s'\npreempt = '1s'");
    drop_all(&cluster, "ip6 nexthdr ipv6-frag");
    cluster.lan().pin_neighbours();
    for id in 1..=100 {
        cluster.host(id).ip("link set eth0 mtu 1280");
        let role = if id <= 9 { "full" } else { "contender" };
        cluster.set_member(id, &format!("role = '{role}'\npriority = {}", i32::MAX));
    }
    cluster.start_all();
    let job = cluster.wait_for_job_on(100);
    wait_until("a voter sees all", || {
        (1..=100).step_by(11).all(|id| view(&cluster, 1, id)["alive"] == true)
    });
    assert_fails_over(&mut cluster, &job, 99);
}

/// Has the network drop every packet that fits an nftables match.
fn drop_all(cluster: &Cluster, matching: &str) {
    cluster.lan().bridge().nft(&format!(
        "add table bridge test
         add chain bridge test forward {{ type filter hook forward priority 1; }}
         add rule bridge test forward {matching} drop"
    ));
}
