//! The contestants: each keeps the same recording job on one of three test hosts.

pub mod corosync;
pub mod etcd;
pub mod floor;
pub mod hustings;
pub mod keepalived;
mod notified;

use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;
use testkit::{Lan, Must, Pid, Recording, Run};

pub const HOSTS: [u32; 3] = [1, 2, 3];

/// One contestant's cluster.
pub trait Rig: Send {
    /// Its network, and the recording of its job.
    fn ground(&self) -> (&Lan, &Recording);

    fn lan(&self) -> &Lan {
        self.ground().0
    }

    fn recording(&self) -> &Recording {
        self.ground().1
    }

    /// Starts the elector on every host.
    fn start(&mut self);

    /// Whether every other host could take over from `leader`.
    fn is_ready(&self, leader: u32) -> bool;

    /// The processes that are killed or frozen.
    fn elector(&self, id: u32) -> Vec<Pid>;

    /// The processes that get SIGTERM in a planned stop.
    fn stoppable(&self, id: u32) -> Vec<Pid> {
        self.elector(id)
    }

    /// The processes whose memory and CPU time count.
    fn footprint(&self, id: u32) -> Vec<Pid> {
        self.elector(id)
    }

    /// Called before each fault.
    fn prepare(&mut self, _leader: u32) {}

    /// The figure for a trial whose fault came at `start`.
    fn failover_time(&mut self, start: Duration, successor: &Run) -> Duration {
        successor.first.saturating_sub(start)
    }

    /// Ends what a fault has left on a host, and starts its elector again.
    fn revive(&mut self, id: u32);
}

type Make = dyn Fn() -> Box<dyn Rig> + Sync;

/// An elector at one setting.
pub struct Contestant {
    pub name: String,
    /// Its heartbeat, within which faults come at random.
    pub period: Duration,
    ours: bool,
    make: Box<Make>,
}

impl Contestant {
    pub fn new<R: Rig + 'static>(
        name: &str,
        period: Duration,
        make: impl Fn() -> R + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            period,
            ours: false,
            make: Box::new(move || Box::new(make())),
        }
    }

    /// A new cluster, not yet started.
    pub fn make(&self) -> Box<dyn Rig> {
        (self.make)()
    }

    /// A new cluster, started.
    pub fn start(&self) -> Box<dyn Rig> {
        let mut rig = self.make();
        rig.start();
        rig
    }

    /// Marks it as hustings, which is held to its promises.
    pub fn ours(self) -> Self {
        Self { ours: true, ..self }
    }

    pub fn is_ours(&self) -> bool {
        self.ours
    }
}

/// Everyone at their defaults, hustings first.
pub fn at_defaults(binary: &Path) -> Vec<Contestant> {
    vec![
        hustings::at_defaults(binary),
        keepalived::at_defaults(),
        etcd::at_defaults(),
        corosync::at_defaults(),
    ]
}

/// Everyone at the fastest setting known to be steady, or nearly, hustings first.
pub fn at_their_fastest(binary: &Path) -> Vec<Contestant> {
    vec![hustings::with_lease(binary, 50), keepalived::fast(), etcd::fast(), corosync::fast()]
}

/// The hosts, the recording and a folder, which every peer needs.
struct Ground {
    lan: Lan,
    recording: Recording,
    folder: TempDir,
}

impl Ground {
    fn new() -> Self {
        let lan = Lan::new(0);
        for id in HOSTS {
            drop(lan.host(id));
        }
        lan.pin_neighbours();
        Self {
            lan,
            recording: Recording::default(),
            folder: TempDir::with_prefix("bench-").must("make a folder"),
        }
    }

    fn file(&self, id: u32, name: &str) -> std::path::PathBuf {
        self.folder.path().join(format!("{id}.{name}"))
    }
}
