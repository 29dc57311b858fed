use Kind::{Coordinator, Election, Heartbeat, Ok};

use super::*;

/// What member 3 of five does, or has done to it.
#[derive(Clone, Copy)]
enum Act {
    Sends(Kind, u32, u64),
    Gets(Kind, u32, u64),
    Believes(Option<u32>, u64),
    /// Milliseconds pass, in which it answers for its status.
    Waits(u64),
}
use Act::{Believes, Gets, Sends, Waits};

const FOLLOWS: [Act; 2] = [Gets(Coordinator, 5, 1), Believes(Some(5), 1)];
const ASKS: [Act; 3] = [Believes(None, 2), Sends(Election, 4, 2), Sends(Election, 5, 2)];
const WINS: [Act; 3] = [Sends(Coordinator, 1, 2), Sends(Coordinator, 2, 2), Believes(Some(3), 2)];

fn mistakes(recovered: bool, acts: &[&[Act]]) -> Vec<String> {
    let (id, mut now, mut belief) = (MemberId(3), Instant(0), (None, Term(0)));
    let mut judge = Judge::new(Settings::new(id, (1..=5).map(MemberId).collect()), recovered, now);
    judge.believes(now, None);
    for &act in acts.concat().iter().chain(&[Waits(2100)]) {
        match act {
            Sends(kind, to, term) => {
                judge.sent(now, MemberId(to), &Message::new(kind, id, Term(term)));
            }
            Gets(kind, from, term) => {
                judge.received(now, &Message::new(kind, MemberId(from), Term(term)), belief.1);
            }
            Believes(leader, term) => belief = (leader.map(MemberId), Term(term)),
            Waits(ms) => {
                for _ in 0..ms / 100 {
                    now = now + Duration::from_millis(100);
                    judge.believes(now, belief.0);
                    judge.review(now);
                }
            }
        }
    }
    judge.mistakes()
}

#[test]
fn a_node_that_keeps_the_rules_has_no_mistake() {
    let asked = [Waits(6000), Gets(Election, 1, 2), Sends(Ok, 1, 2)];
    let steps_down = [Gets(Ok, 4, 2), Waits(2000), Gets(Coordinator, 4, 2), Believes(Some(4), 2)];
    let beats = [Waits(2000), Sends(Heartbeat, 1, 2), Waits(2000), Sends(Heartbeat, 1, 2)];
    let straggler = [Gets(Election, 1, 2), Sends(Ok, 1, 2), Sends(Coordinator, 1, 2)];
    let best_case = [Waits(6000), Sends(Election, 4, 2), Waits(2000)];
    let runs: [&[&[Act]]; 3] = [
        &[&FOLLOWS, &asked, &ASKS, &steps_down],
        &[&FOLLOWS, &asked, &ASKS, &[Waits(2000)], &WINS, &beats, &straggler],
        &[&FOLLOWS, &best_case, &WINS],
    ];
    for run in runs {
        assert_eq!(mistakes(false, run), [""; 0]);
    }
    assert_eq!(mistakes(true, &[&ASKS, &steps_down]), [""; 0]);
}

#[test]
fn each_breach_is_named_and_nothing_else() {
    let wait = [Waits(2000)];
    let cases: [(&[&[Act]], &str); 12] = [
        (&[&[Gets(Election, 1, 1)]], "did not answer ELECTION from 1 with OK within 2s"),
        (&[&[Sends(Election, 2, 1)]], "sent ELECTION to 2, which is lower"),
        (&[&[Sends(Ok, 4, 1)]], "sent OK to 4, which had sent it no ELECTION"),
        (&[&[Waits(5000), Gets(Election, 1, 2), Sends(Ok, 1, 2)]], "started none of its own"),
        (&[&WINS], "without sending ELECTION to 4"),
        (&[&ASKS, &WINS], "without waiting 2s for OK"),
        (&[&ASKS, &[Gets(Ok, 4, 2)], &wait, &WINS], "although 4 had answered OK"),
        (&[&ASKS, &wait, &[Sends(Coordinator, 1, 1)]], "in term 1, although 5 had won term 1"),
        (&[&ASKS, &wait], "got no OK within 2s, and sent no COORDINATOR"),
        (&[&[Waits(10_000)]], "heard no coordinator for 11s, and started no election"),
        (&[&ASKS, &wait, &WINS, &[Waits(4000)]], "sends no HEARTBEAT"),
        (&[&[Believes(Some(2), 1), Waits(100), Gets(Coordinator, 4, 2)]], "names no such leader"),
    ];
    for (acts, words) in cases {
        let found = mistakes(false, &[&[&FOLLOWS[..], &[Waits(100)]], acts].concat());
        assert!(found.len() == 1 && found[0].contains(words), "{words}: {found:?}");
    }
    assert!(mistakes(true, &[&FOLLOWS])[0].contains("started no election when it recovered"));
}
