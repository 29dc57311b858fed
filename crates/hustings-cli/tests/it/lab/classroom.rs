//! What a teacher does with the classroom cluster, to be done on the demo and on Compose alike.

use std::net::Ipv4Addr;
use std::time::Duration;

use serde_json::{Value, json};
use testkit::{PATIENCE, Response, holds_for, wait_for, wait_until};

use super::Site;

/// Five textbook nodes and their dashboard.
pub struct Classroom<'a> {
    pub site: Site,
    /// The ports of nodes 1 to 5.
    pub ports: Vec<u16>,
    /// Gives all that the nodes have logged.
    pub log: Box<dyn Fn() -> String + 'a>,
}

/// A line of the story: its time in milliseconds, the node, the term and the words.
type Line = (i64, u32, u64, String);

fn parse(line: &str) -> Option<Line> {
    let (time, rest) = line.split_once(" node ")?;
    let time = time.split_whitespace().last().filter(|time| time.len() == 24)?;
    let (node, rest) = rest.split_once(" term ")?;
    let (term, words) = rest.split_once("  ")?;
    let time = time.parse::<jiff::Timestamp>().ok()?.as_millisecond();
    Some((time, node.parse().ok()?, term.parse().ok()?, words.trim_end().to_owned()))
}

fn leads(id: u32, term: u64) -> String {
    format!("member {id} leads in term {term}")
}

