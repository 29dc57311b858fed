//! The warden and its duties, in whole clusters.

mod address;
mod fence;
mod hooks;
mod job;
mod postgres;
mod watchdog;

use std::fs;

use testkit::Cluster;

use crate::cluster::{BINARY, LEASE, settle};

/// A file in the cluster's folder, or nothing if it is not there.
fn read(cluster: &Cluster, name: &str) -> String {
    fs::read_to_string(cluster.dir().join(name)).unwrap_or_default()
}

fn write(cluster: &Cluster, name: &str, text: &str) {
    fs::write(cluster.dir().join(name), text).unwrap();
}
