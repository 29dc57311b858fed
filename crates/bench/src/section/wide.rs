//! Failover and idle traffic at other sizes, and on slow and lossy networks.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use testkit::{Cluster, Host, Job, Link, Must, PATIENCE, Shape, now};

use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::{Report, figure};
use crate::rig::Contestant;
use crate::rig::hustings::{self, DEFAULT_LEASE, Probe, limit_voters};
use crate::sample::{Sample, millis, real};
use crate::trial::{Fault, Series, one_at_a_time, side_by_side};

/// Members, and how many of them vote.
const SIZES: [(u32, u32); 6] = [(3, 1), (3, 3), (5, 5), (9, 9), (10, 5), (100, 5)];
const BASELINE: &str = "3 members, 3 voting";
const DELAYS_MS: [u64; 3] = [1, 20, 100];
const LOSSES: [u8; 3] = [1, 5, 20];

pub fn run(options: &Options) -> Report {
    let binary = &options.binary;
    let trio = |name: &str, configure: fn(&mut Cluster) -> &mut Cluster| {
        hustings::custom(name, binary, 3, move |cluster| {
            configure(cluster);
        })
    };
    let shaped = |name: String, shape: Shape| {
        hustings::custom(&name, binary, 3, move |cluster| {
            cluster.lan().shape_where(shape, |_, _| true);
        })
    };
    let mut light = Vec::from(SIZES.map(|(members, voters)| {
        hustings::custom(&size_name(members, voters), binary, members, move |cluster| {
            size(cluster, voters);
        })
    }));
    let largest = light.split_off(SIZES.len() - 1);
    light.push(trio("IPv6", |cluster| cluster.link(Link::Ipv6)));
    light.push(trio("HTTP link", |cluster| cluster.link(Link::Http)));
    light.push(trio("100 floating IPs", hundred_addresses));
    light.push(shaped(
        delay_name(DELAYS_MS[0]),
        Shape::delayed(Duration::from_millis(DELAYS_MS[0])),
    ));
    let slow = DELAYS_MS[1..]
        .iter()
        .map(|ms| shaped(delay_name(*ms), Shape::delayed(Duration::from_millis(*ms))));
    let slow: Vec<_> =
        slow.chain(LOSSES.map(|loss| shaped(loss_name(loss), Shape::lossy(loss)))).collect();
    let heavy = [
        hustings::custom("A job with 1,000 descendants", binary, 3, Descendants::new),
        hustings::custom("1,000 event subscribers on each member", binary, 3, |_| {
            Subscribers::default()
        }),
    ];

    let mut samples = Vec::new();
    let mut measure =
        |how: fn(&[Series]) -> Vec<Sample>, contestants: &[Contestant], percent, copies| {
            let wanted = contestants.iter().filter(|contestant| options.wants(&contestant.name));
            let trials = options.trials(percent);
            let series: Vec<_> = wanted
                .map(|contestant| Series { contestant, fault: Fault::Kill, trials, copies })
                .collect();
            samples.extend(
                series.iter().map(|series| series.contestant.name.clone()).zip(how(&series)),
            );
        };
    measure(one_at_a_time, &light, 12, 1);
    measure(side_by_side, &slow, 20, 3);
    measure(one_at_a_time, &largest, 5, 1);
    measure(one_at_a_time, &heavy, 5, 1);

    let mut report = Report::default();
    report.our_samples("kill -9 with", &samples);
    let find =
        |name: &str| samples.iter().find(|(known, _)| known == name).map(|(_, sample)| sample);
    for ms in DELAYS_MS {
        let extra = find(&delay_name(ms))
            .zip(find(BASELINE))
            .map(|(slow, base)| slow.median() - base.median());
        let trips = extra.map(|extra| extra / real(2 * ms));
        report.target(
            &format!("{}, added time", delay_name(ms)),
            trips,
            AtMost(2.0),
            " round trips",
        );
    }
    for loss in LOSSES {
        let leases =
            find(&loss_name(loss)).map(|sample| sample.percentile(99) / millis(DEFAULT_LEASE));
        report.target(
            &format!("{}, p99: a lost will is sent again", loss_name(loss)),
            leases,
            AtMost(0.5),
            " leases",
        );
    }
    if options.wants("traffic") {
        traffic(&mut report, options);
    }
    report
}

