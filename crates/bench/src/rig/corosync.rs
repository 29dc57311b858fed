//! Corosync with votequorum. The job runs on the highest id of a quorate membership.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::time::Duration;

use testkit::{Lan, Must, Pid, Process, Recording, now};

use super::notified::Notified;
use super::{Contestant, Ground, HOSTS, Rig};

/// Each host needs its own lock file and shared memory. The monitor prints each new membership,
/// and ends when it loses Corosync.
const SCRIPT: &str = r#"
    mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && mount -t tmpfs none /var/lib/corosync
    corosync -f -c "$1" &
    until corosync-cmapctl -g runtime.votequorum.this_node_id >/dev/null 2>&1; do sleep 0.02; done
    { stdbuf -oL corosync-quorumtool -m -i; echo "Quorate: No"; } >"$2"
    wait"#;

pub fn at_defaults() -> Contestant {
    // The token makes a round in about a fifth of its timeout of 3.65 s.
    contestant("Corosync", Duration::from_millis(700), "")
}

pub fn fast() -> Contestant {
    let totem = "token: 150\ntoken_coefficient: 0
        interface {\nlinknumber: 0\nknet_ping_interval: 200\nknet_ping_timeout: 1000\n}";
    contestant("Corosync, token 150 ms", Duration::from_millis(30), totem)
}

fn contestant(name: &str, period: Duration, totem: &'static str) -> Contestant {
    Contestant::new(name, period, move || Corosync {
        hosts: BTreeMap::new(),
        totem,
        ground: Ground::new(),
    })
}

struct Corosync {
    hosts: BTreeMap<u32, (Process, Notified)>,
    totem: &'static str,
    ground: Ground,
}

impl Corosync {
    fn launch(&mut self, id: u32) {
        let file = |name| self.ground.file(id, name);
        let mut settings = format!(
            "totem {{\nversion: 2\ncluster_name: race\n{}\n}}\nquorum {{\nprovider: corosync_votequorum\n}}
             logging {{\nto_stderr: yes\nto_syslog: no\n}}\nnodelist {{\n",
            self.totem
        );
        for node in HOSTS {
            let _ = writeln!(
                settings,
                "node {{\nnodeid: {node}\nring0_addr: {}\n}}",
                self.lan().ipv4(node)
            );
        }
        fs::write(file("conf"), settings + "}\n").must("write Corosync's settings");
        let job = Notified::start(id, &file("fifo"), self.recording(), membership_reader(id));
        let mut command = self.lan().host(id).command("unshare");
        command.args(["--mount", "sh", "-c", SCRIPT, "sh"]).arg(file("conf")).arg(file("fifo"));
        let process = Process::spawn(&command, &file("log"));
        self.hosts.insert(id, (process, job));
    }
}

/// Reads the monitor's reports, each of which has `Nodes:`, `Quorate:` and then a row a member.
fn membership_reader(id: u32) -> impl FnMut(&str) -> Option<bool> {
    let (mut rows_left, mut highest, mut quorate) = (0_u32, 0, false);
    move |line| {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Nodes:", count] => (rows_left, highest) = (count.parse().ok()?, 0),
            ["Quorate:", answer] => {
                quorate = answer == "Yes";
                return (!quorate).then_some(false);
            }
            [member, _votes, _address, ..] => {
                highest = member.parse::<u32>().ok()?.max(highest);
                rows_left = rows_left.checked_sub(1)?;
                return (rows_left == 0).then_some(quorate && highest == id);
            }
            _ => {}
        }
        None
    }
}

impl Rig for Corosync {
    fn ground(&self) -> (&Lan, &Recording) {
        (&self.ground.lan, &self.ground.recording)
    }

    fn start(&mut self) {
        for id in HOSTS.into_iter().rev() {
            self.launch(id);
        }
    }

    fn is_ready(&self, leader: u32) -> bool {
        let settled = self
            .recording()
            .latest()
            .is_some_and(|job| now() > job.first + Duration::from_millis(500));
        leader == 3 && settled && self.hosts.values().all(|(_, job)| job.is_informed())
    }

    fn elector(&self, id: u32) -> Vec<Pid> {
        self.hosts[&id]
            .0
            .pid()
            .children()
            .into_iter()
            .filter(|pid| pid.name() == "corosync")
            .collect()
    }

    /// The job goes first, as it would under a resource manager.
    fn stoppable(&self, id: u32) -> Vec<Pid> {
        self.hosts[&id].1.job().into_iter().chain(self.elector(id)).collect()
    }

    fn revive(&mut self, id: u32) {
        self.hosts.remove(&id);
        self.launch(id);
    }
}
