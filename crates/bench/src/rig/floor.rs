//! The least that any safe failover can take: see the death, kill and reap the job, send one
//! datagram, make one round trip, and spawn the successor. It seals, logs and checks nothing.

use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::time::Duration;

use testkit::{Job, Lan, Must, Pid, Process, Recording};

use super::{Contestant, Ground, HOSTS, Rig};

/// The first argument that makes this program one of the floor's members.
pub const ROLE: &str = "floor-member";
const PORT: u16 = 7400;
const RELEASE: u8 = 0;
const ACQUIRE: u8 = 1;
const GRANT: u8 = 2;

pub fn contestant() -> Contestant {
    Contestant::new("floor", Duration::from_millis(100), || Floor {
        members: Vec::new(),
        ground: Ground::new(),
    })
}

/// Runs a member. After the role come `first` or `later`, the next host's address, and the job.
pub fn serve() -> ! {
    let arguments: Vec<String> = std::env::args().skip(2).collect();
    let next: SocketAddr = arguments[1].parse().must("read the next host's address");
    let socket = UdpSocket::bind(("0.0.0.0", PORT)).must("bind");
    let send = |kind: u8, to: SocketAddr| socket.send_to(&[kind], to).must("send");
    let mut job = Command::new(&arguments[2]);
    job.args(&arguments[3..]);
    let mut leads = arguments[0] == "first";
    loop {
        // This stands for the elector, whose death is the fault.
        let mut elector = Command::new("cat").stdin(Stdio::piped()).spawn().must("start cat");
        let _keeps_it_waiting = elector.stdin.take();
        while !leads {
            let mut kind = [0];
            let (_, from) = socket.recv_from(&mut kind).must("receive");
            match kind[0] {
                RELEASE => drop(send(ACQUIRE, next)),
                ACQUIRE => drop(send(GRANT, from)),
                _ => leads = true,
            }
        }
        let mut running = job.spawn().must("start the job");
        elector.wait().must("wait for the elector");
        running.kill().and_then(|()| running.wait()).must("end the job");
        send(RELEASE, next);
        leads = false;
        std::thread::sleep(Duration::from_millis(20));
    }
}

struct Floor {
    members: Vec<Process>,
    ground: Ground,
}

impl Rig for Floor {
    fn ground(&self) -> (&Lan, &Recording) {
        (&self.ground.lan, &self.ground.recording)
    }

    fn start(&mut self) {
        for id in HOSTS {
            let next = SocketAddr::from((self.lan().ipv4(id % 3 + 1), PORT));
            let mut command =
                self.lan().host(id).command(std::env::current_exe().must("find myself"));
            command.args([ROLE, if id == 1 { "first" } else { "later" }, &next.to_string()]);
            command.args(Job::default().argv(self.recording())).env("HUSTINGS_ID", id.to_string());
            self.members.push(Process::spawn(&command, &self.ground.file(id, "log")));
        }
    }

    fn is_ready(&self, _: u32) -> bool {
        HOSTS.iter().all(|id| !self.elector(*id).is_empty())
    }

    fn elector(&self, id: u32) -> Vec<Pid> {
        let children = self.members[id as usize - 1].pid().children();
        children.into_iter().filter(|pid| pid.name() == "cat").collect()
    }

    fn revive(&mut self, _: u32) {}
}
