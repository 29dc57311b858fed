//! Each planted bug is caught: by its script in `tests/planted`, or else by the seeded search.

use hustings_core::{Bug, Planted};
use hustings_sim::{Breach, Promise, Search};

use crate::scripts::scripts_in;
use crate::search::THREADS;

/// The promise that catches a bug, where that is neither P1 nor P2.
const fn caught_by(bug: Bug) -> Option<Promise> {
    match bug {
        // A winner waits out the grants that its voters recall, even those that they have dropped.
        // That keeps these bugs from P1, so they show as two leases at once.
        Bug::ReleaseById | Bug::NoQuiet | Bug::NoQuietForSelf | Bug::RenewOverrides => {
            Some(Promise::R1)
        }
        Bug::GraceWhenReplaced => Some(Promise::R11),
        Bug::SlowUnnoticed => Some(Promise::P3),
        _ => None,
    }
}

fn is_named(bug: Bug, name: &str) -> bool {
    format!("{bug:?}").eq_ignore_ascii_case(&name.replace('-', ""))
}

fn is_unsafe(breach: &Breach) -> bool {
    breach.limit.is_none() && matches!(breach.promise, Promise::P1 | Promise::P2)
}

#[test]
fn each_schedule_is_safe_until_its_bug_is_planted() {
    let mut missed = Vec::new();
    for (name, script) in scripts_in("tests/planted") {
        let bug = Bug::ALL.into_iter().find(|&bug| is_named(bug, &name)).unwrap();
        let sound = script.play();
        assert!(sound.passed(), "{name} fails with no bug:\n{}", sound.trace);
        let outcome = script.play_planted(Planted::new(bug));
        let caught = outcome.violation().is_some_and(|it| Some(it.promise) == caught_by(bug));
        if !(caught || outcome.breaches.iter().any(is_unsafe)) {
            missed.push(format!("{name}:\n{}", outcome.trace));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn the_search_finds_each_bug_that_has_no_schedule() {
    let scripts = scripts_in("tests/planted");
    for bug in Bug::ALL {
        if scripts.iter().any(|(name, _)| is_named(bug, name)) {
            continue;
        }
        let planted = Planted::new(bug);
        let search = Search { planted, fencing: bug == Bug::FailedShotCounts, ..Search::default() };
        let mut seeds = 0..50_000;
        // A bug may first show as a lesser fault; go on until it breaks P1 or P2.
        loop {
            let found = search.run(seeds.clone(), THREADS, |_| ()).failure;
            let seed = found.unwrap_or_else(|| panic!("{bug:?} was not caught")).seed;
            if search.script(seed).play_planted(planted).breaches.iter().any(is_unsafe) {
                break;
            }
            seeds.start = seed + 1;
        }
    }
}
