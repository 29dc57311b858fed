//! `POST /api/run` names what is wrong with a request, and bounds what a right one may take.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use serde_json::{Value, json};
use testkit::{PATIENCE, Response, Signal, wait_for};

use super::super::Site;
use super::simulator;

fn run(site: Site, body: &str) -> Response {
    testkit::request((Ipv4Addr::LOCALHOST, site.0).into(), "POST /api/run", body, PATIENCE).unwrap()
}

fn election(ids: &[u32], dead: &[u32], notices: &[u32]) -> Value {
    json!({ "algorithm": "bully", "ids": ids, "dead": dead, "notices": notices })
}

#[test]
fn a_bad_run_is_refused_with_its_cause() {
    let demo = simulator();
    let crowd: Vec<_> = (1..=26).collect();
    let cases = [
        (json!({}), "either an `election` or a `script`"),
        (json!({ "scrip": "" }), "unknown field `scrip`"),
        (json!({ "script": "members 3\nbegin\ncrush 3" }), "line 3"),
        (json!({ "script": "members 3\nbegin", "drop": [7] }), "no message 7"),
        (json!({ "script": "", "drop": vec![0; 51] }), "at most 50"),
        (json!({ "election": election(&[1, 2, 1], &[], &[1]) }), "id 1 is listed twice"),
        (json!({ "election": election(&[1, 2], &[2], &[2]) }), "member 2 has crashed"),
        (json!({ "election": election(&[1, 2], &[9], &[1]) }), "no member 9"),
        (json!({ "election": election(&crowd, &[], &[1]) }), "the limit here is 25"),
    ];
    let cases = cases.map(|(body, cause)| (body.to_string(), cause));
    for (body, cause) in cases.into_iter().chain([("{\"script\": ".into(), "is not JSON")]) {
        let answer = run(demo.site, &body);
        assert!(answer.status == 400 && answer.body.contains(cause), "{body}: {}", answer.body);
    }

    // The body is never sent, so this answer cannot have waited for it.
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, demo.site.0)).unwrap();
    stream.write_all(b"POST /api/run HTTP/1.0\r\nContent-Length: 32769\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.contains(" 413 ") && answer.contains("limit of 32 KiB"), "{answer}");
}

#[test]
fn long_runs_are_stopped_and_neither_block_the_dashboard_nor_queue_behind_each_other() {
    let demo = simulator();
    let (site, long) = (demo.site, json!({ "script": "members 9\nwait 20h" }).to_string());
    let short = json!({ "election": election(&[1, 2], &[2], &[1]) }).to_string();
    let players = || {
        let children = demo.process.pid().children().into_iter();
        children.filter(|child| child.proc("cmdline").contains("record")).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        // Each is frozen as it appears, so that four take no more processor time than none.
        let start = |count| {
            let thread = scope.spawn(|| run(site, &long));
            let found = wait_for("a run starts", || Some(players()).filter(|it| it.len() == count));
            for player in found {
                player.signal(Signal::STOP);
            }
            thread
        };
        let threads = [1, 2, 3, 4].map(start);
        let refusal = run(site, &short);
        assert!(refusal.status == 503 && refusal.body.contains("4 runs"), "{}", refusal.body);
        assert_eq!(site.http("GET /api/lessons/cascade").unwrap().status, 200);
        players()[0].signal(Signal::CONT);
        for answer in threads.map(|thread| thread.join().unwrap()) {
            assert!(
                answer.status == 422 && answer.body.contains("limit of 2 s"),
                "{}",
                answer.body
            );
        }
    });
    testkit::wait_until("the runs are gone", || players().is_empty());
    assert_eq!(run(site, &short).status, 200);
}
