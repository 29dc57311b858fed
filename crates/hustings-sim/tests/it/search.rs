//! A quick share of the seeded search.

use std::num::NonZero;

use hustings_core::{Bug, Planted};
use hustings_sim::{Script, Search};

pub const THREADS: NonZero<usize> = NonZero::new(2).unwrap();

fn finds_nothing(search: Search) {
    let findings = search.run(0..5000, THREADS, |_| ());
    if let Some(failure) = findings.failure {
        panic!("seed {}:\n{}", failure.seed, failure.script);
    }
    let tally = findings.tally;
    assert_eq!(tally.runs, 5000);
    assert!(tally.leaderships > 2 * tally.runs && tally.past_limits < tally.runs / 20, "{tally:?}");
    assert_eq!(tally.shots > tally.runs / 4, search.fencing, "{tally:?}");
}

#[test]
fn random_faults_break_no_promise() {
    finds_nothing(Search::default());
}

#[test]
fn random_faults_break_no_promise_with_fencing() {
    finds_nothing(Search { fencing: true, ..Search::default() });
}

#[test]
fn a_seed_replays_exactly_from_its_text_and_whether_or_not_it_is_recorded() {
    for seed in 0..100 {
        let search = Search { fencing: seed % 2 == 0, ..Search::default() };
        let outcome = search.script(seed).play();
        assert_eq!(search.script(seed).to_string().parse::<Script>().unwrap().play(), outcome);
        assert_eq!(search.run(seed..seed + 1, THREADS, |_| ()).tally, outcome.tally);
    }
}

#[test]
fn a_failure_is_shrunk_to_a_script_that_replays_it() {
    let search = Search { planted: Planted::new(Bug::EarlyRelease), ..Search::default() };
    let failure = search.run(0..5000, THREADS, |_| ()).failure.unwrap();
    let text = failure.script.to_string();
    assert!(text.lines().count() * 2 < search.script(failure.seed).to_string().lines().count());
    let script: Script = text.parse().unwrap();
    assert_eq!(script.play_planted(search.planted).violation(), Some(&failure.breach));
    assert_eq!(search.run(0..5000, NonZero::<usize>::MIN, |_| ()).failure, Some(failure));
}
