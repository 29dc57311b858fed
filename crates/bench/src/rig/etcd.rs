//! etcd on every host, and `etcdctl lock` around the job.
//!
//! A kill or a freeze hits `etcdctl` alone, so it never costs etcd an election of its own.

use std::time::Duration;

use testkit::{Etcd, Job, Lan, Pid, Process, Recording, Signal, request};

use super::{Contestant, Ground, HOSTS, Rig};

/// A waiting `etcdctl` may exit when etcd loses its leader, so it is restarted, as by a supervisor.
const SUPERVISOR: &str = r#"while :; do etcdctl "$@"; sleep 0.2; done"#;
/// The keys from `race/` up to `race0`, in base 64.
const COUNT_WAITERS: &str = r#"{"key": "cmFjZS8=", "range_end": "cmFjZTA=", "count_only": true}"#;

pub fn at_defaults() -> Contestant {
    contestant("etcd", 10, &[])
}

pub fn fast() -> Contestant {
    contestant("etcd, TTL 1 s", 1, &["--heartbeat-interval=10", "--election-timeout=100"])
}

fn contestant(name: &str, ttl: u64, flags: &'static [&'static str]) -> Contestant {
    // A lease is renewed at a third of its life, by a loop that looks twice a second.
    let period = (Duration::from_secs(ttl) / 3).max(Duration::from_millis(500));
    Contestant::new(name, period, move || Lock {
        clients: Vec::new(),
        holder: Vec::new(),
        servers: Vec::new(),
        ttl,
        flags,
        ground: Ground::new(),
    })
}

struct Lock {
    clients: Vec<Process>,
    /// The leader's `etcdctl` and job, which a fault may orphan.
    holder: Vec<Pid>,
    servers: Vec<Etcd>,
    ttl: u64,
    flags: &'static [&'static str],
    ground: Ground,
}

impl Rig for Lock {
    fn ground(&self) -> (&Lan, &Recording) {
        (&self.ground.lan, &self.ground.recording)
    }

    fn start(&mut self) {
        for id in HOSTS {
            let server = Etcd::start(self.lan(), id, &HOSTS, self.ground.folder.path(), self.flags);
            self.servers.push(server);
        }
        for (id, server) in HOSTS.into_iter().zip(&self.servers) {
            // A client that finds no server waits a second before it tries again.
            testkit::wait_until("etcd is healthy", || server.is_healthy());
            let mut command = self.ground.lan.host(id).command("sh");
            command.args(["-c", SUPERVISOR, "sh", &format!("--endpoints={}", server.address())]);
            command.args(["lock", &format!("--ttl={}", self.ttl), "race", "--"]);
            command
                .args(Job::default().argv(&self.ground.recording))
                .env("HUSTINGS_ID", id.to_string());
            self.clients.push(Process::spawn(&command, &self.ground.file(id, "log")));
        }
    }

    fn is_ready(&self, leader: u32) -> bool {
        let server = self.servers[leader as usize - 1].address();
        let count = || request(server, "POST /v3/kv/range", COUNT_WAITERS, Duration::from_secs(1));
        self.lan()
            .host(leader)
            .enter(count)
            .is_ok_and(|answer| answer.status == 200 && answer.json()["count"] == "3")
            && HOSTS.iter().all(|id| !self.elector(*id).is_empty())
            && self.servers.iter().all(Etcd::is_healthy)
    }

    fn elector(&self, id: u32) -> Vec<Pid> {
        let children = self.clients[id as usize - 1].pid().children();
        children.into_iter().filter(|pid| pid.name() == "etcdctl").collect()
    }

    /// The job gets SIGTERM too, as from systemd. `etcdctl` alone would hand nothing over.
    fn stoppable(&self, id: u32) -> Vec<Pid> {
        self.elector(id).iter().flat_map(Pid::tree).collect()
    }

    fn footprint(&self, id: u32) -> Vec<Pid> {
        let server = self.servers[id as usize - 1].process().pid();
        self.elector(id).into_iter().chain([server.clone()]).collect()
    }

    fn prepare(&mut self, leader: u32) {
        self.holder = self.stoppable(leader);
    }

    fn revive(&mut self, _: u32) {
        for pid in self.holder.drain(..) {
            pid.signal(Signal::KILL);
        }
    }
}
