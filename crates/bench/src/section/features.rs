//! Failover with the rings, a floating IP and fencing.

use std::fs;
use std::net::{SocketAddr, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::thread::{JoinHandle, sleep};
use std::time::Duration;

use testkit::{Cluster, Must, Run, now};

use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::Report;
use crate::rig::HOSTS;
use crate::rig::hustings::{self, Probe};
use crate::sample::Sample;
use crate::trial::{Fault, Series, one_at_a_time};

const ALGORITHMS: [&str; 3] = ["bully", "ring", "chang-roberts"];
const FLOATING_IP: &str = "kill -9, until a client is answered at the floating IP";
const FENCED: &str = "Loss of power, from the lease's end, with an agent that takes no time";
const CLIENT: u32 = 100;
const FLOATING: u32 = 200;
const ECHO_PORT: u16 = 7;

pub fn run(options: &Options) -> Report {
    let binary = &options.binary;
    let with = |algorithm: &'static str| {
        hustings::custom(&format!("kill -9, {algorithm}"), binary, 3, move |cluster| {
            cluster.set(&format!("algorithm = '{algorithm}'"));
        })
    };
    let mut contestants = Vec::from(ALGORITHMS.map(with));
    contestants.push(hustings::custom(FLOATING_IP, binary, 3, Client::new));
    contestants.retain(|contestant| options.wants(&contestant.name));
    let series = |contestant| Series {
        contestant,
        fault: Fault::Kill,
        trials: options.trials(30),
        copies: 3,
    };
    let samples = one_at_a_time(&contestants.iter().map(series).collect::<Vec<_>>());
    let mut samples: Vec<_> =
        contestants.iter().map(|contestant| contestant.name.clone()).zip(samples).collect();
    if options.wants(FENCED) {
        samples.push((FENCED.to_owned(), fenced(options)));
    }

    let mut report = Report::default();
    report.our_samples("Failover", &samples);
    let median = |name: &str| {
        samples.iter().find(|(known, _)| known == name).map(|(_, sample)| sample.median())
    };
    for ring in &ALGORITHMS[1..] {
        let ratio = median(&format!("kill -9, {ring}"))
            .zip(median("kill -9, bully"))
            .map(|(ring, bully)| ring / bully);
        report.target(&format!("{ring} over bully"), ratio, AtMost(2.0), "x");
    }
    report.target("A client sees the floating IP move", median(FLOATING_IP), AtMost(10.0), " ms");
    report.target("Our part of a fenced failover", median(FENCED), AtMost(20.0), " ms");
    report
}

/// A client on a host of its own. It asks who is at the floating IP, over and over.
struct Client {
    servers: Vec<UdpSocket>,
    asking: Option<JoinHandle<Duration>>,
}

impl Client {
    fn new(cluster: &mut Cluster) -> Self {
        let address = cluster.lan().ipv4(FLOATING);
        cluster.set(&format!("[[floating_ip]]\naddress = '{address}/24'\ninterface = 'eth0'"));
        drop(cluster.lan().host(CLIENT));
        cluster.lan().pin_neighbours();
        let listen =
            |id| cluster.host(id).enter(|| UdpSocket::bind(("0.0.0.0", ECHO_PORT))).must("listen");
        Self { servers: HOSTS.map(listen).into(), asking: None }
    }
}

impl Probe for Client {
    /// One thread plays the client and every host's server, so as to take little of the machine.
    fn prepare(&mut self, cluster: &Cluster, leader: u32) {
        let client = cluster.lan().host(CLIENT).enter(|| UdpSocket::bind("0.0.0.0:0")).must("bind");
        let floating = SocketAddr::from((cluster.lan().ipv4(FLOATING), ECHO_PORT));
        let others = HOSTS.iter().zip(&self.servers).filter(|(id, _)| **id != leader);
        let others: Vec<_> =
            others.map(|(_, server)| server.try_clone().must("share a socket")).collect();
        for socket in self.servers.iter().chain([&client]) {
            socket.set_nonblocking(true).must("set a socket not to block");
            while socket.recv(&mut [0]).is_ok() {}
        }
        self.asking = Some(std::thread::spawn(move || {
            let give_up = now() + testkit::PATIENCE;
            while client.recv(&mut [0]).is_err() && now() < give_up {
                sleep(Duration::from_micros(200));
                let _ = client.send_to(&[0], floating);
                for server in &others {
                    let _ =
                        server.recv_from(&mut [0]).and_then(|(_, from)| server.send_to(&[0], from));
                }
            }
            now()
        }));
    }

    fn failover_time(&mut self, start: Duration, _: &Run) -> Duration {
        let answered = self.asking.take().and_then(|thread| thread.join().ok());
        answered.must("hear from the client").saturating_sub(start)
    }
}

/// The time from the end of a dead leader's lease to its successor's job, with a shot in between.
fn fenced(options: &Options) -> Sample {
    let mut cluster = hustings::cluster(&options.binary, 3);
    let agent = cluster.dir().join("fence_instant");
    let script = r#"#!/bin/sh
        while read -r line; do
            case $line in
                action=metadata) echo '<resource-agent><parameters><parameter name="plug"/></parameters></resource-agent>' ;;
                action=off) echo >>"$0.shots" ;;
            esac
        done"#;
    fs::write(&agent, script).must("write the agent");
    fs::set_permissions(&agent, fs::Permissions::from_mode(0o755))
        .must("make the agent executable");
    let fence = |id| format!("[[fence]]\nmember = {id}\nagent = '{}'\n", agent.display());
    cluster.set(&HOSTS.map(fence).concat()).start_all();

    let trials = options.trials(7);
    let trial = |_| {
        let leader = cluster.wait_for_leader();
        cluster.wait_until_settled(leader);
        cluster.power_off(leader);
        let (asked, status) = (now(), cluster.status(leader % 3 + 1));
        let left = status["lease_left_ms"].as_u64().must("learn what is left of the lease");
        let next = cluster.recording().wait_for_run_after(asked);
        cluster.start(leader);
        next.first.saturating_sub(asked + Duration::from_millis(left))
    };
    let sample = (0..trials).map(trial).collect();
    let shots = fs::read(agent.with_extension("shots")).unwrap_or_default().len();
    assert!(shots >= trials, "{shots} shots in {trials} fenced failovers");
    sample
}
