//! The warden and its duties, in whole clusters.

mod address;
mod fence;
mod hooks;
mod job;
mod postgres;
mod watchdog;

use std::fs;
use std::time::Duration;

use testkit::{Cluster, Run};

const BINARY: &str = env!("CARGO_BIN_EXE_hustings");
/// The default lease.
const LEASE: Duration = Duration::from_secs(1);

/// Starts every member, and waits until the highest runs the job and the others follow it.
fn settle(cluster: &mut Cluster) -> Run {
    let top = *cluster.ids().last().unwrap();
    cluster.start_all();
    cluster.wait_until_settled(top);
    cluster.wait_for_job_on(top)
}

/// A file in the cluster's folder, or nothing if it is not there.
fn read(cluster: &Cluster, name: &str) -> String {
    fs::read_to_string(cluster.dir().join(name)).unwrap_or_default()
}

fn write(cluster: &Cluster, name: &str, text: &str) {
    fs::write(cluster.dir().join(name), text).unwrap();
}
