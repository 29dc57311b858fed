//! `hustings demo --textbook`.

use std::process::Command;

use serde_json::{Value, json};
use testkit::{has_tools, require, wait_for, wait_until};

use super::classroom::Classroom;
use super::{BINARY, Demo};

fn textbook(flags: &[&str]) -> Demo {
    Demo::spawn(BINARY, &[&["--textbook"], flags].concat())
}

impl Demo {
    fn classroom(&self) -> Classroom<'_> {
        let ports = (1..=5).map(|id| self.base.0 + id).collect();
        Classroom { site: self.site, ports, log: Box::new(|| self.log()) }
    }
}

#[test]
fn terms_count_elections_and_the_log_tells_their_story() {
    require!(has_tools(&["curl"]));
    textbook(&[]).classroom().cascade_by_hand();
}

#[test]
fn nodes_take_plain_json_and_the_last_one_elects_itself() {
    textbook(&[]).classroom().drive_the_nodes_directly();
}

#[test]
fn one_partition_gives_two_coordinators_and_conflicting_writes_and_then_one_leader() {
    require!(has_tools(&["curl"]));
    textbook(&[]).classroom().split_under_both_engines();
}

#[test]
fn the_script_passes_both_scenarios_with_the_textbook_engine() {
    require!(has_tools(&["curl"]));
    let demo = textbook(&[]);
    demo.site.wait_for_rest(5);
    demo.site.pass_scenarios();
}

#[test]
fn a_message_that_cannot_be_taken_gets_its_cause() {
    let demo = textbook(&["--nodes", "3"]);
    let term = demo.site.wait_for_rest(3);
    let class = demo.classroom();
    let refuses = |body: &str, status, cause: &str| {
        let answer = class.ask(1, "POST /message", body);
        assert!(answer.status == status && answer.body.contains(cause), "{body}: {answer:?}");
    };
    refuses("", 400, "not a JSON object");
    refuses(r#"["ELECTION", 2, 1]"#, 400, "not a JSON object");
    refuses(r#"{"type": "OK", "from": 2"#, 400, "EOF");
    refuses(r#"{"type": "HELLO", "from": 2, "term": 1}"#, 400, "expected one of `ELECTION`");
    refuses(r#"{"type": "OK", "from": 2}"#, 400, "missing field `term`");
    refuses(r#"{"type": "OK", "from": "2", "term": 1}"#, 400, "invalid type: string");
    refuses(r#"{"type": "OK", "from": 9, "term": 1}"#, 400, "not a member");
    refuses(r#"{"type": "OK", "from": 1, "term": 1}"#, 400, "which is this member");
    refuses(r#"{"type": "OK", "from": 2, "term": 9007199254740992}"#, 400, "the limit is");
    refuses(&" ".repeat(4097), 413, "4096");
    let ok = r#"{"type": "OK", "from": 2, "term": 1}"#;
    class.ask(1, "POST /cut?members=2", "");
    refuses(ok, 503, "is cut");
    class.ask(1, "POST /crash", "");
    refuses(ok, 503, "crashed");
    let log = demo.log();
    let file = log.split_whitespace().find(|word| word.ends_with("hustings.toml")).unwrap();
    let cli =
        |words: &[&str]| testkit::run(Command::new(BINARY).args(words).args(["-c", file]), "");
    let (status, handover) = (cli(&["status", "--id", "2"]), cli(&["handover", "--id", "3"]));
    assert!(status.stdout.contains("Member 3 leads"), "{status:?}");
    assert!(handover.stderr.contains("the textbook engine only holds elections"), "{handover:?}");
    assert_eq!(demo.member(3, "GET /status")["term"], term);
}

#[test]
fn a_ring_shows_its_ids_and_its_send_to_a_killed_member_which_then_recovers() {
    let demo = textbook(&["--nodes", "3", "--algorithm", "ring"]);
    let site = demo.site;
    let term = site.wait_for_rest(3);
    site.post("kill/3");
    site.post("elect/1");
    site.wait_for_leader(2);
    let title = format!("Member 2 wins term {}", term + 1);
    let flights = wait_for("the election is recorded", || {
        let elections = site.state()["elections"].take();
        let won = elections.as_array()?.iter().find(|it| it["title"] == title)?;
        Some(site.http(&format!("GET /api/elections/{}", won["id"]))?.json()["flights"].take())
    });
    let hop = |it: &Value| json!([it["to"], it["detail"], it["arrived"].is_null()]);
    let lap = flights.as_array().unwrap().iter().filter(|it| it["kind"] == "election").map(hop);
    let expected = json!([[2, "1", false], [3, "1,2", true], [1, "1,2", false]]);
    assert_eq!(lap.collect::<Value>(), expected);

    site.post("recover/3");
    site.wait_for_leader(3);
    wait_until("it has won the next term", || demo.member(1, "GET /status")["term"] == term + 2);
    assert_eq!(demo.log().matches("node 3 term 0  started; waiting").count(), 1);
}

#[test]
fn a_member_that_restarts_after_a_switch_to_the_safe_protocol_never_leads_by_the_textbook() {
    let demo = textbook(&["--nodes", "3"]);
    let site = demo.site;
    site.wait_for_leader(3);
    site.post("kill/3");
    // The dashboard is not told, so it cannot bring the member in line.
    for id in [1, 2] {
        demo.member(id, "POST /settings?textbook=off");
    }
    site.wait_for_leader(2);
    site.post("recover/3?wait=true");
    assert_eq!(demo.member(3, "GET /status")["quorum"], true);
    assert_eq!(site.state()["timeline"]["overlaps"], json!([]));
}
