//! The HTTP API, as its description has it.

use std::os::unix::net::UnixDatagram;
use std::process::Command;

use serde_json::Value;
use testkit::{Link, Part, Process, free_port, has_root, has_tools, require, wait_until};

use super::{ask, assert_has, members, read_until, send, settle, settled};

#[test]
fn probes_answer_alike_to_get_head_and_options_with_no_host() {
    let cluster = settled(3);
    let table =
        [("/", 200, 503), ("/leader", 200, 503), ("/follower", 503, 200), ("/health", 200, 200)];
    for (path, on_leader, on_follower) in table {
        for method in ["GET", "HEAD", "OPTIONS"] {
            let on = |id| ask(cluster.api(id), &format!("{method} {path}"), &[]);
            assert_eq!((on(3).0, on(1).0), (on_leader, on_follower), "{method} {path}");
            assert_eq!(on(3).1.ends_with("\r\n\r\n"), method == "HEAD");
        }
    }
    assert_eq!(ask(cluster.api(3), "DELETE /leader", &[]).0, 405);
    for line in ["GET /nothing", "POST /crash", "POST /recover", "POST /cut", "POST /settings"] {
        assert_eq!(ask(cluster.api(3), line, &[]).0, 404, "{line}");
    }
}

fn keys(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

#[test]
fn the_description_matches_what_is_served() {
    let mut cluster = members(2);
    settle(cluster.flags(&["--lab"]));
    let description = cluster.http(1, "GET /openapi.json").unwrap().json();
    for (path, item) in description["paths"].as_object().unwrap() {
        let refusal = cluster.http(1, &format!("PUT {path}")).unwrap();
        assert_eq!(refusal.status, 405, "{path}");
        assert_has(&refusal.head, &[&format!("Allow: {}", keys(item)[0].to_uppercase())]);
    }
    let (status, standing) = (cluster.status(1), cluster.http(1, "GET /leader").unwrap().json());
    let served = [
        ("Status", &status),
        ("Member", &status["members"][0]),
        ("Link", &status["links"][0]),
        ("Standing", &standing),
    ];
    for (name, value) in served {
        assert_eq!(keys(&description["components"]["schemas"][name]["properties"]), keys(value));
    }
}

#[test]
fn the_event_stream_begins_with_the_status_and_tells_of_a_failover() {
    let mut cluster = settled(3);
    let mut plain = send(cluster.api(1), "GET /events HTTP/1.0\r\n\r\n");
    let mut full = send(cluster.api(1), "GET /events?backlog=true&messages=true HTTP/1.0\r\n\r\n");
    let start = read_until(&mut plain, "event: beat");
    assert_has(&start, &["text/event-stream", "\r\n\r\nevent: status\ndata: {\"id\":1,"]);
    assert!(!start.contains("\"kind\":\"started\""));
    read_until(&mut full, "\"kind\":\"started\"");
    cluster.kill(3);
    let story = read_until(&mut plain, "2 is the new coordinator");
    assert!(!story.contains("event: traffic"));
    assert!(!read_until(&mut full, "\"Acquire\"").contains("\"Presence\""));
    assert_eq!(ask(cluster.api(1), "GET /events?backlog=maybe", &[]).0, 400);
}

#[test]
fn the_http_link_works_on_the_apis_port() {
    let mut cluster = members(3);
    settle(cluster.link(Link::Http));
    cluster.wait_for_job_on(3);
    cluster.kill(3);
    cluster.wait_for_job_on(2);
    // Whoever gets the will first may tell the other before its own copy comes.
    wait_until("the will came", || (cluster.log(1) + &cluster.log(2)).contains("last will"));
}

#[test]
fn the_http_link_on_a_port_of_its_own_serves_nothing_else() {
    let mut cluster = members(3);
    let ports = [free_port(), free_port(), free_port()];
    for (id, port) in (1..).zip(ports) {
        cluster.set_member(id, &format!("address = \"http://127.0.0.1:{port}\""));
    }
    settle(&mut cluster);
    let link = ([127, 0, 0, 1], ports[2]).into();
    for line in ["GET /status", "GET /leader", "POST /pause"] {
        assert_eq!(ask(link, line, &[]).0, 404, "{line}");
    }
    let before = cluster.status(3)["packets"]["junk"].clone();
    assert_eq!(
        testkit::request(link, "POST /message", "junk", testkit::PATIENCE).unwrap().status,
        204
    );
    wait_until("the junk is counted", || cluster.status(3)["packets"]["junk"] != before);
}

#[test]
fn a_stuck_protocol_fails_health_stops_leading_and_starves_systemds_watchdog() {
    require!(has_root(), has_tools(&["strace"]));
    let mut cluster = members(1);
    let socket = cluster.dir().join("notify");
    let manager = UnixDatagram::bind(&socket).unwrap();
    manager.set_nonblocking(true).unwrap();
    let is_fed = || {
        let mut buffer = [0; 256];
        let heard = std::iter::from_fn(|| manager.recv(&mut buffer).ok().map(|_| buffer[0]));
        heard.filter(|initial| *initial == b'W').count() > 0
    };
    settle(cluster.env(1, "NOTIFY_SOCKET", socket).env(1, "WATCHDOG_USEC", "300000"));
    let node = &cluster.pids(1, Part::Node)[0];
    let is_protocol = |task: &String| node.proc(&format!("task/{task}/comm")) == "hustings-node\n";
    let thread = node.list("task").into_iter().find(is_protocol).unwrap();
    let mut hold = Command::new("strace");
    hold.args(["-p", &thread, "-e", "inject=/poll:delay_enter=100000000"]);
    let holder = Process::spawn(&hold, &cluster.dir().join("strace"));
    let code = |path| ask(cluster.api(1), &format!("GET {path}"), &[]).0;
    wait_until("health fails", || code("/health") == 503);
    assert_eq!(code("/leader"), 503);
    is_fed();
    assert_eq!(code("/status"), 503);
    assert!(!is_fed());
    drop(holder);
    wait_until("it recovers", || code("/health") == 200 && is_fed());
}

#[test]
fn an_http_link_on_the_same_port_does_not_open_a_loopback_api_to_other_hosts() {
    require!(testkit::has_hosts());
    let mut cluster = testkit::Cluster::on_hosts(super::BINARY, 3);
    for id in 1..=3 {
        cluster.set_member(id, "api = \"127.0.0.1:8080\"");
    }
    cluster.link(Link::Http).start_all();
    wait_until("3 leads", || cluster.cli(3, &["is-leader"]).succeeded());
    assert_eq!(cluster.host(1).enter(|| ask(cluster.api(3), "GET /status", &[])).0, 404);
}

#[tokio::test]
async fn the_client_reads_back_the_messages_that_it_asks_for() {
    let cluster = settled(2);
    let client = hustings_api::Client::new(cluster.api(2).to_string(), testkit::PATIENCE);
    for (wish, expected) in [("renew", &["renew"][..]), ("all", &["presence", "renew", "renewed"])]
    {
        let mut stream = client.events(&format!("messages={wish}")).await.unwrap();
        let mut kinds = Vec::new();
        while kinds.iter().filter(|kind| **kind == "renew").count() < 5 {
            if let hustings_api::Frame::Traffic(record) = stream.next().await.unwrap()
                && record.event.message.is_routine()
            {
                kinds.push(record.event.message.kind());
            }
        }
        kinds.sort_unstable();
        kinds.dedup();
        assert_eq!(kinds, expected);
    }
}