impl Classroom<'_> {
    pub fn ask(&self, id: usize, line: &str, body: &str) -> Response {
        let address = (Ipv4Addr::LOCALHOST, self.ports[id - 1]).into();
        testkit::request(address, line, body, PATIENCE).unwrap()
    }

    fn status(&self, id: usize) -> Value {
        self.ask(id, "GET /status", "").json()
    }

    fn story(&self) -> Vec<Line> {
        (self.log)().lines().filter_map(parse).collect()
    }

    /// Waits until a node has logged these lines in this order and term, and gives their times.
    #[track_caller]
    fn told(&self, node: u32, term: u64, lines: &[&str]) -> Vec<i64> {
        wait_for(&format!("node {node} logs {lines:?} in term {term}"), || {
            let mut own = self.story().into_iter().filter(|it| (it.1, it.2) == (node, term));
            lines.iter().map(|words| Some(own.find(|it| it.3.ends_with(words))?.0)).collect()
        })
    }

    /// Runs `bully.sh`, which must succeed and tell of no other leader than `leads`.
    #[track_caller]
    fn bully(&self, command: &str, leads: &str) {
        let outcome = self.site.bully(&command.split(' ').collect::<Vec<_>>());
        outcome.assert_success();
        let told: Vec<_> = outcome.stdout.lines().filter(|line| line.contains(" lead")).collect();
        assert!(told.first().is_some_and(|line| line.contains(leads)), "{command}: {outcome:?}");
    }

    /// From the first start: 5 wins first, two crashes and a recovery take one term each, and the
    /// log tells the story.
    pub fn cascade_by_hand(&self) {
        // On a host that is too busy to answer in 2 s, the first election is not the only one.
        let term = self.site.wait_for_rest(5);
        let first = self.story().into_iter().filter(|it| it.3 == "I win").min().unwrap();
        assert_eq!((first.1, first.2), (5, 1));
        for id in 1..=5 {
            let status = self.status(id);
            let seen = json!([status["leader"], status["term"], status["quorum"]]);
            assert_eq!(seen, json!([5, term, false]), "{status}");
        }
        let wait = |id| {
            let line =
                self.story().into_iter().find(|it| it.1 == id && it.3.contains("; waiting"))?;
            line.3.split(' ').find_map(|word| word.parse::<u32>().ok())
        };
        let waits: Vec<_> = wait_for("each node tells of its wait", || (1..=5).map(wait).collect());
        assert!(waits.is_sorted_by(|lower, higher| lower > higher), "{waits:?}");

        self.bully("crash-coordinator", &leads(4, term + 1));
        let three =
            ["starting election", "sent ELECTION to 4 and 5", "got OK from 4, stepping down"];
        self.told(3, term + 1, &three);
        self.told(4, term + 1, &["received ELECTION from 3", "sent OK to 3"]);
        let four = ["starting election", "no answer from 5", "I win", "broadcasting COORDINATOR"];
        let times = self.told(4, term + 1, &four);
        assert!(times[1] - times[0] >= 1500, "the wait for OK is 2 s: {times:?}");
        for id in 1..=3 {
            self.told(id, term + 1, &["4 is the new coordinator"]);
        }
        let noticed =
            self.story().into_iter().rfind(|it| it.3.ends_with("coordinator 5 appears dead"));
        let silence = noticed.unwrap().0 - self.told(5, term, &["crashed"])[0];
        assert!(silence >= 3500, "6 s from the last heartbeat, which is under 2 s old: {silence}");

        self.bully("crash 4", &leads(3, term + 2));
        self.bully("recover 5", &leads(5, term + 3));
        // For 2 s after an election, an ELECTION is taken for a straggler of it.
        self.site.wait_for_rest(5);
        self.bully("recover 4", &leads(5, term + 4));
        self.told(4, term + 2, &["starting election", "sent ELECTION to 5"]);
        self.site.wait_for_rest(5);
        self.bully("elect 2", &leads(5, term + 5));
        assert_eq!(self.site.state()["timeline"]["overlaps"], json!([]));
    }

    /// With all five up: each node's own port takes messages and orders, and the last one leads.
    pub fn drive_the_nodes_directly(&self) {
        let post = |id, path: &str, body: Value| {
            let answer = self.ask(id, &format!("POST /{path}"), &body.to_string());
            assert_eq!(answer.status, 200, "{answer:?}");
        };
        let term = self.site.wait_for_rest(5);
        post(4, "message", json!({ "type": "ELECTION", "from": 3, "term": term + 1 }));
        self.told(4, term + 1, &["received ELECTION from 3", "sent OK to 3", "starting election"]);
        self.told(1, term + 1, &["5 is the new coordinator"]);
        post(1, "message", json!({ "type": "OK", "from": 2, "term": term + 1 }));
        post(1, "message", json!({ "type": "HEARTBEAT", "from": 5, "term": term + 1 }));
        post(5, "message", json!({ "type": "COORDINATOR", "from": 2, "term": term + 2 }));
        self.told(1, term + 3, &["5 is the new coordinator"]);

        (2..=5).for_each(|id| post(id, "crash", json!({})));
        post(1, "election", json!({}));
        wait_until("the last node elects itself", || self.status(1)["state"] == "leader");
        (2..=5).for_each(|id| post(id, "recover", json!({})));
        self.site.wait_for_leader(5);
    }

    fn store(&self) -> Value {
        self.site.state()["store"].take()
    }

    /// The same partition gives two coordinators, then one leader, then two; a heal gives one.
    pub fn split_under_both_engines(&self) {
        self.site.wait_for_rest(5);
        let split = self.site.bully(&["partition", "4,5"]);
        assert!(split.stdout.contains("3 and 5 both lead"), "{split:?}");
        assert!(split.code == Some(1) && split.stderr.contains("led at once"), "{split:?}");
        let cuts = self.site.state()["scene"]["cuts"].take();
        let writes = wait_for("a seat is sold twice, and a write is refused", || {
            let store = self.store();
            let latest: Vec<_> =
                store["writes"].as_array()?.iter().rev().take(4).cloned().collect();
            let has = |key: &str, outcome| latest.iter().any(|write| write[key] == outcome);
            (has("plain", "conflict") && has("fenced", "refused")).then_some(latest)
        });
        for write in &writes {
            let expected = if write["member"] == 5 { ["taken", "refused"] } else { ["taken"; 2] };
            assert!(expected.contains(&write["fenced"].as_str().unwrap()), "{writes:?}");
        }
        assert!(self.site.bully(&["writes"]).stdout.contains("refused its stale term"));

        self.bully("textbook off", "member 3 leads");
        wait_for("the minority says why it has no leader", || {
            let status = self.ask(5, "GET /status", "").json();
            (status["members"][4]["reason"] == "no_majority").then_some(())
        });
        assert_eq!(self.site.state()["scene"]["cuts"], cuts);
        let store = wait_for("the one leader writes", || {
            Some(self.store()).filter(|store| store["writes"][1].is_object())
        });
        assert_eq!(json!([store["conflicts"], store["refused"]]), json!([0, 0]), "{store}");
        let sealed_only = self.ask(1, "POST /message", r#"{"type": "OK", "from": 2, "term": 1}"#);
        assert!(sealed_only.status == 409 && sealed_only.body.contains("safe"), "{sealed_only:?}");

        assert!(self.site.bully(&["textbook", "on"]).stdout.contains("3 and 5 both lead"));
        let term = self.status(3)["term"].as_u64().unwrap() + 1;
        self.bully("heal", &leads(5, term));
        let elections = || self.site.state()["elections"].as_array().unwrap().last().cloned();
        let last =
            wait_for("the election is over", || elections().filter(|it| it["open"] == false));
        holds_for(Duration::from_secs(5), "nothing but heartbeats follows", || {
            elections().as_ref() == Some(&last) && self.status(5)["term"] == term
        });
    }
}
