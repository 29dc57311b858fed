//! A cluster of real `hustings run` processes.

mod confine;
mod control;
mod disk;
mod observe;
mod settings;
mod verdict;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use toml::Table;

pub use control::Part;
pub use settings::Link;

use crate::{Host, Job, Lan, Must, Pid, Process, Recording, free_port};

/// Members with ids from 1, each with a folder of its own for its settings, key, state and log.
///
/// Nothing runs until [`Cluster::start_all`] or [`Cluster::start`]. When it is dropped, every
/// process is killed, and the test fails if two jobs overlapped or a term did not rise. If the test
/// fails, the logs are shown.
#[derive(Debug)]
pub struct Cluster {
    binary: PathBuf,
    members: BTreeMap<u32, Member>,
    lans: Vec<Lan>,
    link: Link,
    /// What every member's file says, but for the member list.
    settings: Table,
    /// The `[[member]]` tables.
    listed: BTreeMap<u32, Table>,
    job: Vec<String>,
    flags: Vec<String>,
    recording: Recording,
    checked: bool,
    dir: TempDir,
}

#[derive(Debug)]
struct Member {
    host: Host,
    /// What it runs, if not the cluster's binary.
    binary: Option<PathBuf>,
    address: SocketAddr,
    api: SocketAddr,
    /// Where its file differs from the others'.
    settings: Table,
    environment: BTreeMap<String, OsString>,
    wrapper: Vec<String>,
    node: Option<Process>,
    frozen: Vec<Pid>,
    small_disk: bool,
}

impl Cluster {
    /// Members on free loopback ports. It needs no root, and has no network faults.
    #[must_use]
    pub fn on_loopback(binary: impl AsRef<Path>, members: u32) -> Self {
        Self::new(binary.as_ref(), members, Vec::new())
    }

    /// Members on test hosts, at port 7400, with the API at port 8080 of the host's IPv4 address.
    /// See [`has_hosts`](crate::has_hosts).
    #[must_use]
    pub fn on_hosts(binary: impl AsRef<Path>, members: u32) -> Self {
        Self::new(binary.as_ref(), members, vec![Lan::new(0)])
    }

    fn new(binary: &Path, members: u32, lans: Vec<Lan>) -> Self {
        let recording = Recording::default();
        let mut cluster = Self {
            binary: binary.canonicalize().must(format_args!("find {}", binary.display())),
            members: BTreeMap::new(),
            lans,
            link: Link::Udp,
            settings: Table::new(),
            listed: BTreeMap::new(),
            job: Job::default().argv(&recording),
            flags: Vec::new(),
            recording,
            checked: true,
            dir: TempDir::with_prefix("testkit-").must("make the cluster's folder"),
        };
        for id in 1..=members {
            cluster.add_member(id);
        }
        cluster
    }

    /// Lists a member in every file, and makes its host and folder if it is new.
    pub fn add_member(&mut self, id: u32) -> &mut Self {
        self.listed.entry(id).or_default();
        if !self.members.contains_key(&id) {
            std::fs::create_dir(self.member_dir(id)).must("make the member's folder");
            let member = self.new_member(id);
            self.members.insert(id, member);
        }
        self
    }

    /// Takes a member off the list in every file. It is not stopped.
    pub fn unlist_member(&mut self, id: u32) -> &mut Self {
        self.listed.remove(&id);
        self
    }

    fn new_member(&self, id: u32) -> Member {
        let (host, ip, ports) = match self.lans.first() {
            Some(lan) => (lan.host(id), lan.ipv4(id), (7400, 8080)),
            None => (Host::LOCAL, Ipv4Addr::LOCALHOST, (free_port(), free_port())),
        };
        for lan in self.lans.iter().skip(1) {
            lan.plug(id, &host);
        }
        Member {
            host,
            binary: None,
            address: (ip, ports.0).into(),
            api: (ip, ports.1).into(),
            settings: Table::new(),
            environment: BTreeMap::new(),
            wrapper: Vec::new(),
            node: None,
            frozen: Vec::new(),
            small_disk: false,
        }
    }

    /// The ids of all members that were ever listed.
    #[must_use]
    pub fn ids(&self) -> Vec<u32> {
        self.members.keys().copied().collect()
    }

    /// The network, for faults, and for more hosts such as clients.
    #[must_use]
    #[track_caller]
    pub fn lan(&self) -> &Lan {
        self.lans.first().must("use the network of a loopback cluster")
    }

    /// The second network, which [`Link::Redundant`] makes.
    #[must_use]
    #[track_caller]
    pub fn second_lan(&self) -> &Lan {
        self.lans.get(1).must("use a second network without Link::Redundant")
    }

    /// A member's host.
    #[must_use]
    pub fn host(&self, id: u32) -> &Host {
        &self.member(id).host
    }

    /// Where a member listens for UDP over IPv4.
    #[must_use]
    pub fn address(&self, id: u32) -> SocketAddr {
        self.member(id).address
    }

    /// Where a member's API listens.
    #[must_use]
    pub fn api(&self, id: u32) -> SocketAddr {
        self.member(id).api
    }

    /// The cluster's folder, which is `{dir}` in settings. Tests may keep files in it.
    #[must_use]
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// The folder with a member's `hustings.toml`, `hustings.key`, `state` and `log`.
    #[must_use]
    pub fn member_dir(&self, id: u32) -> PathBuf {
        self.dir().join(id.to_string())
    }

    /// What the jobs have done.
    #[must_use]
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    #[track_caller]
    fn member(&self, id: u32) -> &Member {
        self.members.get(&id).must(format_args!("find member {id}"))
    }

    #[track_caller]
    fn member_mut(&mut self, id: u32) -> &mut Member {
        self.members.get_mut(&id).must(format_args!("find member {id}"))
    }
}
