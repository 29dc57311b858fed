//! Junk, foreign and replayed packets, and HTTP clients that behave badly.

use std::io::Write;
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType, ipproto};
use testkit::{Cluster, Part, has_hosts, require, wait_until};

use super::{BINARY, LEASE, assert_fails_over, settle, view};

/// The sum of a member's counters of dropped packets.
fn dropped(cluster: &Cluster, id: u32) -> u64 {
    let metrics = cluster.http(id, "GET /metrics").map_or_default(|answer| answer.body);
    let counters = metrics.lines().filter(|line| line.starts_with("hustings_packets_dropped"));
    counters.filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok()).sum()
}

fn resident_kib(cluster: &Cluster, id: u32) -> u64 {
    cluster.pids(id, Part::Node)[0].kib("status", "RssAnon")
}

/// Sends `count` packets in bursts, over about a second for every ten thousand.
fn flood<'a>(
    socket: &UdpSocket,
    packets: impl Iterator<Item = (SocketAddr, &'a [u8])>,
    count: usize,
) {
    for (index, (to, packet)) in packets.take(count).enumerate() {
        socket.send_to(packet, to).unwrap();
        if index % 10 == 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Copies every UDP packet that reaches a member's host.
struct Tap {
    socket: OwnedFd,
    to: SocketAddr,
}

impl Tap {
    fn new(cluster: &Cluster, id: u32) -> Self {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let open = || {
            rustix::net::socket_with(
                AddressFamily::INET,
                SocketType::RAW,
                flags,
                Some(ipproto::UDP),
            )
        };
        let socket = cluster.host(id).enter(open).unwrap();
        rustix::net::sockopt::set_socket_recv_buffer_size_force(&socket, 8 << 20).unwrap();
        Self { socket, to: cluster.address(id) }
    }

    fn packets(self) -> impl Iterator<Item = (SocketAddr, Vec<u8>)> {
        const IP_AND_UDP_HEADERS: usize = 28;
        std::iter::from_fn(move || {
            let mut packet = [0; 2048];
            let (length, _) =
                rustix::net::recv(&self.socket, &mut packet, RecvFlags::empty()).ok()?;
            Some((self.to, packet[IP_AND_UDP_HEADERS..length].to_vec()))
        })
    }
}

#[test]
fn a_flood_of_junk_is_counted_and_dropped_in_flat_memory_and_few_log_lines() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    let (lines, memory) = (cluster.log(3).lines().count(), resident_kib(&cluster, 3));

    let noise: Vec<u8> =
        (0..70_000_u32).map(|n| n.wrapping_mul(2_654_435_761).to_be_bytes()[0]).collect();
    let length = |n: usize| if n.is_multiple_of(1000) { 65_000 } else { n % 1400 };
    let junk = (0..).map(|n| (cluster.address(3), &noise[n % 4000..][..length(n)]));
    flood(&UdpSocket::bind("127.0.0.1:0").unwrap(), junk, 30_000);

    cluster.assert_job_stays(&job, LEASE);
    assert!(dropped(&cluster, 3) > 3000);
    assert!(cluster.log(3).lines().count() < lines + 20);
    assert!(resident_kib(&cluster, 3) < memory + 1024);
}

#[test]
fn another_clusters_traffic_changes_nothing_and_is_logged_at_a_limited_rate() {
    let mut ours = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut ours);
    let lines = ours.log(3).lines().count();

    // Its highest member believes that our members are its own, and sends to them very often.
    let mut theirs = Cluster::on_loopback(BINARY, 4);
    for id in 1..=3 {
        theirs.set_member(id, &format!("address = '{}'", ours.address(id)));
    }
    theirs.set("heartbeat = '10ms'").start(4);
    wait_until("their packets are counted", || dropped(&ours, 3) > 300);

    ours.assert_job_stays(&job, LEASE);
    let logged = ours.log(3).lines().count() - lines;
    assert!((1..10).contains(&logged), "{logged} lines were logged");
    assert_eq!(theirs.recording().runs(), []);
}

#[test]
fn replaying_every_packet_of_earlier_elections_changes_nothing_even_after_restarts() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let taps: Vec<Tap> = (1..=3).map(|id| Tap::new(&cluster, id)).collect();
    let first = settle(cluster.set("preempt = '500ms'"));
    assert_fails_over(&mut cluster, &first, 2);
    cluster.start(3);
    cluster.wait_until_settled(3);
    let job = cluster.wait_for_job_on(3);
    let recorded: Vec<_> = taps.into_iter().flat_map(Tap::packets).collect();
    assert!(recorded.len() > 50);
    let socket = cluster.lan().host(50).enter(|| UdpSocket::bind("0.0.0.0:0").unwrap());
    let replay =
        || flood(&socket, recorded.iter().map(|(to, bytes)| (*to, &bytes[..])).cycle(), 15_000);

    let before = dropped(&cluster, 3);
    replay();
    cluster.assert_job_stays(&job, LEASE);
    assert!(dropped(&cluster, 3) > before + 500);

    // A restarted member remembers no counters, and must still not take the dead for the living.
    cluster.power_off_all();
    cluster.start(1);
    cluster.start(2);
    let next = std::thread::scope(|scope| {
        scope.spawn(replay);
        cluster.wait_for_job_after(&job)
    });
    assert_eq!(next.host, 2);
    std::thread::scope(|scope| {
        let replaying = scope.spawn(replay);
        wait_until("the replay ends", || {
            assert_eq!(view(&cluster, 1, 3)["alive"], false);
            replaying.is_finished()
        });
    });
    cluster.assert_job_stays(&next, LEASE);
}

#[test]
fn slow_abandoned_and_oversized_http_requests_cost_no_lease() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    let memory = resident_kib(&cluster, 3);
    let huge = "POST /message HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n";
    let openings =
        ["", "GET /sta", "GET /events?messages=true HTTP/1.1\r\nHost: localhost\r\n\r\n", huge];
    let mut clients = Vec::new();
    for opening in openings.iter().cycle().take(300) {
        // Past its limit the member may refuse or drop a client.
        if let Ok(mut stream) = TcpStream::connect_timeout(&cluster.api(3), LEASE) {
            stream.set_nonblocking(true).unwrap();
            let _ = stream.write_all(opening.as_bytes());
            if *opening == huge {
                let _ = stream.write(&vec![0; 1 << 20]);
            }
            clients.push(stream);
        }
    }
    assert!(clients.len() > 100);
    cluster.assert_job_stays(&job, 3 * LEASE);
    assert!(resident_kib(&cluster, 3) < memory + 32 * 1024);
    wait_until("the API answers beside them", || cluster.leads(3));
}