fn size_name(members: u32, voters: u32) -> String {
    format!("{members} members, {voters} voting")
}

fn delay_name(ms: u64) -> String {
    format!("{ms} ms of delay each way")
}

fn loss_name(percent: u8) -> String {
    format!("{percent}% loss")
}

/// A lone voter is a witness, since the cluster could not survive its loss.
fn size(cluster: &mut Cluster, voters: u32) {
    limit_voters(cluster, voters);
    if voters == 1 {
        cluster.set_member(1, "role = 'witness'");
    }
}

fn hundred_addresses(cluster: &mut Cluster) -> &mut Cluster {
    let table = |id| {
        format!("[[floating_ip]]\naddress = '{}/24'\ninterface = 'eth0'\n", cluster.lan().ipv4(id))
    };
    let tables: Vec<String> = (101..=200).map(table).collect();
    cluster.set(&tables.concat())
}

struct Descendants;

impl Descendants {
    fn new(cluster: &mut Cluster) -> Self {
        cluster.job(&Job::default().forks(1000).setsid());
        Self
    }
}

impl Probe for Descendants {
    fn prepare(&mut self, cluster: &Cluster, leader: u32) {
        testkit::wait_until("the job has forked", || {
            cluster.pids(leader, testkit::Part::Job).len() > 1000
        });
    }
}

#[derive(Default)]
struct Subscribers(Vec<TcpStream>);

impl Probe for Subscribers {
    fn prepare(&mut self, cluster: &Cluster, _: u32) {
        self.0.clear();
        for id in cluster.ids() {
            let subscribe = |_| {
                let mut stream = TcpStream::connect(cluster.api(id))?;
                stream.set_read_timeout(Some(PATIENCE))?;
                stream.write_all(b"GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
                let mut status = [0; 12];
                stream.read_exact(&mut status)?;
                Ok::<_, std::io::Error>(status.ends_with(b"200").then_some(stream))
            };
            // A member may need a moment to see that the last trial's subscribers have left.
            let streams = testkit::wait_for("1,000 subscribers are served", || {
                cluster.host(id).enter(|| {
                    (0..1000).map(|n| subscribe(n).ok().flatten()).collect::<Option<Vec<_>>>()
                })
            });
            self.0.extend(streams);
        }
    }
}

fn traffic(report: &mut Report, options: &Options) {
    let rate = |(members, voters)| {
        let mut cluster = hustings::cluster(&options.binary, members);
        size(&mut cluster, voters);
        let leader = cluster.start_all().wait_for_leader();
        cluster.wait_until_settled(leader);
        let sent = || cluster.ids().iter().map(|id| packets_sent(cluster.host(*id))).sum::<u64>();
        let (start, before) = (now(), sent());
        sleep(DEFAULT_LEASE);
        real(sent() - before) / now().saturating_sub(start).as_secs_f64()
    };
    let sizes = [SIZES[1], SIZES[3], SIZES[4], SIZES[5]];
    let rates = sizes.map(rate);
    let per_pair: Vec<f64> = sizes
        .iter()
        .zip(rates)
        .map(|((members, voters), rate)| {
            rate / real(members * (voters + u32::from(members > voters)))
        })
        .collect();
    let row = |index: usize| {
        vec![
            size_name(sizes[index].0, sizes[index].1),
            figure(rates[index]),
            figure(per_pair[index]),
        ]
    };
    report.table(
        &["Idle cluster", "Packets a second", "Over members times voters (a leader counts as one)"],
        &[0, 1, 2, 3].map(row),
    );
    // Each heartbeat has a presence each way for every member and voter, and a renewal.
    report.target(
        "Packets a second over members times voters, the most",
        per_pair.into_iter().reduce(f64::max),
        AtMost(22.0),
        "",
    );
}

fn packets_sent(host: &Host) -> u64 {
    let table = host
        .enter(|| std::fs::read_to_string("/proc/thread-self/net/dev"))
        .must("read the counters");
    let counters = table.lines().find_map(|line| line.trim().strip_prefix("eth0:"));
    counters
        .and_then(|counters| counters.split_whitespace().nth(9)?.parse().ok())
        .must("find eth0's counters")
}
