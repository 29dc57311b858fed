//! hustings, with no take-back, as the peers are set, so that a trial ends with one move.

use std::path::Path;
use std::time::Duration;

use testkit::{Cluster, Job, Lan, Part, Pid, Recording, Run, wait_until};

use super::{Contestant, Rig};

pub const DEFAULT_LEASE: Duration = Duration::from_secs(1);

/// What a benchmark does around each trial, where the job's start is not the whole story.
pub trait Probe: Send {
    /// Called before the fault.
    fn prepare(&mut self, _cluster: &Cluster, _leader: u32) {}

    /// The figure for a trial whose fault came at `start`.
    fn failover_time(&mut self, start: Duration, successor: &Run) -> Duration {
        successor.first.saturating_sub(start)
    }
}

impl Probe for () {}

pub fn at_defaults(binary: &Path) -> Contestant {
    custom("hustings", binary, 3, |_| ())
}

pub fn earlier(binary: &Path) -> Contestant {
    custom("hustings, last release", binary, 3, |_| ())
}

pub fn with_lease(binary: &Path, lease_ms: u64) -> Contestant {
    leased(&format!("hustings, lease {lease_ms} ms"), binary, lease_ms, |_| ())
}

pub fn unprivileged(binary: &Path, lease_ms: u64) -> Contestant {
    let name = format!("hustings, lease {lease_ms} ms, no real-time priority");
    leased(&name, binary, lease_ms, |cluster| _ = cluster.deny_privileges())
}

fn leased(name: &str, binary: &Path, lease_ms: u64, configure: fn(&mut Cluster)) -> Contestant {
    let configure = move |cluster: &mut Cluster| {
        configure(cluster.set(&format!("lease = '{lease_ms}ms'")));
    };
    Contestant {
        period: Duration::from_millis(lease_ms) / 10,
        ..custom(name, binary, 3, configure)
    }
}

/// A cluster of `members` that `configure` sets up.
pub fn custom<P: Probe + 'static>(
    name: &str,
    binary: &Path,
    members: u32,
    configure: impl Fn(&mut Cluster) -> P + Sync + 'static,
) -> Contestant {
    let binary = binary.to_owned();
    let contestant = Contestant::new(name, DEFAULT_LEASE / 10, move || {
        let mut cluster = cluster(&binary, members);
        Hustings { probe: configure(&mut cluster), cluster }
    });
    contestant.ours()
}

/// A cluster that is not yet started, with its key made. The caller counts the overlaps.
pub fn cluster(binary: &Path, members: u32) -> Cluster {
    let mut cluster = Cluster::on_hosts(binary, members);
    cluster.unchecked().set("preempt = 'never'").lan().pin_neighbours();
    drop(cluster.key());
    cluster
}

/// Makes every member above `voters` a contender.
pub fn limit_voters(cluster: &mut Cluster, voters: u32) {
    for id in cluster.ids().into_iter().filter(|id| *id > voters) {
        cluster.set_member(id, "role = 'contender'");
    }
}

struct Hustings<P> {
    probe: P,
    cluster: Cluster,
}

impl<P: Probe> Rig for Hustings<P> {
    fn ground(&self) -> (&Lan, &Recording) {
        (self.cluster.lan(), self.cluster.recording())
    }

    fn start(&mut self) {
        self.cluster.start_all();
    }

    /// The leader must have heard that the others are ready, since it names its successor.
    fn is_ready(&self, leader: u32) -> bool {
        let status = self.cluster.status(leader);
        let mut members = status["members"].as_array().into_iter().flatten();
        members.all(|member| member["eligible"] == true || member["role"] == "witness")
            && self.cluster.is_settled(leader)
    }

    fn elector(&self, id: u32) -> Vec<Pid> {
        self.cluster.pids(id, Part::Node)
    }

    fn footprint(&self, id: u32) -> Vec<Pid> {
        self.cluster.pids(id, Part::All).into_iter().filter(|pid| pid.name() != Job::NAME).collect()
    }

    fn prepare(&mut self, leader: u32) {
        self.probe.prepare(&self.cluster, leader);
    }

    fn failover_time(&mut self, start: Duration, successor: &Run) -> Duration {
        self.probe.failover_time(start, successor)
    }

    /// It returns once the start-up is over, which would otherwise disturb the next trial.
    fn revive(&mut self, id: u32) {
        self.cluster.start(id);
        wait_until("the member serves", || self.cluster.http(id, "GET /health").is_some());
    }
}
