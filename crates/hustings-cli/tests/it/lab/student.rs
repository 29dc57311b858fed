//! A student's own node in the demo.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{Outcome, Signal, has_tools, require, wait_for, wait_until};

use super::{BINARY, Demo, root};

fn example() -> String {
    std::fs::read_to_string(root().join("examples/student/node.py")).unwrap()
}

/// Runs three members, of which `source` plays `replaced`.
fn demo(replaced: &str, source: &str) -> (Demo, TempDir) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("node.py");
    std::fs::write(&file, source).unwrap();
    let flags = ["--textbook", "--nodes", "3", "--replace", replaced, "--", "python3"];
    let demo = Demo::spawn(BINARY, &[&flags[..], &[file.to_str().unwrap()]].concat());
    wait_until("the member is seen", || member(&demo, 2)["program"].is_string());
    (demo, folder)
}

fn member(demo: &Demo, id: usize) -> Value {
    demo.site.state()["scene"]["members"][id - 1].clone()
}

/// What the scenario says of member 2, played by the example with one change.
fn judge_broken(right: &str, wrong: &str) -> Outcome {
    assert_eq!(example().matches(right).count(), 1);
    let (demo, _folder) = demo("2", &example().replace(right, wrong));
    let outcome = demo.site.bully(&["scenario-student"]);
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    outcome
}

#[test]
fn the_example_keeps_every_rule_and_its_messages_are_drawn_and_cut() {
    require!(has_tools(&["curl", "python3"]));
    let (mut demo, _folder) = demo("2,3", &example());
    let site = demo.site;
    let outcome = site.bully(&["scenario-student"]);
    outcome.assert_success();
    assert!(outcome.stdout.contains("2 and 3 kept every rule"), "{outcome:?}");

    site.post("elect/2?wait=true");
    let id = site.state()["elections"].as_array().unwrap().last().unwrap()["id"].clone();
    let flights = site.http(&format!("GET /api/elections/{id}")).unwrap().json()["flights"].take();
    let arrived = flights.as_array().unwrap().iter().filter(|it| it["arrived"].is_number());
    let drawn: Vec<_> = arrived.map(|it| json!([it["from"], it["kind"], it["to"]])).collect();
    for wanted in [json!([2, "election", 3]), json!([3, "ok", 2]), json!([3, "coordinator", 1])] {
        assert!(drawn.contains(&wanted), "{wanted}: {flights}");
    }
    assert!(site.bully(&["partition", "3"]).stdout.contains("2 and 3 both lead"));
    site.bully(&["heal"]).assert_success();

    let tree = demo.process.pid().tree();
    demo.process.pid().signal(Signal::KILL);
    demo.process.wait();
    wait_until("every process is gone", || !tree.iter().any(testkit::Pid::is_alive));
}

#[test]
fn a_node_that_sends_no_ok_is_caught() {
    require!(has_tools(&["curl", "python3"]));
    let outcome = judge_broken(r#"self.send("OK", [sender])"#, "pass");
    assert_eq!(
        outcome.stderr,
        "error: member 2 did not answer ELECTION from 1 with OK within 2s\n"
    );
}

#[test]
fn a_node_that_starts_no_election_when_it_recovers_is_caught() {
    require!(has_tools(&["curl", "python3"]));
    let outcome = judge_broken(r#"os.environ["HUSTINGS_RECOVERED"] == "1""#, "False");
    let words = "error: member 2 started no election when it recovered";
    assert!(outcome.stderr.starts_with(words), "{outcome:?}");
}

#[test]
fn bad_json_and_an_exit_are_named_and_output_stays_text() {
    require!(has_tools(&["python3"]));
    let source = example()
        .replace(r#""from": ID"#, r#""sender": ID"#)
        .replace("node = Node()", "node = Node()\nprint('\\x1b[2J<b>')\nnode.send('OK', [1])");
    let (demo, _folder) = demo("2", &source);
    let mistakes = wait_for("it has ended", || {
        Some(member(&demo, 2)["mistakes"].take()).filter(|mistakes| mistakes[1].is_string())
    });
    assert!(mistakes[0].as_str().unwrap().contains("missing field `from`"), "{mistakes}");
    assert!(mistakes[1].as_str().unwrap().contains("ended (exit status: 1)"), "{mistakes}");
    demo.wait_for_log(r"\u{1b}[2J<b>");
    demo.wait_for_log("HTTP Error 400");
}

#[test]
fn a_wrong_request_for_a_student_s_node_is_refused() {
    for (flags, cause) in [
        ("--textbook --replace 6 -- true", "the members are 1 to 5"),
        ("--replace 3 -- true", "--textbook"),
        ("--textbook --replace 3", "PROGRAM"),
        ("--textbook -- true", "--replace"),
    ] {
        let outcome = testkit::run(Command::new(BINARY).arg("demo").args(flags.split(' ')), "");
        assert!(outcome.code == Some(2) && outcome.stderr.contains(cause), "{outcome:?}");
    }
}
