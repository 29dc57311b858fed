//! A Rust program and the binary in one cluster.

use std::time::Duration;

use hustings::{Config, Elector, MemberId, Request};
use testkit::{Cluster, PATIENCE, holds_for, wait_until};

/// Starts a member in this process. A lead that it loses must not kill all the tests.
pub fn start_here(config: Config, id: u32) -> Elector {
    Elector::builder(config, MemberId(id)).kill_at_lease_end(false).start().unwrap()
}

#[test]
fn the_lead_moves_between_a_program_and_the_binary() {
    let mut cluster = Cluster::on_loopback(env!("CARGO_BIN_EXE_hustings"), 3);
    cluster.set("preempt = \"never\"");
    cluster.start(2);
    cluster.start(3);
    cluster.write_file(1);
    let program = start_here(Config::load(cluster.file(1)).unwrap(), 1);
    let first = cluster.wait_for_job_on(3);
    wait_until("the program follows", || program.leader() == Some(MemberId(3)));

    let lead = std::thread::scope(|scope| {
        let waiter = scope.spawn(|| program.lead_timeout(PATIENCE));
        wait_until("the binary hands over", || {
            let _ = program.request(Request::Handover { to: Some(MemberId(1)) }).wait();
            waiter.is_finished()
        });
        waiter.join().unwrap().unwrap().unwrap()
    });
    assert!(lead.term().0 > first.term);
    holds_for(Duration::from_secs(1), "the program alone leads", || {
        lead.is_held() && !cluster.leads(2) && !cluster.leads(3)
    });

    let term = lead.term().0;
    drop(lead);
    assert!(cluster.wait_for_job_after(&first).term > term);
}
