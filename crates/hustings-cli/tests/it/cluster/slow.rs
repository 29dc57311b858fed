//! A member whose messages are late never costs the others their leader.

use testkit::{Cluster, Shape, has_hosts, require, wait_until};

use super::{BINARY, LEASE, settle, view};

fn assert_the_others_keep_a_leader(slow: impl Fn(u32, u32) -> bool) {
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    settle(cluster.set("preempt = '500ms'"));
    cluster.lan().shape_where(Shape::delayed(LEASE * 4 / 5), slow);
    let job = cluster.wait_for_job_on(2);
    cluster.assert_job_stays(&job, 3 * LEASE);
    wait_until("status names the cause", || view(&cluster, 1, 3)["reason"] == "slow");

    cluster.restart(3);
    cluster.assert_job_stays(&job, 6 * LEASE);
    cluster.lan().heal();
    cluster.wait_for_job_on(3);
}

#[test]
fn the_highest_member_is_slow_to_hear() {
    require!(has_hosts());
    assert_the_others_keep_a_leader(|_, to| to == 3);
}

#[test]
fn the_highest_member_is_slow_to_be_heard() {
    require!(has_hosts());
    assert_the_others_keep_a_leader(|from, _| from == 3);
}
