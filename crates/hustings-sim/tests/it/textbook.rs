//! The textbook engine, played by scripts.

use hustings_core::{Algorithm, Bug, MemberId, Planted};
use hustings_sim::{Engine, Flight, Lesson, NoteKind, Promise, Script, Search, Trace};

use crate::search::THREADS;

/// Plays a script that must pass, on the textbook engine.
#[track_caller]
fn play(script: &str) -> Trace {
    let outcome = crate::play(&format!("engine textbook\n{script}"));
    assert!(outcome.passed(), "{script}\n{}", outcome.trace);
    outcome.trace
}

/// Each winner with its term, in order.
fn wins(trace: &Trace) -> Vec<(u32, u64)> {
    let wins = trace.notes.iter().filter(|note| note.text == "I win");
    wins.map(|note| (note.member.unwrap().0, note.term.unwrap().0)).collect()
}

fn time_of(trace: &Trace, text: &str) -> u64 {
    trace.notes.iter().find(|note| note.text == text).unwrap().at_us / 1000
}

fn main_messages(trace: &Trace) -> Vec<&Flight> {
    trace.messages.iter().filter(|flight| !flight.routine).collect()
}

/// Each algorithm, under several kinds of luck, with messages that overtake each other.
fn conditions() -> impl Iterator<Item = String> {
    let setup =
        |(algorithm, seed)| format!("algorithm {algorithm}\nseed {seed}\nlatency 1ms to 9ms");
    Algorithm::ALL.into_iter().flat_map(|it| (0..20).map(move |seed| (it, seed))).map(setup)
}

#[test]
fn the_log_tells_the_election_a_line_a_step() {
    let trace = play("members 5\nbegin\ncrash 5\nnotice 3\nsettle");
    let events = trace.notes.iter().filter(|note| note.kind == NoteKind::Event);
    let told = events.map(|note| {
        assert_eq!(note.term.unwrap().0, 2, "{note}");
        format!("{} {} {}", note.at_us / 1000, note.member.unwrap(), note.text)
    });
    let story = [
        "0 3 coordinator 5 appears dead",
        "0 3 starting election",
        "0 3 sent ELECTION to 4 and 5",
        "1 4 received ELECTION from 3",
        "1 4 sent OK to 3",
        "1 4 starting election",
        "1 4 sent ELECTION to 5",
        "2 3 got OK from 4, stepping down",
        "2001 4 no answer from 5",
        "2001 4 I win",
        "2001 4 broadcasting COORDINATOR",
        "2002 1 4 is the new coordinator",
        "2002 2 4 is the new coordinator",
        "2002 3 4 is the new coordinator",
    ];
    assert_eq!(told.collect::<Vec<_>>(), story);
}

#[test]
fn a_silent_coordinator_is_given_up_six_seconds_after_its_last_heartbeat() {
    let trace = play("members 5\nbegin\nwait 9s for heartbeat\ncrash 5\nsettle");
    let silence = time_of(&trace, "coordinator 5 appears dead") - time_of(&trace, "crash 5");
    assert!((6000..=6301).contains(&silence), "{silence}");
}

#[test]
fn terms_count_the_elections_of_a_cascade() {
    for setup in conditions() {
        let trace = play(&format!(
            "members 5\n{setup}\nsettle\ncrash 5\nsettle\ncrash 4\nsettle\nwait 5s\nrecover 5\nwait 30s"
        ));
        assert_eq!(wins(&trace), [(5, 1), (4, 2), (3, 3), (5, 4)], "{setup}\n{trace}");
    }
}

#[test]
fn the_highest_bullies_its_way_back_within_a_round_trip_even_if_it_has_lost_its_term() {
    let trace =
        play("members 5\nbegin\nwipe 5\nsettle\nwait 3s\nrecover 5\nwait 3ms\nexpect leader 5");
    assert_eq!(wins(&trace), [(4, 2), (5, 3)]);
}

#[test]
fn the_last_member_elects_itself() {
    for setup in conditions() {
        play(&format!("members 5\n{setup}\nbegin\ncrash 2 3 4 5\nsettle\nexpect leader 1"));
    }
}

#[test]
fn two_coordinators_that_meet_settle_with_one_election() {
    for (setup, sides) in
        conditions().flat_map(|it| [(it.clone(), "1 2 3 | 4 5"), (it, "1 4 | 2 3 5")])
    {
        let trace = play(&format!(
            "members 5\n{setup}\nsettle\npartition {sides}\nsettle\nwait 20s\nbegin\nheal\nwait 30s\n\
             expect leader 5\nmark\nwait 30s\nexpect sent 0 election\nexpect sent 0 coordinator"
        ));
        assert_eq!(wins(&trace), [(5, 3)], "{setup}\n{trace}");
    }
}

#[test]
fn when_the_winner_dies_during_its_election_the_next_wins_after_its_wait() {
    for members in [4, 5] {
        let (next, winner) = (members - 1, members - 2);
        let trace = play(&format!(
            "members {members}\nbegin\ncrash {members}\nelect 1\nwait 2ms\ncrash {next}\nsettle"
        ));
        assert_eq!(wins(&trace), [(winner, 2)]);
        assert_eq!(time_of(&trace, "I win") / 1000, 5 + 2, "the waits for COORDINATOR and for OK");
    }
}

