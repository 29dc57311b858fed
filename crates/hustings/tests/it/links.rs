//! Members on real sockets, with packets that they should and should not take.

use std::net::UdpSocket;

use hustings::{Event, HostEvent, KeySource, Keys, MemberId};

use crate::driver::start_scripted;
use crate::support::{LEASE, PATIENCE, Site, free, lead, status, wait_for_event, wait_until};

fn elects(site: &Site) {
    let [one, _two, three] = site.start_all();
    let _held = lead(&three);
    wait_until("1 follows, over links that are up", || {
        one.leader() == Some(MemberId(3)) && status(&one).links.iter().all(|link| link.up)
    });
    assert_eq!(status(&one).problems, [""; 0]);
}

#[test]
fn members_elect_over_ipv4_and_ipv6() {
    if UdpSocket::bind("[::1]:0").is_err() {
        return testkit::skip("an IPv6 loopback");
    }
    elects(&Site::with(3, |id| vec![free(if id == 1 { "127.0.0.1" } else { "::1" }).to_string()]));
}

#[test]
fn members_elect_with_one_port_on_several_addresses_of_a_host() {
    let port = testkit::free_port();
    elects(&Site::with(3, |id| vec![format!("127.0.0.{id}:{port}")]));
}

#[test]
fn a_member_may_listen_elsewhere_than_at_its_address() {
    let mut site = Site::new(3);
    site.config.members[0].listen = vec![free("127.0.0.1"), site.address(1)];
    elects(&site);
}

#[test]
fn a_second_link_brings_copies_and_its_loss_is_told() {
    let mut site =
        Site::with(2, |_| ["127.0.0.1", "127.64.0.1"].map(|ip| free(ip).to_string()).into());
    let [one, two] = site.start_all();
    let (held, mut events) = (lead(&one), one.events());
    wait_until("both links work", || status(&one).links.iter().filter(|link| link.up).count() == 2);
    // The copy of a packet from before the handshake may have counted as a replay.
    let before = status(&one).packets;
    wait_until("more copies come", || status(&one).packets.copies > before.copies + 5);
    assert_eq!(status(&one).packets.replayed, before.replayed);

    let both = site.config.clone();
    site.config.members[1].listen = vec![site.address(2)];
    two.reload(site.config.clone()).wait().unwrap();
    wait_for_event(
        &mut events,
        |event| matches!(event, HostEvent::LinkDown { address, .. } if address.starts_with("127.64.")),
    );
    two.reload(both).wait().unwrap();
    wait_for_event(&mut events, |event| matches!(event, HostEvent::LinkUp { .. }));
    assert!(held.is_held());
}

#[test]
fn a_wrong_key_shows_in_the_status() {
    let mut site = Site::new(2);
    let one = site.start(1);
    site.config.key = KeySource::Given(Keys::generate().unwrap());
    let _two = site.start(2);
    wait_until("the key is blamed", || {
        status(&one).problems.iter().any(|it| it.contains("member 2") && it.contains("another key"))
    });
    assert!(!status(&one).members[1].alive);
}

#[test]
fn a_clone_gets_no_answer_and_shows_in_the_status() {
    let mut site = Site::new(2);
    let [one, two] = site.start_all();
    let held = lead(&two);
    site.config.state_dir.push("clone");
    site.config.members[1].listen = vec![free("127.0.0.1")];
    let clone = site.start(2);
    wait_until("the clash is told", || {
        status(&one).problems.iter().any(|it| it.contains("same id"))
    });
    assert_eq!(status(&clone).packets.taken, 0);
    assert!(held.is_held());
}

#[test]
fn a_leader_keeps_its_lease_through_junk_and_replays() {
    let mut site = Site::new(2);
    // Member 1 sends the leader's packets to a recorder too.
    let (recorder, two) = (UdpSocket::bind("127.0.0.1:0").unwrap(), site.start(2));
    site.config.members[1]
        .addresses
        .push(recorder.local_addr().unwrap().to_string().parse().unwrap());
    let _one = site.start(1);
    let (held, mut events) = (lead(&two), two.events());
    let mut buffer = [0; 1500];
    recorder.set_nonblocking(true).unwrap();
    let length = std::iter::from_fn(|| recorder.recv(&mut buffer).ok()).last().unwrap();

    let packets: [&[u8]; 4] = [&buffer[..length], &[1; 1200], &[], &[0xff; 1400]];
    let end = hustings::now() + LEASE * 3;
    let mut flood = packets.iter().cycle().take(3_000_000).take_while(|_| hustings::now() < end);
    flood.try_for_each(|packet| recorder.send_to(packet, site.address(2)).map(drop)).unwrap();

    assert!(held.is_held());
    let counted = status(&two).packets;
    assert!(counted.junk > 100 && counted.foreign > 100 && counted.replayed > 100, "{counted:?}");
    let told = std::iter::from_fn(|| events.try_recv().ok())
        .filter(|record| matches!(record.event, Event::Host(HostEvent::PacketsDropped { .. })));
    assert!((3..=6).contains(&told.count()));
    assert!(UdpSocket::bind(site.address(2)).is_err());
}

