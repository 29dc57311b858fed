//! The script parser.

use std::fmt::Write;

use hustings_sim::{Engine, LESSONS, Script, Search};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn parse(text: &str) -> Script {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

/// Each lesson's words, and some that no script should have.
fn word() -> impl Strategy<Value = String> {
    let odd =
        "repeat end 0 -1 99999999999999999999 1e9 nan% 720h 0s 0..4294967295 | , -> <-> é \n \n";
    let known = LESSONS.iter().map(|it| it.text).flat_map(str::split_whitespace);
    let words: Vec<_> = known.chain(odd.split(' ')).map(str::to_owned).collect();
    prop_oneof![8 => proptest::sample::select(words), 1 => "\\PC{0,6}", 2 => Just("\n".to_owned())]
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(1000)
    })]

    #[test]
    fn a_script_prints_as_text_that_parses_to_it(seed: u64, fencing: bool, safe: bool) {
        let engine = if safe { Engine::Safe } else { Engine::Textbook };
        let text = Search { engine, fencing, ..Search::default() }.script(seed).to_string();
        prop_assert_eq!(parse(&text).to_string(), text);
    }

    #[test]
    fn a_damaged_script_is_taken_or_refused_at_one_of_its_lines(
        seed: u64,
        edits in proptest::collection::vec((any::<prop::sample::Index>(), word()), 1..4),
    ) {
        let text = Search::default().script(seed).to_string();
        let mut words: Vec<_> = text.split_inclusive([' ', '\n']).map(str::to_owned).collect();
        for (index, word) in edits {
            let old = index.get_mut(&mut words);
            *old = word + &old[old.len() - 1..];
        }
        let text = words.concat();
        match text.parse::<Script>() {
            Ok(script) => prop_assert_eq!(parse(&script.to_string()).to_string(), script.to_string()),
            Err(error) => prop_assert!((1..=text.lines().count()).contains(&error.line)),
        }
    }

    #[test]
    fn any_words_are_taken_or_refused_with_a_reason(words in proptest::collection::vec(word(), 0..12)) {
        if let Err(error) = format!("members 3\n{}", words.join(" ")).parse::<Script>() {
            prop_assert!(!error.problem.is_empty());
        }
    }
}

#[test]
fn every_lesson_prints_as_text_that_plays_the_same_on_either_engine() {
    for (lesson, on) in LESSONS.iter().flat_map(|it| [(it, true), (it, false)]) {
        let script = lesson.script().with_quorum(on).with_dropped(vec![3]);
        match script.to_string().parse::<Script>() {
            Ok(again) => assert_eq!(again.play().trace.messages, script.play().trace.messages),
            Err(error) => assert!(!on && error.problem.contains("engine has no"), "{error}"),
        }
    }
}

#[test]
fn a_script_as_people_save_and_type_it_is_the_same_script() {
    let clean = "members 5\nalgorithm chang-roberts\nlease 500ms\nloss 5%\n\
                 partition 1,2 | 3,4,5\ncut 1 -> 2\ncut 1 <-> 3\nwait 1500ms\n";
    let typed = "\u{feff}MEMBERS 5 # five\r\nAlgorithm Chang Roberts\r\n\tLease 500 ms \r\nloss 5 %\r\n\
                 partition 2 1|3, 4, 5\r\nCut 1->2\r\ncut 1 3\r\nwait 1.5S";
    assert_eq!(parse(typed), parse(clean));
}

#[test]
fn a_bad_script_gets_its_line_and_the_mend() {
    for (text, line, mend) in [
        ("", 1, "members 5"),
        ("crash 1", 1, "name the members first"),
        ("members 3\ncarsh 1", 2, "did you mean `crash`?"),
        ("members 3\n\ncrash 4", 3, "the members are 1,2,3"),
        ("members 3\nwait 5", 2, "with its unit"),
        ("members 3\nwait -5s", 2, "with its unit"),
        ("members 3\nlease 1ms\nbegin", 2, "the lease must be from"),
        ("members 3\nbegin\nlease 2s", 3, "reload all"),
        ("members 3\nbegin\nreload all heartbeat 0s", 3, "the heartbeat must be"),
        ("members 3\rbegin\r", 1, "LF or CRLF"),
        ("members 12", 1, "add `voters 1 2 3`"),
        ("members 1 2 3", 1, "`ids` takes a list"),
        ("ids 4 5..3", 1, "listed twice"),
        ("ids 4000000000..0", 1, "from 1 to 100 members"),
        ("members 3\nengine raft", 2, "one of safe, textbook"),
        ("members 3\nlowest-wins on", 2, "add `engine textbook`"),
        ("members 3\nengine textbook\npriority 1 5", 3, "has no priorities"),
        ("members 3\nquorum off\nbegin\njob 3 stuck", 4, "has no jobs"),
        ("members 3\nbegin\nreload 2 quorum off", 3, "reload all"),
        ("members 100\nvoters 1\npreempt 2h\nbegin\nrecover 100\nsettle", 6, "`preempt`"),
        ("members 3\nlose 0", 2, "from 1"),
        ("members 3\nwrite 1", 2, "the value to write is missing"),
        ("members 3\nwrite 1 abcdefghijklmnopqrstu", 2, "limit of 20 letters"),
        ("members 3\noffset 1 -900h", 2, "limit of 720h"),
        ("members 100\nengine textbook\nlease 40ms\nwait 700h", 4, "wait less"),
        (
            "members 100\nvoters 1 2 3\npreempt 24h\nbegin\ncrash 100\nsettle\nrecover 100\nsettle",
            8,
            "`preempt`",
        ),
        ("ids 1 2 2", 1, "listed twice"),
        ("members 3\npartition 1 2", 2, "partition 1 2 | 3"),
        ("members 3\ncut 1 2 link 2", 2, "links 1"),
        ("members 3\ndrop vote", 2, "one of election, ok"),
        ("members 3\nloss 5", 2, "0% to 100%"),
        ("members 3\nrepeat 2\nheal", 2, "no `end`"),
        ("members 3\nend", 2, "no `repeat`"),
        ("members 4000000000", 1, "from 1 to 100 members"),
        ("members 3\nrepeat 9999\nrepeat 9999\nheal\nend\nend", 6, "limit of 100000 steps"),
        ("members 9\nwait 700h", 2, "wait less"),
        ("members 9\nrepeat 1000\nwait 1h\nend", 4, "wait less"),
    ] {
        let error = text.parse::<Script>().unwrap_err();
        assert!(error.line == line && error.problem.contains(mend), "{text:?} gave {error}");
    }
}

#[test]
fn the_longest_script_is_taken_and_a_longer_one_is_refused() {
    let mut text = "members 3\n".to_owned();
    for _ in 0..Script::MAX_STEPS {
        writeln!(text, "wait 1ms").unwrap();
    }
    assert_eq!(parse(&text).play().tally.simulated_ms, Script::MAX_STEPS as u64);
    let error = "#".repeat(Script::MAX_BYTES + 1).parse::<Script>().unwrap_err();
    assert!(error.problem.contains("1 MiB") && error.text.len() <= 100);
}