#[test]
fn a_ring_keeps_the_scripts_order_on_either_engine() {
    let script: Script =
        "ids 3 32 5 80 6\nalgorithm ring\nbegin\nelect 3\nwait 50ms".parse().unwrap();
    for engine in [Engine::Textbook, Engine::Safe] {
        let trace = script.clone().with_engine(engine).play().trace;
        assert_eq!(trace.members, [3, 32, 5, 80, 6].map(MemberId));
        let lap = trace.messages.iter().filter(|flight| flight.kind == "election");
        assert_eq!(
            lap.clone().map(|it| it.to.0).collect::<Vec<_>>(),
            [32, 5, 80, 6, 3],
            "{engine}"
        );
        assert_eq!(lap.clone().next_back().unwrap().ids, trace.members);
    }
}

#[test]
fn the_lesson_of_fifteen_messages_has_fifteen_and_tells_them_in_order() {
    let trace = Lesson::find("fifteen-messages").unwrap().trace(None);
    let messages = main_messages(&trace);
    assert_eq!((messages.len(), messages.iter().filter(|it| it.dead).count()), (15, 3));
    assert!(time_of(&trace, "coordinator 7 appears dead") < time_of(&trace, "I win"));
    assert_eq!(wins(&trace), [(6, 2)]);
}

#[test]
fn the_lowest_id_may_win() {
    for setup in conditions().step_by(10) {
        let body = "settle\ncrash 1\nsettle\nwait 5s\nrecover 1\nsettle";
        let trace = play(&format!("members 4\nlowest-wins on\n{setup}\n{body}"));
        assert_eq!(wins(&trace), [(1, 1), (2, 2), (1, 3)]);
    }
}

#[test]
fn with_a_single_timeout_jitter_restarts_elections() {
    let restarts = |option| {
        let restarted = |seed: &u32| {
            let body = "latency 1ms to 9ms\nbegin\ncrash 5\nnotice 1\nsettle";
            let trace = play(&format!("members 5\nseed {seed}\nsingle-timeout {option}\n{body}"));
            trace.notes.iter().any(|note| note.text == "no COORDINATOR came")
        };
        (0..100).filter(restarted).count()
    };
    assert!(restarts("on") > 50 && restarts("off") == 0, "{}", restarts("on"));
}

#[test]
fn a_message_is_lost_by_its_number() {
    let body = "members 5\nbegin\ncrash 5\nnotice 3\nsettle";
    let (whole, lossy) = (play(body), play(&format!("lose 3\n{body}")));
    let (sent, lost) = (main_messages(&whole)[2], main_messages(&lossy)[2]);
    assert_eq!((sent.kind, &Flight { lost: true, ..sent.clone() }), ("ok", lost));
    assert_eq!((wins(&whole), wins(&lossy)[0]), (vec![(4, 2)], (3, 2)));
    let script: Script = format!("engine textbook\n{body}").parse().unwrap();
    assert_eq!(script.with_dropped(vec![2]).play().trace.messages, lossy.messages);
}

#[test]
fn the_older_switches_choose_this_engine_at_the_default_pace() {
    for switch in ["quorum off", "textbook on", "textbook on\nquorum on"] {
        let body =
            "begin\ncrash 5\nwait 700ms\nelect 1\nwait 2ms\ncrash 4\nsettle\nexpect leader 3";
        let outcome = crate::play(&format!("members 5\npreempt 2s\n{switch}\n{body}"));
        assert!(outcome.passed(), "{}", outcome.trace);
        assert_eq!((outcome.trace.engine, outcome.trace.lease_ms), (Engine::Textbook, 1000));
    }
}

#[test]
fn one_script_shows_the_same_partition_on_both_engines() {
    let split = "settle\npartition 1 2 3 | 4 5\nwait 3s";
    let outcome = crate::play(&format!(
        "members 5\n{split}\nexpect leader 3\nheal\nreload all quorum off\n{split}\n\
         expect leaders 3 5\nheal\nreload all engine safe\n{split}\nexpect leader 3"
    ));
    assert!(outcome.passed(), "{}", outcome.trace);
}

#[test]
fn a_hundred_members_need_no_list_of_voters() {
    play(
        "members 100\nbegin\ncrash 100\nsettle\nexpect leader 99\nrecover 100\nsettle\nexpect leader 100",
    );
}

fn search(planted: Planted) -> Search {
    Search { engine: Engine::Textbook, planted, ..Search::default() }
}

#[test]
fn after_random_faults_each_side_follows_its_highest_live_member() {
    let findings = search(Planted::default()).run(0..5000, THREADS, |_| ());
    if let Some(failure) = findings.failure {
        panic!("seed {}:\n{}", failure.seed, failure.script);
    }
    assert!(findings.tally.leaderships > 2 * 5000, "{:?}", findings.tally);
}

#[test]
fn the_search_finds_each_planted_bug() {
    for bug in Bug::TEXTBOOK {
        let failure = search(Planted::new(bug)).run(0..500, THREADS, |_| ()).failure.unwrap();
        assert_eq!(failure.breach.promise, Promise::OneCoordinator);
        assert!(failure.script.play().passed(), "{bug:?}:\n{}", failure.script);
    }
}
