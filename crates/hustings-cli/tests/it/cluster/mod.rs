//! Clusters of real members under faults. Each ends with the kit's check of P1 and P2.

mod campaign;
mod connectivity;
mod disk;
mod failover;
mod identity;
mod names;
mod reconfigure;
mod slow;
mod stuck;
mod take_back;
mod time;
mod traffic;
mod upgrade;

use std::time::Duration;

use testkit::{Cluster, Run};

pub const BINARY: &str = env!("CARGO_BIN_EXE_hustings");
/// The default lease.
pub const LEASE: Duration = Duration::from_secs(1);

/// Starts every member, and waits until the highest runs the job and the others follow it.
pub fn settle(cluster: &mut Cluster) -> Run {
    let top = *cluster.ids().last().unwrap();
    cluster.start_all();
    cluster.wait_until_settled(top);
    cluster.wait_for_job_on(top)
}

/// Kills the leader's node, which shows that the members left can still elect.
#[track_caller]
fn assert_fails_over(cluster: &mut Cluster, job: &Run, to: u32) -> Run {
    cluster.kill(job.host);
    let next = cluster.wait_for_job_after(job);
    assert_eq!(next.host, to);
    next
}

/// What `observer` says of `member`.
fn view(cluster: &Cluster, observer: u32, member: u32) -> serde_json::Value {
    let status = cluster.status(observer);
    let mut members = status["members"].as_array().into_iter().flatten();
    members.find(|entry| entry["id"] == member).cloned().unwrap_or_default()
}
