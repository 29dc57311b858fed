//! `handover`, `pause`, `resume`, `elect` and `force`, and the credential that they supply.

use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use testkit::{Job, wait_until};

use super::{answer, ask, assert_fails, assert_has, members, reason, send, settle, settled};

#[test]
fn handover_waits_for_the_successor_and_the_lead_stays_there() {
    let mut cluster = members(3);
    cluster.set("preempt = \"100ms\"").job(&Job::default().stops_in(Duration::from_millis(400)));
    settle(&mut cluster);
    cluster.wait_for_job_on(3);
    let moved = cluster.cli(2, &["handover", "--to", "1", "--json"]).json();
    assert_eq!((&moved["from"], &moved["leader"]), (&3.into(), &1.into()));
    assert!(!cluster.leads(3));
    let job = cluster.wait_for_job_on(1);
    assert_eq!(moved["term"], job.term);
    assert_has(&cluster.cli(1, &["handover", "--to", "1"]).stdout, &["Member 1 leads"]);
    assert_fails(&cluster.cli(1, &["handover", "--to", "9"]), 1, &["no member 9"]);
    cluster.cli(2, &["elect"]).assert_success();
    cluster.assert_job_stays(&job, Duration::from_secs(1));
    assert_has(&cluster.cli(1, &["handover"]).stdout, &["Member 3 leads"]);
}

#[test]
fn pause_returns_when_the_job_is_gone_and_survives_a_crash() {
    let mut cluster = members(3);
    cluster.set("preempt = \"100ms\"").job(&Job::default().stops_in(Duration::from_millis(400)));
    settle(&mut cluster);
    let job = cluster.wait_for_job_on(3);
    cluster.cli(3, &["pause"]).assert_success();
    let returned = testkit::now();
    cluster.wait_for_job_on(2);
    assert!(cluster.recording().reread(&job).last < returned);
    cluster.power_off(3);
    cluster.start(3);
    wait_until("3 is back, and paused", || {
        cluster.follows(3, 2) && reason(&cluster, 2, 3) == "paused"
    });
    assert_fails(&cluster.cli(2, &["handover", "--to", "3"]), 1, &["it is paused"]);
    cluster.cli(3, &["resume"]).assert_success();
    cluster.wait_for_job_on(3);
}

#[test]
fn force_needs_a_yes_and_frees_a_stuck_cluster() {
    let mut cluster = members(3);
    cluster.start(1);
    cluster.start(2);
    for id in [1, 2] {
        cluster.wait_for_log(id, "waiting for");
    }
    let typed = |words: &str| testkit::run(cluster.command(2).args(["force", "form"]), words);
    assert_fails(&typed(""), 2, &["two members may lead", "--yes"]);
    assert_fails(&typed("no\n"), 1, &["nothing was changed"]);
    assert!(!cluster.log(2).contains("forced"));
    typed("Yes\r\n").assert_success();
    cluster.wait_for_log(2, "forced");
    cluster.wait_until_settled(2);

    assert_fails(&cluster.cli(1, &["force", "vouch", "2", "--yes"]), 1, &["2 is running"]);
    assert_fails(&cluster.cli(1, &["force", "voters", "1", "--yes"]), 1, &["majority"]);
    cluster.cli(1, &["force", "--yes", "floor", "5000000"]).assert_success();
    wait_until("the term is above the floor", || {
        cluster.recording().latest().is_some_and(|job| job.term > 5_000_000)
    });

    cluster.power_off(2);
    wait_until("1 is stuck", || {
        cluster.status(1)["leader"].is_null() && reason(&cluster, 1, 1) == "no_majority"
    });
    cluster.cli(1, &["force", "voters", "1", "-y"]).assert_success();
    cluster.wait_for_job_on(1);
}

#[test]
fn nothing_changes_without_the_key() {
    let cluster = settled(1);
    for path in ["election", "handover", "pause", "resume", "force/form", "force/floor?term=9"] {
        let line = format!("POST /{path}");
        assert_eq!(ask(cluster.api(1), &line, &[]).0, 401);
        assert_eq!(ask(cluster.api(1), &line, &["Authorization: Hustings 00"]).0, 401);
    }
    assert_eq!(ask(cluster.api(1), "GET /pause", &[]).0, 405);
    cluster.write_key(1, &cluster.new_key());
    assert_fails(&cluster.cli(1, &["pause"]), 1, &["another key"]);
    std::fs::remove_file(cluster.member_dir(1).join("hustings.key")).unwrap();
    assert_fails(&cluster.cli(1, &["pause"]), 2, &["key file"]);
    assert!(cluster.leads(1));
}

#[test]
fn an_overheard_request_cannot_be_used_again() {
    let cluster = settled(1);
    let (api, relay) = (cluster.api(1), TcpListener::bind("127.0.0.1:0").unwrap());
    let through = relay.local_addr().unwrap().to_string();
    let listener = std::thread::spawn(move || {
        loop {
            let mut client = relay.accept().unwrap().0;
            let head = super::read_until(&mut client, "\r\n\r\n").replace("HTTP/1.1", "HTTP/1.0");
            std::io::copy(&mut send(api, &head).take(1 << 20), &mut client).unwrap();
            if head.contains("authorization") {
                return head;
            }
        }
    });
    cluster.cli(1, &["resume", "--api", &through]).assert_success();
    assert_eq!(answer(send(api, &listener.join().unwrap())).0, 401);
}

#[test]
fn status_works_from_a_host_that_is_no_member() {
    testkit::require!(testkit::has_hosts());
    let mut cluster = testkit::Cluster::on_hosts(crate::cluster::BINARY, 3);
    for id in 1..=3 {
        cluster.set_member(id, "api = '0.0.0.0:8080'");
    }
    crate::cluster::settle(&mut cluster);
    let mut command = cluster.lan().host(100).command(crate::cluster::BINARY);
    command.args(["status", "--json"]).current_dir(cluster.member_dir(1));
    let output = testkit::run(&mut command, "");
    output.assert_success();
    assert_eq!(output.stdout.parse::<serde_json::Value>().unwrap()["leader"], 3);
}
