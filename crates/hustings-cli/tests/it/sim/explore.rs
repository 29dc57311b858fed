//! `sim explore`.

use std::path::Path;

use super::{assert_refused, sim, sim_in};

#[test]
fn a_search_depends_on_its_seeds_and_not_on_its_threads() {
    let tally = |words| {
        let outcome = sim(&format!("explore --runs 70 --json {words}"));
        outcome.assert_success();
        assert_eq!(outcome.stderr, "", "a progress bar is for terminals");
        outcome.json()["tally"].clone()
    };
    let first = tally("--threads 1");
    assert_eq!(first["runs"], 70);
    assert_eq!(first, tally("--threads 3"));
    assert_ne!(first, tally("--seed 70"));
    assert_ne!(first, tally("--algorithm ring"));
    assert!(first["shots"] == 0 && tally("--fencing")["shots"] != 0);
}

#[test]
fn a_seeds_script_replays_its_run() {
    let script = sim("explore --seed 11 --source").stdout;
    let played = sim_in(Path::new("."), "play - --json", &script).json();
    assert_eq!(played["tally"], sim("explore --seed 11 --runs 1 --json").json()["tally"]);
}

#[test]
fn impossible_searches_are_refused() {
    assert_refused(&sim("explore --runs 0"), "--runs");
    assert_refused(&sim("explore --threads 0"), "--threads");
    assert_refused(&sim(&format!("explore --seed {}", u64::MAX)), "lower --seed");
}
