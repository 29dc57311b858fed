//! No message from behind the seal makes a node panic, spin or talk without end.
//!
//! The input is messages, which are slipped into a running cluster of three. The first byte picks
//! the cluster, and a byte that begins no message picks the next link and lets time pass.

#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use hustings_core::{
    Algorithm, Boot, Instant, Listing, MemberId, Node, Order, Output, Report, Request, Settings,
};

const IDS: [MemberId; 3] = [MemberId(1), MemberId(2), MemberId(3)];
/// More turns than any exchange at one instant takes.
const TURNS: usize = 1000;

#[derive(Clone)]
struct Cluster {
    nodes: [Node; 3],
    now: Instant,
}

/// For each algorithm: a blank cluster, one with a leader, and one whose member 2 stands unheard.
static CLUSTERS: LazyLock<Vec<Cluster>> = LazyLock::new(|| {
    let stages = |algorithm| {
        let blank = Cluster::new(algorithm);
        let mut led = blank.clone();
        (0..30).for_each(|_| led.wait(Duration::from_millis(100)));
        assert!(led.nodes[0].status(led.now).leader.is_some());
        let mut standing = led.clone();
        standing.nodes[1].handle_request(led.now, Request::Stand).unwrap();
        while standing.nodes[1].poll_output().is_some() {}
        [blank, led, standing]
    };
    Algorithm::ALL.into_iter().flat_map(stages).collect()
});

impl Cluster {
    fn new(algorithm: Algorithm) -> Self {
        let now = Instant(0);
        let start = |id: MemberId| {
            let members = IDS.map(|id| Listing { fenced: true, ..Listing::new(id) }).into();
            let settings = Settings { algorithm, ..Settings::new(id, members) };
            let mut node = Node::new(now, settings, None, Boot(id.0.into())).unwrap();
            node.handle_report(now, Report::Ready { overrun: Duration::ZERO });
            node
        };
        Self { nodes: IDS.map(start), now }
    }

    fn wait(&mut self, time: Duration) {
        self.now = self.now + time;
        self.nodes.iter_mut().for_each(|node| node.handle_timeout(self.now));
        self.settle();
    }

    /// Carries out every output at once.
    fn settle(&mut self) {
        let quiet = (0..TURNS).any(|_| (0..3).filter(|&index| self.step(index)).count() == 0);
        assert!(quiet, "the members talk without end");
        assert!(self.nodes.iter().all(|node| node.poll_timeout() > Some(self.now)), "one spins");
    }

    fn step(&mut self, index: usize) -> bool {
        let (node, now) = (&mut self.nodes[index], self.now);
        match node.poll_output() {
            None => return false,
            Some(Output::Send { to, message }) => {
                if let Some(to) = IDS.iter().position(|&id| id == to) {
                    self.nodes[to].handle_message(now, IDS[index], message);
                }
            }
            Some(Output::Store(_)) => node.handle_stored(now, true),
            Some(Output::Order(Order::Start { term, .. })) => {
                node.handle_report(now, Report::Up { term });
            }
            Some(Output::Order(Order::Stop { term, .. })) => {
                node.handle_report(now, Report::Gone { term, clean: true });
            }
            Some(Output::Event { event, .. }) => assert_ne!(event.to_string(), ""),
            Some(_) => {}
        }
        true
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&first, mut bytes)) = bytes.split_first() else { return };
    let mut cluster = CLUSTERS[usize::from(first) % CLUSTERS.len()].clone();
    let (mut from, mut to) = (0, 1);
    while let Some((&byte, tail)) = bytes.split_first() {
        if let Ok((message, rest)) = postcard::take_from_bytes(bytes) {
            cluster.nodes[to].handle_message(cluster.now, IDS[from], message);
            cluster.settle();
            bytes = rest;
        } else {
            (from, to) = (usize::from(byte % 3), usize::from(byte / 3 % 3));
            cluster.wait(Duration::from_millis(byte.saturating_sub(200).into()) * 10);
            bytes = tail;
        }
    }
    for (node, id) in cluster.nodes.iter().zip(IDS) {
        assert_eq!(node.status(cluster.now).id, id);
    }
});
