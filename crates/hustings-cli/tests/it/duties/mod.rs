//! The warden and its duties, in whole clusters.

mod address;
mod fence;
mod hooks;
mod job;
mod postgres;
mod surroundings;
mod watchdog;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use testkit::{Cluster, run};

use crate::cluster::{BINARY, LEASE, settle};

/// A file in the cluster's folder, or nothing if it is not there.
fn read(cluster: &Cluster, name: &str) -> String {
    fs::read_to_string(cluster.dir().join(name)).unwrap_or_default()
}

fn write(cluster: &Cluster, name: &str, text: &str) {
    fs::write(cluster.dir().join(name), text).unwrap();
}

/// Compiles a library for `LD_PRELOAD`.
fn shim(cluster: &Cluster, source: &str) -> PathBuf {
    let library = cluster.dir().join("shim.so");
    let mut compile = Command::new("cc");
    compile.args(["-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-o"]).arg(&library);
    run(&mut compile, source).assert_success();
    library
}