#[test]
fn a_will_is_addressed_to_every_heir_and_ends_the_leadership() {
    let site = Site::new(3);
    let [one, _two] = site.start_all();
    let ((_three, harness), wills, _) = start_scripted(&site, 3);
    let will = wills.recv_timeout(PATIENCE).unwrap();
    assert_eq!((will.addresses.len(), &will.errand), (2, &None));
    wait_until("1 follows", || one.leader() == Some(MemberId(3)));

    let mut events = one.events();
    harness.cut(hustings::Cut::both_ways([1, 2].map(MemberId))).wait().unwrap();
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&will.sealed, site.address(1)).unwrap();
    while !events.recv_timeout(PATIENCE).unwrap().event.to_string().contains("last will") {}
}

#[cfg(not(feature = "http"))]
#[test]
fn an_http_address_needs_the_feature() {
    let site = Site::with(1, |_| vec!["http://127.0.0.1:1".into()]);
    let error = hustings::Elector::start(site.config.clone(), MemberId(1)).unwrap_err();
    assert!(error.to_string().contains("`http` feature"), "{error}");
}

#[cfg(feature = "http")]
mod http {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::{TcpListener, TcpStream};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::thread;

    use hustings::Elector;

    use super::*;

    /// The server closes each connection after this many requests.
    const REQUESTS: usize = 10;

    /// Serves `POST /message`, and gives the count of connections.
    fn serve(listener: TcpListener, elector: &Elector) -> Arc<AtomicU64> {
        let (elector, connections) = (elector.clone(), Arc::new(AtomicU64::new(0)));
        let count = Arc::clone(&connections);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                count.fetch_add(1, SeqCst);
                let (elector, mut stream) = (elector.clone(), BufReader::new(stream));
                thread::spawn(move || {
                    (0..REQUESTS).try_for_each(|_| answer(&mut stream, &elector))
                });
            }
        });
        connections
    }

    fn answer(stream: &mut BufReader<TcpStream>, elector: &Elector) -> Option<()> {
        let head: Vec<_> =
            stream.lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        assert_eq!(head.first()?, "POST /message HTTP/1.1");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "))?;
        let mut body = vec![0; length.parse().ok()?];
        stream.read_exact(&mut body).ok()?;
        elector.deliver(&body);
        stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").ok()
    }

    #[test]
    fn members_elect_over_kept_connections_and_a_will_goes_by_errand() {
        // Nobody serves the fourth, so requests to it hang.
        let listeners = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let mut site = Site::with(4, |id| {
            vec![format!("http://{}", listeners[id as usize - 1].local_addr().unwrap())]
        });
        site.config.members[3].role = hustings::Role::Contender;
        let [one, two] = site.start_all();
        let ((three, harness), wills, _) = start_scripted(&site, 3);
        let [first, second, third, _hung] = listeners;
        let connections = [serve(first, &one), serve(second, &two), serve(third, &three)];
        let will = wills.recv_timeout(PATIENCE).unwrap();
        wait_until("many packets have come", || status(&one).packets.taken > 60);
        assert_eq!(three.leadership(), Some(will.term));
        assert!(connections[0].load(SeqCst) * 4 < status(&one).packets.taken);
        assert!(status(&one).links[2].error.is_some());

        let mut events = one.events();
        harness.cut(hustings::Cut::both_ways([1, 2].map(MemberId))).wait().unwrap();
        hustings::run_errand(&will.errand.unwrap()).unwrap();
        while !events.recv_timeout(PATIENCE).unwrap().event.to_string().contains("last will") {}
        assert!(hustings::run_errand("nonsense").is_err());
        for member in [one, two, three] {
            member.shutdown().wait().unwrap();
        }
    }
}
