//! Members that take their lease from a real etcd or a real Kubernetes API server.
//!
//! Dropping a cluster checks that no two jobs overlapped and that terms rose.

mod control;
mod etcd;
mod evidence;
mod faults;
mod kubernetes;
mod settings;

use std::time::Duration;

use testkit::{Arbiter, ArbiterKind, Cluster, Run, has_hosts, has_tools, wait_for, wait_until};

const BINARY: &str = env!("CARGO_BIN_EXE_hustings");
/// The arbiter's host.
const SERVER: u32 = 100;
/// Long enough to last through the pauses of a busy machine.
const LEASE: Duration = Duration::from_secs(2);

/// Three members that have not started, and their arbiter.
struct Election {
    cluster: Cluster,
    arbiter: Arbiter,
}

impl Election {
    /// Gives nothing if the test must be skipped.
    fn new(kind: ArbiterKind) -> Option<Self> {
        if !(has_hosts() && has_tools(kind.tools())) {
            return None;
        }
        let mut cluster = members();
        let arbiter = Arbiter::start(kind, cluster.lan(), SERVER, cluster.dir());
        cluster.set(&arbiter.settings());
        Some(Self { cluster, arbiter })
    }
}

fn members() -> Cluster {
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    cluster.set(&format!("lease = '{}s'\npreempt = 'never'", LEASE.as_secs()));
    cluster
}

/// Waits until a job runs, all follow its member, and all know that all could lead.
#[track_caller]
fn settle(cluster: &Cluster) -> Run {
    let leader = wait_for("all follow one leader", || {
        let awake = cluster.awake();
        let knows_all =
            |id: &u32| awake.iter().all(|other| member(cluster, *id, *other)["eligible"] == true);
        cluster.leader().filter(|leader| cluster.is_settled(*leader) && awake.iter().all(knows_all))
    });
    cluster.wait_for_job_on(leader)
}

/// What member `id` says of member `other`.
fn member(cluster: &Cluster, id: u32, other: u32) -> serde_json::Value {
    let status = cluster.status(id);
    let mut members = status["members"].as_array().into_iter().flatten();
    members.find(|member| member["id"] == other).cloned().unwrap_or_default()
}

/// Waits until a member's status says that it waits for something with these words.
#[track_caller]
fn wait_for_complaint(cluster: &Cluster, id: u32, words: &str) {
    wait_until(&format!("{id} complains of {words:?}"), || {
        cluster.status(id)["waiting"].as_str().is_some_and(|text| text.contains(words))
    });
}

/// Waits until no member leads and `job` has been told to stop.
#[track_caller]
fn wait_for_no_leader(cluster: &Cluster, job: &Run) {
    wait_until("the job is stopped", || {
        cluster.leader().is_none() && cluster.recording().reread(job).asked_to_stop.is_some()
    });
}

/// The time from the end of `earlier` to the start of `later`.
fn gap(cluster: &Cluster, earlier: &Run, later: &Run) -> Duration {
    later.first.saturating_sub(cluster.recording().reread(earlier).last)
}
