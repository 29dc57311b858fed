//! `hustings demo`, its dashboard's guards, and `scripts/bully.sh`.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use serde_json::{Value, json};
use testkit::{Outcome, PATIENCE, Signal, free_port, has_tools, require, wait_until};

use super::{BINARY, Demo, Site};

impl Demo {
    /// Asks a member's own API.
    pub fn member(&self, id: u16, line: &str) -> Value {
        let address = (Ipv4Addr::LOCALHOST, self.base.0 + id).into();
        testkit::request(address, line, "", PATIENCE).unwrap().json()
    }
}

#[track_caller]
fn assert_one_line(outcome: &Outcome, code: i32, cause: &str) {
    let Outcome { stderr, .. } = outcome;
    assert_eq!((outcome.code, stderr.lines().count()), (Some(code), 1), "{outcome:?}");
    assert!(stderr.contains(cause), "{stderr}");
}

#[test]
fn nothing_is_left_however_the_demo_ends_even_with_a_member_frozen() {
    for signal in [Signal::INT, Signal::KILL] {
        let mut demo = Demo::start();
        demo.wait_for_log("I am the coordinator");
        demo.wait_for_log("sample job on member 5");
        demo.site.post("freeze/2");
        let tree = demo.process.pid().tree();
        assert!(tree.len() >= 12, "five nodes, their wardens and a job");
        demo.process.pid().signal(signal);
        assert_eq!(demo.process.wait().success(), signal == Signal::INT);
        wait_until("every process is gone", || !tree.iter().any(testkit::Pid::is_alive));
        assert_eq!(demo.folder.path().read_dir().unwrap().count(), 1, "only the test's log");
    }
}

#[test]
fn a_port_in_use_gets_a_one_line_cause() {
    let taken = free_port();
    let _holder = TcpListener::bind((Ipv4Addr::LOCALHOST, taken)).unwrap();
    for (port, base, cause) in [(taken, taken, "--port"), (free_port(), taken - 1, "--base-port")] {
        let mut demo = Command::new(BINARY);
        demo.args(["demo", "--port", &port.to_string(), "--base-port", &base.to_string()]);
        let outcome = testkit::run(&mut demo, "");
        assert_one_line(&outcome, 1, cause);
        assert_one_line(&outcome, 1, &taken.to_string());
    }
}

#[test]
fn the_probe_passes_for_a_dashboard_alone() {
    let demo = Demo::spawn(BINARY, &["--nodes", "1"]);
    demo.site.wait_for_leader(1);
    let probe = |port: u16| {
        let words = ["dashboard", "--probe", "--port", &port.to_string()];
        testkit::run(Command::new(BINARY).args(words), "")
    };
    probe(demo.site.0).assert_success();
    assert_one_line(&probe(demo.base.0 + 1), 1, "404");
    assert_one_line(&probe(free_port()), 1, "no dashboard answers");
}

#[test]
fn the_script_passes_both_scenarios() {
    require!(has_tools(&["curl"]));
    Demo::start().site.pass_scenarios();
}

#[test]
fn the_script_waits_for_each_outcome_and_fails_on_a_wrong_one() {
    require!(has_tools(&["curl"]));
    assert_one_line(&Site(free_port()).bully(&["status"]), 1, "no dashboard answers");
    let demo = Demo::start();
    let site = demo.site;
    let says = |arguments: &[&str], text: &str| {
        let outcome = site.bully(arguments);
        outcome.assert_success();
        assert!(outcome.stdout.contains(text), "{arguments:?}: {}", outcome.stdout);
    };
    assert_one_line(&site.bully(&["crash", "9"]), 2, "the members are 1, 2, 3, 4 and 5");
    assert_one_line(&site.bully(&["crash", "../heal"]), 2, "no member");
    assert_one_line(&site.bully(&["smash"]), 2, "no command");
    says(&["crash-coordinator"], "member 4 leads");
    assert_one_line(&site.bully(&["crash", "5"]), 1, "down already");
    says(&["elect", "1"], "member 4 leads");
    says(&["status"], "crashed");
    says(&["partition", "1,2"], "nobody leads");
    assert_one_line(&site.bully(&["status"]), 1, "no member is seen to lead");
    says(&["heal"], "leads in term");
    says(&["recover", "5"], "member 5 leads in term");

    assert_one_line(&site.bully(&["textbook", "maybe"]), 2, "on or off");
    assert_one_line(&site.bully(&["scenario-student"]), 1, "no program plays a member");
    site.post("settings?quorum=false&wait=true");
    assert_one_line(&site.bully(&["partition"]), 1, "led at once");
}

#[test]
fn a_killed_or_frozen_member_raises_no_alarm_and_returns_to_the_lab_s_settings_and_cuts() {
    let demo = Demo::start();
    let site = demo.site;
    site.post("freeze/leader?wait=true");
    site.post("recover/5");
    site.wait_for_leader(5);
    site.post("settings?algorithm=Ring&wait=true");
    site.post("kill/leader?wait=true");
    site.post("cut/5/1?both=false");
    site.post("recover/all");
    let state = site.wait_for_leader(4);
    wait_until("member 5 is told", || {
        let seen = site.state()["scene"]["members"][4]["look"] != "lost";
        seen && {
            let status = demo.member(5, "GET /status");
            status["algorithm"] == "ring" && status["lab"]["cut_out"] == json!([1])
        }
    });
    let failovers = state["timeline"]["failovers"].as_array().unwrap();
    let bases: Vec<_> = failovers.iter().map(|it| it["basis"].as_str().unwrap()).collect();
    assert!(bases.contains(&"the freeze") && bases.contains(&"kill -9"), "{bases:?}");
    assert_eq!(site.state()["timeline"]["overlaps"], json!([]));
}

#[test]
fn a_page_of_another_origin_or_a_rebound_name_cannot_drive_the_lab() {
    require!(has_tools(&["curl"]));
    let demo = Demo::spawn(BINARY, &["--nodes", "1", "--name", "lab.test"]);
    demo.site.wait_for_leader(1);
    let post = |headers: &[&str]| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--include", "--noproxy", "*", "--request", "POST"]);
        curl.args(headers.iter().flat_map(|header| ["--header", header]));
        testkit::run(curl.arg(format!("{}/api/crash/1", demo.site.url())), "").stdout
    };
    let rebound = ["Host: other.test", "Origin: http://other.test"];
    for headers in [&["Origin: http://other.test"][..], &["Origin: null"], &rebound] {
        assert!(post(headers).starts_with("HTTP/1.1 403"), "{headers:?}");
    }
    assert_eq!(demo.site.http("GET /api/crash/1").unwrap().status, 404);
    assert_eq!(demo.member(1, "GET /status")["state"], "leader");
    let answer = post(&["Host: lab.test", "Origin: http://lab.test"]);
    assert!(
        answer.contains("crashed member 1") && answer.contains("default-src 'none'"),
        "{answer}"
    );
}
