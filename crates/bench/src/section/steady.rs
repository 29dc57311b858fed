//! False failovers on a loaded machine: everyone side by side, for the same minutes.

use std::thread::sleep;
use std::time::Duration;

use testkit::{Violation, check, now};

use crate::load::load_for;
use crate::options::Options;
use crate::report::Goal::AtMost;
use crate::report::Report;
use crate::rig::{self, hustings};
use crate::sample::real;
use crate::trial::ready_or_afresh;

const MORE_LEASES_MS: [u64; 3] = [100, 70, 40];
const UNPRIVILEGED_LEASES_MS: [u64; 2] = [1000, 250];

pub fn run(options: &Options) -> Report {
    let mut everyone = rig::at_defaults(&options.binary);
    everyone.extend(rig::at_their_fastest(&options.binary));
    everyone.extend(MORE_LEASES_MS.map(|lease| hustings::with_lease(&options.binary, lease)));
    everyone
        .extend(UNPRIVILEGED_LEASES_MS.map(|lease| hustings::unprivileged(&options.binary, lease)));
    everyone.retain(|contestant| options.wants(&contestant.name));
    everyone.sort_by_key(|contestant| {
        (
            !contestant.is_ours(),
            contestant.is_ours().then_some(std::cmp::Reverse(contestant.period)),
        )
    });
    let mut rigs: Vec<_> = everyone.iter().map(rig::Contestant::start).collect();
    // One's start may upset another, so they are looked at once all are up.
    for (contestant, rig) in everyone.iter().zip(&mut rigs) {
        ready_or_afresh(contestant, rig);
    }

    let start = now();
    load_for(options.time());
    let end = now();
    sleep(Duration::from_millis(100));

    let mut report = Report::default();
    let mut rows = Vec::new();
    for (contestant, rig) in everyone.iter().zip(&rigs) {
        let runs = rig.recording().runs();
        let is_vacant = runs.iter().all(|run| run.last < end);
        let moves = runs.iter().filter(|run| run.first > start).count() + usize::from(is_vacant);
        let late = |violation: &&Violation| matches!(violation, Violation::Overlap(_, new) if new.first > start);
        let overlaps = check(&runs).iter().filter(late).count();
        let verdict = if moves == 0 { "steady" } else { "not steady" };
        rows.push(vec![
            contestant.name.clone(),
            moves.to_string(),
            overlaps.to_string(),
            verdict.to_owned(),
        ]);
        if contestant.is_ours() && overlaps > 0 {
            report.broken(&format!("{}: {overlaps} overlaps under load", contestant.name));
        }
        if contestant.name == "hustings, lease 50 ms" {
            report.target(
                "False failovers with a lease of 50 ms",
                Some(real(moves)),
                AtMost(0.0),
                "",
            );
        }
    }
    report.paragraph(format!("{} seconds of load.", options.time().as_secs()));
    report.table(&["Elector", "False failovers", "Two jobs at once", ""], &rows);
    report
}
