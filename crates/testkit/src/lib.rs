//! Test hosts, faults, a recording job and an overlap checker: the outside view of hustings.
//!
//! The kit serves tests, so a call that cannot do its job panics and names the cause.
//!
//! ```no_run
//! # fn test(binary: &str) {
//! use testkit::{Cluster, require};
//!
//! require!(testkit::has_hosts());
//! let mut cluster = Cluster::on_hosts(binary, 3);
//! cluster.start_all();
//! let first = cluster.wait_for_job_on(3);
//! cluster.lan().isolate(3);
//! assert_eq!(cluster.wait_for_job_after(&first).host, 2);
//! // Dropping the cluster checks that no two jobs overlapped and that terms rose.
//! # }
//! ```

mod arbiter;
pub mod campaign;
mod cgroup;
mod check;
mod cluster;
mod command;
mod etcd;
mod http;
mod job;
mod kubernetes;
mod must;
mod need;
mod net;
mod port;
mod process;
mod recording;
mod released;
mod server;
mod wait;

pub use arbiter::{Arbiter, ArbiterKind};
pub use cgroup::{Cgroup, has_cgroups};
pub use check::{Violation, check};
pub use cluster::{Cluster, Link, Part};
pub use command::{Outcome, run};
pub use etcd::Etcd;
pub use http::{Response, request};
pub use job::Job;
pub use kubernetes::Kubernetes;
pub use must::Must;
pub use need::{has_hosts, has_root, has_tools, skip, which};
pub use net::{Host, Lan, Shape};
pub use port::free_port;
pub use process::{Pid, Process};
pub use recording::{Recording, Run};
pub use released::released_binary;
pub use rustix::process::Signal;
pub use wait::{PATIENCE, holds_for, now, poll, wait_for, wait_until};
