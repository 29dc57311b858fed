//! The kinds of cluster that a campaign runs.

use std::time::Duration;

use crate::{ArbiterKind, Job, Link};

/// What makes a job hard to end, besides ignoring SIGTERM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// It keeps forking into new sessions, up to this many processes.
    Forks(u32),
    /// It has this many busy threads.
    Spins(u32),
    /// It has this many threads that sleep.
    Threads(u32),
}

/// How one cluster is set up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// How many members it has. With no arbiter, one more comes and goes.
    pub members: u32,
    /// The `algorithm` setting.
    pub algorithm: &'static str,
    /// How members reach each other.
    pub link: Link,
    /// Whether the best member takes the lead back. If not, nobody may disturb a leader.
    pub preempt: bool,
    /// Whether the leader holds a floating address.
    pub floating_ip: bool,
    /// Where the lease comes from, in place of the members' votes.
    pub arbiter: Option<ArbiterKind>,
    /// With a load the job also ignores SIGTERM.
    pub load: Option<Load>,
    /// Whether the members run as `nobody`, with no real-time priority.
    pub unprivileged: bool,
    /// The percentage of one processor that each member gets, with its job.
    pub cpu_quota: Option<u32>,
}

impl Variant {
    /// The kind with this index. Any six in a row have each algorithm on UDP and on HTTP.
    #[must_use]
    pub fn mixed(index: usize) -> Self {
        Self {
            members: if index % 4 == 2 { 5 } else { 3 },
            algorithm: ["bully", "ring", "chang-roberts"][index % 3],
            link: [Link::Udp, Link::Http, Link::Ipv6, Link::Http, Link::Udp, Link::Http][index % 6],
            preempt: index % 5 != 4,
            floating_ip: index.is_multiple_of(4),
            arbiter: None,
            load: None,
            unprivileged: false,
            cpu_quota: None,
        }
    }

    /// Three members with an unkind job. Any four in a row have each load and each confinement.
    #[must_use]
    pub fn unkind(index: usize) -> Self {
        let (load, unprivileged, cpu_quota) = [
            (Load::Forks(100), true, None),
            (Load::Spins(16), true, Some(25)),
            (Load::Threads(2000), false, None),
            (Load::Forks(100), false, Some(50)),
        ][index % 4];
        let mixed = Self { members: 3, floating_ip: false, ..Self::mixed(index) };
        Self { load: Some(load), unprivileged, cpu_quota, ..mixed }
    }

    /// Three members that take their lease from an arbiter.
    #[must_use]
    pub fn on_arbiter(kind: ArbiterKind) -> Self {
        Self { arbiter: Some(kind), floating_ip: false, ..Self::mixed(0) }
    }

    /// The shortest lease that suits it: what etcd gives by default, or what outlasts the stalls
    /// that a quota or a load causes. The members of a cluster all share the processors with its job.
    pub(super) fn least_lease(&self) -> Duration {
        match (self.arbiter, self.load) {
            (Some(_), _) => Duration::from_secs(2),
            (None, Some(_)) => Duration::from_secs(1),
            (None, None) => Duration::ZERO,
        }
    }

    /// A busy load begins at a signal and soon ends, so that the other clusters get the processor.
    pub(super) fn job(&self, lease: Duration) -> Job {
        let job = Job::default().forks(1).setsid().ticks_every(lease / 25);
        let busy = |job: Job| job.ignores_term().loads_on_signal().busy_for(2 * lease);
        match self.load {
            // It takes a moment to stop, so that a successor that does not wait for it is seen.
            None => job.stops_in(lease / 10),
            Some(Load::Forks(most)) => busy(job.keeps_forking(most)),
            Some(Load::Spins(threads)) => busy(job.spins(threads)),
            Some(Load::Threads(threads)) => job.ignores_term().sleeping_threads(threads),
        }
    }
}
