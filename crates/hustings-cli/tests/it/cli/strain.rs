//! A leader keeps its lease, and its API, whatever its clients do.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use hustings_api::MAX_CONNECTIONS;
use hustings_core::{MemberId, Sealer};
use rustix::process::{Resource, getrlimit, setrlimit};
use testkit::{Cluster, Link, Part, has_hosts, require, wait_until};

use super::{answer, ask, members, read_until, send, settle};

/// A cluster whose own messages share the API's port, and whose leader may map only 256 MiB of data.
fn capped() -> Cluster {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, rustix::process::Rlimit { current: limit.maximum, ..limit })
        .unwrap();
    let mut cluster = members(3);
    cluster
        .link(Link::Http)
        .set("lease = \"2s\"")
        .wrap(3, &["prlimit", "--data=268435456", "--nofile=1024:4096"]);
    settle(&mut cluster);
    cluster
}

const POST: &str = "POST /message HTTP/1.1\r\n";

fn descriptors(cluster: &Cluster) -> usize {
    cluster.pids(3, Part::Node)[0].list("fd").len()
}

#[test]
fn slow_and_abandoned_clients_lock_nobody_out_and_are_dropped() {
    // Only root can count the descriptors.
    require!(has_hosts());
    let cluster = capped();
    let job = cluster.wait_for_job_on(3);
    let (api, usual) = (cluster.api(3), descriptors(&cluster));
    let (head, most) = (format!("Cookie: {}", "x".repeat(16_000)), hustings::MAX_BODY);
    let body = format!("{head}\r\nContent-Length: {most}\r\n\r\n{}", "x".repeat(most - 1));
    let openings = ["", &format!("GET / HTTP/1.1\r\n{head}"), &format!("{POST}{body}")];
    let mut idlers: Vec<TcpStream> =
        openings.iter().cycle().take(MAX_CONNECTIONS + 300).map(|text| send(api, text)).collect();
    assert_eq!(ask(api, "GET /leader", &[]).0, 200);
    assert!(descriptors(&cluster) <= usual + MAX_CONNECTIONS + 4);

    let long_head = format!("Cookie: {}", "x".repeat(20_000));
    assert_eq!(ask(api, "GET /leader", &[&long_head]).0, 431);
    assert_eq!(ask(api, "POST /message", &["Content-Length: 99999999999"]).0, 413);
    assert_eq!(ask(api, "GET /leader", &["A: b"; 101]).0, 431);
    let size = hustings::MAX_BODY + 1;
    let chunked = format!("Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n{}", "x".repeat(size));
    assert_eq!(answer(send(api, &format!("{POST}{chunked}"))).0, 413);
    assert_eq!(answer(send(api, "\x16\x03\x01 not HTTP\r\n\r\n")).0, 400);

    wait_until("the idlers are dropped", || descriptors(&cluster) <= usual + 4);
    assert_eq!(idlers.pop().unwrap().read(&mut [0]).unwrap_or(0), 0);
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn a_body_that_comes_a_byte_at_a_time_takes_no_more_memory_than_its_length() {
    let mut cluster = members(1);
    settle(cluster.link(Link::Http));
    let before = memory(&cluster);
    let mut stream = send(cluster.api(1), &format!("{POST}Content-Length: 9000\r\n\r\n"));
    stream.set_nodelay(true).unwrap();
    // On a busy machine the pauses would add up to more than the member waits for a request.
    let hurry = std::time::Instant::now() + Duration::from_secs(4);
    for _ in 0..3000 {
        stream.write_all(b"x").unwrap();
        if std::time::Instant::now() < hurry {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
    assert!(memory(&cluster) < before + 1024, "from {before} to {} KiB", memory(&cluster));
}

/// The node's memory in KiB: at first, and at most while 500 clients send `opening`, and those.
fn memory_under(cluster: &Cluster, opening: &str) -> (u64, u64, Vec<TcpStream>) {
    let (api, before) = (cluster.api(1), memory(cluster));
    let open = |_| {
        let mut stream = send(api, "");
        // A member that refuses the request may close the connection before all is written.
        let _ = stream.write_all(opening.as_bytes());
        stream
    };
    let crowd = (0..500).map(open).collect();
    let (port, mut most) = (format!(":{:04X}", api.port()), before);
    wait_until("all is read", || {
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        let mut rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        let unread = rows.any(|row| row[1].ends_with(&port) && !row[4].ends_with(":00000000"));
        most = most.max(memory(cluster));
        !unread
    });
    (before, most, crowd)
}

fn memory(cluster: &Cluster) -> u64 {
    cluster.pids(1, Part::Node)[0].kib("status", "RssAnon")
}

fn unfinished_body() -> String {
    let most = hustings::MAX_BODY;
    format!("{POST}Content-Length: {most}\r\n\r\n{}", "x".repeat(most - 1))
}

#[test]
fn a_member_with_no_http_link_refuses_a_message_unread() {
    let cluster = super::settled(1);
    let mut stream = send(cluster.api(1), &format!("{POST}Content-Length: 9000\r\n\r\n"));
    assert!(read_until(&mut stream, "no http:// address").starts_with("HTTP/1.1 404"));
    let (before, most, _crowd) = memory_under(&cluster, &unfinished_body());
    assert!(most < before + 12 * 1024, "from {before} to {most} KiB");
    wait_until("the memory returns", || memory(&cluster) < before + 1024);
}

#[test]
fn a_strangers_body_is_not_held_and_a_crowds_memory_returns() {
    let mut cluster = members(1);
    settle(cluster.link(Link::Http));
    let unfinished_head = format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(16_000));
    for opening in [unfinished_body(), unfinished_head] {
        let (before, most, crowd) = memory_under(&cluster, &opening);
        assert!(most < before + 500 * 40, "from {before} to {most} KiB");
        // A client that came later stays, so the crowd's memory is not at the end of the heap.
        let mut reader = send(cluster.api(1), "GET /events HTTP/1.0\r\n\r\n");
        read_until(&mut reader, "event: status");
        drop(crowd);
        wait_until("the memory returns", || memory(&cluster) < before + 2048);
    }
}

#[test]
fn a_request_that_came_in_time_is_answered_however_long_the_member_was_held_up() {
    let mut cluster = members(1);
    settle(cluster.link(Link::Http));
    let junk = format!("{POST}Content-Length: 3\r\n\r\n\0\x01x");
    let mut crowd: Vec<_> = (0..160).map(|_| send(cluster.api(1), &junk)).collect();
    for stream in &mut crowd {
        read_until(stream, "204");
    }
    cluster.freeze(1, Part::Node);
    for stream in &mut crowd {
        stream.write_all(b"GET /last HTTP/1.1\r\n\r\n").unwrap();
    }
    std::thread::sleep(Duration::from_secs(11));
    cluster.thaw(1);
    for stream in &mut crowd {
        read_until(stream, "no such path");
    }
}

/// A packet with its length, as a member with this cluster's key posts it to member 3.
fn recorded_packet(cluster: &Cluster) -> Vec<u8> {
    let keys: hustings::Keys = cluster.key().parse().unwrap();
    let mut sealer = Sealer::new(MemberId(1), keys.current(), &[], [0; 32]);
    let packet = sealer.seal(MemberId(3), &[]).0;
    [&u16::try_from(packet.len()).unwrap().to_be_bytes()[..], &packet].concat()
}

#[test]
fn a_crowd_that_posts_junk_or_a_recording_gets_one_packet_a_request_through() {
    let cluster = capped();
    let job = cluster.wait_for_job_on(3);
    for (packet, cause) in [(b"\0\x01x".to_vec(), "junk"), (recorded_packet(&cluster), "unproven")]
    {
        let head = format!("{POST}Content-Length: {}\r\n\r\n", packet.len() * 32);
        let batch = [head.into_bytes(), packet.repeat(32)].concat().repeat(4);
        let mut crowd: Vec<_> = (0..500).map(|_| send(cluster.api(3), "")).collect();
        for stream in &mut crowd {
            stream.write_all(&[&batch[..], b"GET /last HTTP/1.1\r\n\r\n"].concat()).unwrap();
        }
        for stream in &mut crowd {
            read_until(stream, "no such path");
        }
        let dropped = cluster.status(3)["packets"][cause].as_u64().unwrap();
        assert!((500..2500).contains(&dropped), "{dropped} were {cause}");
    }
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn a_crowd_does_not_push_out_a_members_connection() {
    let mut cluster = members(1);
    settle(cluster.link(Link::Http).wrap(1, &["prlimit", "--nofile=512"]));
    let packet = recorded_packet(&cluster);
    let head = format!("{POST}Content-Length: {}\r\n\r\n", packet.len());
    let (mut member, request) = (send(cluster.api(1), ""), [head.into_bytes(), packet].concat());
    member.write_all(&request).unwrap();
    read_until(&mut member, "\r\n\r\n");
    let mut crowd: Vec<_> = (0..200).map(|_| send(cluster.api(1), "")).collect();
    assert_eq!(crowd[0].read(&mut [0]).unwrap(), 0);
    member.write_all(&request).unwrap();
    read_until(&mut member, "204");
}

#[test]
fn a_thousand_readers_all_hear_and_those_past_the_limit_are_refused() {
    let cluster = capped();
    let job = cluster.wait_for_job_on(3);
    let subscribe = || send(cluster.api(3), "GET /events HTTP/1.0\r\n\r\n");
    let mut readers: Vec<_> = (0..MAX_CONNECTIONS * 3 / 4).map(|_| subscribe()).collect();
    let all = format!("hustings_event_readers {}\n", readers.len());
    wait_until("all are in", || {
        cluster.http(3, "GET /metrics").is_some_and(|page| page.body.contains(&all))
    });
    assert_eq!(answer(subscribe()).0, 503);
    assert!(cluster.leads(3));
    cluster.reload(3);
    for reader in &mut readers[..1000] {
        read_until(reader, "reloaded the settings");
    }
    drop(readers);
    wait_until("all are gone", || {
        cluster
            .http(3, "GET /metrics")
            .is_some_and(|page| page.body.contains("hustings_event_readers 0\n"))
    });
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn a_reader_that_never_reads_is_dropped_and_delays_no_other() {
    let cluster = capped();
    let job = cluster.wait_for_job_on(3);
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(1).unwrap();
    socket.connect(&cluster.api(3).into()).unwrap();
    socket.send(b"GET /events?messages=all HTTP/1.1\r\n\r\n").unwrap();
    let readers = |count| {
        let line = format!("hustings_event_readers {count}\n");
        cluster.http(3, "GET /metrics").unwrap().body.contains(&line)
    };
    wait_until("it is in", || readers(1));
    wait_until("it is dropped", || {
        cluster.reload(3);
        read_until(&mut send(cluster.api(3), "GET /events HTTP/1.0\r\n\r\n"), "event: status");
        let is_closed = |row: &str| {
            !row.contains(&format!(
                ":{:04X} 01 ",
                socket.local_addr().unwrap().as_socket().unwrap().port()
            ))
        };
        std::fs::read_to_string("/proc/net/tcp").unwrap().lines().all(is_closed)
    });
    wait_until("its place is free", || readers(0));
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn floods_of_requests_cost_no_renewal() {
    let cluster = capped();
    let (job, api) = (cluster.wait_for_job_on(3), cluster.api(3));
    let requests = [
        "GET /leader HTTP/1.1\r\n\r\n",
        "GET /status HTTP/1.1\r\n\r\n",
        "POST /pause HTTP/1.1\r\n\r\n",
    ];
    let end = std::time::Instant::now() + Duration::from_secs(3);
    std::thread::scope(|scope| {
        for request in requests {
            let (mut stream, batch) = (send(api, ""), request.repeat(20));
            scope.spawn(move || {
                while std::time::Instant::now() < end {
                    stream
                        .write_all(format!("{batch}GET /last HTTP/1.1\r\n\r\n").as_bytes())
                        .unwrap();
                    read_until(&mut stream, "no such path");
                }
            });
        }
    });
    let tap = || send(api, "GET /events?messages=all HTTP/1.0\r\n\r\n");
    let mut taps: Vec<_> = (0..16).map(|_| tap()).collect();
    for tap in &mut taps {
        read_until(tap, "event: traffic");
    }
    // A stream that was wrongly granted would never end.
    assert_eq!(read_until(&mut tap(), "\r\n").split(' ').nth(1), Some("503"));
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn the_members_thread_has_real_time_priority_but_not_while_an_eavesdropper_floods_it() {
    require!(has_hosts());
    let cluster = capped();
    let node = &cluster.pids(3, Part::Node)[0];
    let is_prompt = |thread: &str| {
        let stats = node.list("task").into_iter().map(|id| node.proc(&format!("task/{id}/stat")));
        let stat = stats.into_iter().find(|stat| stat.contains(&format!("({thread})")));
        stat.map(|stat| stat.split(' ').nth(40) == Some("1"))
    };
    assert_eq!(is_prompt("link"), Some(true));
    let _junk = send(cluster.api(3), &format!("{POST}Content-Length: 1\r\n\r\nx"));
    wait_until("junk has its own thread", || is_prompt("link-others") == Some(false));

    let packet = recorded_packet(&cluster);
    let head = format!("{POST}Content-Length: {}\r\n\r\n", packet.len());
    let mut stream = send(cluster.api(3), "");
    stream.write_all(&[head.into_bytes(), packet].concat()).unwrap();
    let mut answers = stream.try_clone().unwrap();
    std::thread::spawn(move || std::io::copy(&mut answers, &mut std::io::sink()));
    let flood = "GET /leader HTTP/1.1\r\n\r\n".repeat(1000);
    wait_until("the flood costs the priority", || {
        stream.write_all(flood.as_bytes()).unwrap();
        is_prompt("link") == Some(false)
    });
    stream.shutdown(std::net::Shutdown::Both).unwrap();
    wait_until("it comes back", || is_prompt("link") == Some(true));
}
