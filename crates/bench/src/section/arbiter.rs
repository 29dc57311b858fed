//! Failover with an arbiter, among few contenders and many.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;
use testkit::{Arbiter, ArbiterKind, Job, Lan, Must, Pid, Process, Recording, request, wait_until};

use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::{Report, figure};
use crate::rig::{Contestant, Rig, etcd};
use crate::trial::{Fault, Series, one_at_a_time};

const SERVER: u32 = 100;
const FLEET: u32 = 1;
/// It sets the idle load, which here shares one machine, and has no part in a crash failover.
const LEASE: Duration = Duration::from_secs(5);

pub fn run(options: &Options) -> Report {
    let mut samples = Vec::new();
    for (kind, contenders) in
        [(ArbiterKind::Etcd, 3), (ArbiterKind::Etcd, 1000), (ArbiterKind::Kubernetes, 3)]
    {
        let name = format!("{kind}, {contenders} contenders");
        if options.wants(&name) {
            let binary = options.binary.canonicalize().must("find the binary");
            let contestant = Contestant::new(&name, Duration::from_millis(100), move || {
                Fleet::new(&binary, kind, contenders)
            })
            .ours();
            let series = Series {
                contestant: &contestant,
                fault: Fault::Kill,
                trials: options.trials(20),
                copies: 1,
            };
            samples.push((name, one_at_a_time(&[series]).remove(0)));
        }
    }

    let mut report = Report::default();
    report.our_samples("kill -9 with", &samples);
    let (peer, trials) = (etcd::fast(), options.trials(5));
    if options.wants("etcdctl lock") {
        let series = Series { contestant: &peer, fault: Fault::Kill, trials, copies: 1 };
        let sample = one_at_a_time(&[series]).remove(0);
        report.paragraph(format!(
            "`etcdctl lock` at its fastest, with a TTL of 1 s, takes {} ms: the median of {trials} trials.",
            figure(sample.median())
        ));
    }
    let median = |name: &str| {
        samples.iter().find(|(known, _)| known == name).map(|(_, sample)| sample.median())
    };
    let (few, many) = (median("etcd, 3 contenders"), median("etcd, 1000 contenders"));
    report.target("Crash failover on etcd", few, AtMost(50.0), " ms");
    report.target(
        "1,000 contenders over 3",
        many.zip(few).map(|(many, few)| many / few),
        AtMost(2.0),
        "x",
    );
    report
}

/// Contenders that share one test host, since there are more than a network has addresses.
struct Fleet {
    members: BTreeMap<u32, Process>,
    size: u32,
    binary: std::path::PathBuf,
    _arbiter: Arbiter,
    lan: Lan,
    recording: Recording,
    folder: TempDir,
}

impl Fleet {
    fn new(binary: &std::path::Path, kind: ArbiterKind, size: u32) -> Self {
        let (lan, folder) = (Lan::new(0), TempDir::with_prefix("bench-").must("make a folder"));
        let arbiter = Arbiter::start_with(kind, &lan, SERVER, folder.path(), &[]);
        fs::write(
            folder.path().join("hustings.toml"),
            format!("lease = '{}s'\npreempt = 'never'\n{}", LEASE.as_secs(), arbiter.settings()),
        )
        .must("write the settings");
        let mut keygen = std::process::Command::new(binary);
        testkit::run(keygen.args(["keygen", "hustings.key"]).current_dir(folder.path()), "")
            .assert_success();
        Self {
            members: BTreeMap::new(),
            size,
            binary: binary.to_owned(),
            _arbiter: arbiter,
            lan,
            recording: Recording::default(),
            folder,
        }
    }

    fn api(id: u32) -> SocketAddr {
        ([127, 0, 0, 1], u16::try_from(10_000 + id).must("pick a port")).into()
    }

    /// Starts a contender, and waits until it knows who leads.
    fn launch(&mut self, id: u32) {
        let host = self.lan.host(FLEET);
        let mut command = host.command(&self.binary);
        command.args(["run", "--id", &id.to_string(), "--api", &Self::api(id).to_string(), "--"]);
        command.args(Job::default().argv(&self.recording)).current_dir(self.folder.path());
        self.members
            .insert(id, Process::spawn(&command, &self.folder.path().join(format!("{id}.log"))));
        let ask = || request(Self::api(id), "GET /status", "", Duration::from_secs(5));
        wait_until("the contender knows who leads", || {
            host.enter(ask).is_ok_and(|answer| !answer.json()["leader"].is_null())
        });
    }
}

impl Rig for Fleet {
    fn ground(&self) -> (&Lan, &Recording) {
        (&self.lan, &self.recording)
    }

    fn start(&mut self) {
        for id in (1..=self.size).rev() {
            self.launch(id);
        }
    }

    /// The leader names its heir within a lease.
    fn is_ready(&self, _: u32) -> bool {
        sleep(LEASE + LEASE / 4);
        true
    }

    fn elector(&self, id: u32) -> Vec<Pid> {
        vec![self.members[&id].pid().clone()]
    }

    fn revive(&mut self, id: u32) {
        self.members.remove(&id);
        self.launch(id);
    }
}
