//! Each network fault does to real packets what it says.

use std::io::{Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use testkit::{Lan, PATIENCE, Shape, has_hosts, require};

const QUIET: Duration = Duration::from_millis(300);

struct Trio {
    lan: Lan,
    sockets: Vec<UdpSocket>,
}

impl Trio {
    fn new(address: fn(&Lan, u32) -> IpAddr) -> Self {
        let lan = Lan::new(0);
        let bind = |id| lan.host(id).enter(|| UdpSocket::bind((address(&lan, id), 9)).unwrap());
        let trio = Self { sockets: (1..=3).map(bind).collect(), lan };
        for (from, to) in [(1, 2), (2, 1), (1, 3), (3, 1), (2, 3), (3, 2)] {
            trio.assert_passes(from, to);
        }
        trio
    }

    fn ipv4() -> Self {
        Self::new(|lan, id| lan.ipv4(id).into())
    }

    fn send(&self, from: usize, to: usize) {
        self.sockets[from - 1].send_to(b"odd", self.sockets[to - 1].local_addr().unwrap()).unwrap();
    }

    fn receives(&self, id: usize, limit: Duration) -> bool {
        self.sockets[id - 1].set_read_timeout(Some(limit)).unwrap();
        self.sockets[id - 1].recv(&mut [0; 8]).is_ok()
    }

    #[track_caller]
    fn assert_passes(&self, from: usize, to: usize) {
        self.send(from, to);
        assert!(self.receives(to, PATIENCE));
    }

    #[track_caller]
    fn assert_drops(&self, from: usize, to: usize) {
        self.send(from, to);
        assert!(!self.receives(to, QUIET));
    }
}

#[test]
fn a_one_way_cut_spares_every_other_path() {
    require!(has_hosts());
    let trio = Trio::ipv4();
    trio.lan.cut_one_way(1, 2);
    trio.assert_drops(1, 2);
    trio.assert_passes(2, 1);
    trio.assert_passes(1, 3);
    trio.lan.heal();
    trio.assert_passes(1, 2);
}

#[test]
fn an_isolated_host_neither_sends_nor_receives() {
    require!(has_hosts());
    let trio = Trio::ipv4();
    trio.lan.isolate(1);
    trio.assert_drops(1, 2);
    trio.assert_drops(3, 1);
    trio.assert_passes(2, 3);
    trio.lan.heal();
    trio.assert_passes(1, 2);
}

#[test]
fn a_lossy_path_loses_some() {
    require!(has_hosts());
    let trio = Trio::ipv4();
    trio.lan.shape_where(Shape::lossy(50), |_, _| true);
    for _ in 0..100 {
        trio.send(1, 2);
    }
    let arrived = (0..100).take_while(|_| trio.receives(2, QUIET)).count();
    assert!((15..85).contains(&arrived), "{arrived} of 100 arrived");
}

#[test]
fn a_slow_path_delays_and_repeats_over_ipv6() {
    require!(has_hosts());
    let trio = Trio::new(|lan, id| lan.ipv6(id).into());
    trio.lan.shape_where(Shape { repeats: 100, ..Shape::delayed(QUIET) }, |from, _| from == 1);
    let sent = Instant::now();
    trio.assert_passes(1, 2);
    assert!(sent.elapsed() >= QUIET);
    assert!(trio.receives(2, PATIENCE));
    assert!(!trio.receives(2, QUIET));
}

#[test]
fn a_narrow_path_spaces_packets_and_loses_what_overflows_its_queue() {
    require!(has_hosts());
    let (trio, spacing) = (Trio::ipv4(), Duration::from_millis(50));
    trio.lan.shape_where(Shape::narrow(spacing), |from, _| from == 1);
    let sent = Instant::now();
    for _ in 0..100 {
        trio.send(1, 2);
    }
    assert!((0..16).all(|_| trio.receives(2, PATIENCE)));
    assert!(sent.elapsed() >= 16 * spacing);
    assert!((0..84).take_while(|_| trio.receives(2, QUIET)).count() < 42);
}

#[test]
fn held_packets_arrive_on_healing() {
    require!(has_hosts());
    let trio = Trio::ipv4();
    trio.lan.shape_where(Shape::held(), |_, to| to == 2);
    trio.assert_drops(1, 2);
    trio.lan.heal();
    assert!(trio.receives(2, PATIENCE));
}

#[test]
fn tcp_works_over_a_slow_path() {
    require!(has_hosts());
    let lan = Trio::ipv4().lan;
    let delay = Duration::from_millis(20);
    lan.shape_where(Shape::delayed(delay), |_, _| true);
    let address = (lan.ipv4(1), 80).into();
    let listener = lan.host(1).enter(|| TcpListener::bind(address).unwrap());
    let start = Instant::now();
    let mut client = lan.host(2).enter(|| TcpStream::connect_timeout(&address, PATIENCE).unwrap());
    assert!(start.elapsed() >= 2 * delay);
    client.write_all(&[7; 9001]).unwrap();
    let mut received = [0; 9001];
    listener.accept().unwrap().0.read_exact(&mut received).unwrap();
    assert_eq!(received, [7; 9001]);
}
