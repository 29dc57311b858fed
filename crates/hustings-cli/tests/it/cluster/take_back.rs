//! When a member that returns moves a running job.

use testkit::{Cluster, wait_until};

use super::{BINARY, LEASE, assert_fails_over, settle, view};

#[test]
fn by_default_an_id_takes_nothing_back_and_a_greater_priority_does() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let first = settle(&mut cluster);
    let job = assert_fails_over(&mut cluster, &first, 2);
    cluster.wipe(3);
    cluster.start(3);
    wait_until("3 could lead", || view(&cluster, 2, 3)["eligible"] == true);
    cluster.assert_job_stays(&job, 7 * LEASE);

    cluster.set_member(3, "priority = 1").reload_all();
    assert_eq!(cluster.wait_for_job_after(&job).host, 3);
}

#[test]
fn higher_contenders_that_come_up_one_after_another_cost_one_move() {
    let mut cluster = Cluster::on_loopback(BINARY, 8);
    for id in 4..=8 {
        cluster.set_member(id, &format!("role = 'contender'\npriority = {id}"));
    }
    for id in 1..=3 {
        cluster.start(id);
    }
    let job = cluster.wait_for_job_on(3);
    for id in 4..=8 {
        cluster.start(id);
        std::thread::sleep(LEASE / 4);
    }
    assert_eq!(cluster.wait_for_job_after(&job).host, 8);
}
