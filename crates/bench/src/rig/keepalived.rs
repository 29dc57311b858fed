//! keepalived: one VRRP instance with no take-back.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use testkit::{Lan, Must, Pid, Process, Recording, now};

use super::notified::Notified;
use super::{Contestant, Ground, HOSTS, Rig};

pub fn at_defaults() -> Contestant {
    contestant("keepalived", 2, Duration::from_secs(1), [90, 95, 100])
}

/// High priorities shorten the wait, and ones far apart keep two backups from taking over at once.
pub fn fast() -> Contestant {
    contestant("keepalived, advert 10 ms", 3, Duration::from_millis(10), [150, 200, 250])
}

fn contestant(name: &str, version: u8, advert: Duration, priorities: [u8; 3]) -> Contestant {
    Contestant::new(name, advert, move || Keepalived {
        hosts: BTreeMap::new(),
        version,
        advert,
        priorities,
        started: Duration::ZERO,
        ground: Ground::new(),
    })
}

struct Keepalived {
    hosts: BTreeMap<u32, (Process, Notified)>,
    version: u8,
    advert: Duration,
    priorities: [u8; 3],
    started: Duration,
    ground: Ground,
}

impl Keepalived {
    fn launch(&mut self, id: u32) {
        let file = |name| self.ground.file(id, name);
        let (version, advert, fifo) = (self.version, self.advert.as_secs_f64(), file("fifo"));
        let settings = format!(
            "global_defs {{\n vrrp_version {version}\n vrrp_notify_fifo {}\n}}
             vrrp_instance race {{\n state BACKUP\n nopreempt\n interface eth0\n virtual_router_id 1
             priority {}\n advert_int {advert}\n virtual_ipaddress {{\n {}/24\n }}\n}}\n",
            fifo.display(),
            self.priorities[id as usize - 1],
            self.lan().ipv4(200),
        );
        fs::write(file("conf"), settings).must("write keepalived's settings");
        // A master that hears a rival says MASTER_RX_LOWER_PRI, and still leads.
        let leads = |line: &str| line.starts_with("INSTANCE").then(|| line.contains(" MASTER"));
        let job = Notified::start(id, &fifo, self.recording(), leads);
        let mut command = self.lan().host(id).command("keepalived");
        command.args(["--dont-fork", "--log-console", "--no-syslog", "--vrrp"]);
        for (flag, name) in [("-f", "conf"), ("-p", "pid"), ("-r", "vrrp.pid")] {
            command.arg(flag).arg(file(name));
        }
        let process = Process::spawn(&command, &file("log"));
        self.hosts.insert(id, (process, job));
        self.started = now();
    }
}

impl Rig for Keepalived {
    fn ground(&self) -> (&Lan, &Recording) {
        (&self.ground.lan, &self.ground.recording)
    }

    fn start(&mut self) {
        for id in HOSTS.into_iter().rev() {
            self.launch(id);
        }
    }

    fn is_ready(&self, _: u32) -> bool {
        let has_heard_an_advert = now() > self.started + self.advert + Duration::from_millis(100);
        has_heard_an_advert && self.hosts.values().all(|(_, job)| job.is_informed())
    }

    /// The VRRP child comes first, since it would hand over if it saw its parent die.
    fn elector(&self, id: u32) -> Vec<Pid> {
        self.hosts[&id].0.pid().tree().into_iter().rev().collect()
    }

    fn revive(&mut self, id: u32) {
        self.hosts.remove(&id);
        for name in ["pid", "vrrp.pid"] {
            let _ = fs::remove_file(self.ground.file(id, name));
        }
        // Cut off, it would make itself master before it is heard.
        self.lan().rejoin(id);
        self.launch(id);
    }
}
