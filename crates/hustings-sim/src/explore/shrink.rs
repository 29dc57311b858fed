//! Makes a failing script as short as it can be while it still breaks the same promise.

use std::time::Duration;

use hustings_core::Planted;

use crate::script::{Action, Setup};
use crate::{Breach, Script};

/// The shrunk script and its breach; none if the script breaks nothing.
pub(super) fn shrink(mut script: Script, planted: Planted) -> Option<(Script, Breach)> {
    let violation = |script: &Script| script.run(planted, false).violation().cloned();
    let mut breach = violation(&script)?;
    loop {
        let same = |simpler: Script| {
            let found = violation(&simpler).filter(|found| found.promise == breach.promise)?;
            Some((simpler, found))
        };
        let Some(smaller) = simpler(&script).find_map(same) else { break };
        (script, breach) = smaller;
    }
    script.setup.title = breach.to_string();
    Some((script, breach))
}

/// Every script that is one edit simpler, the boldest edits first.
fn simpler(script: &Script) -> impl Iterator<Item = Script> {
    let edited = |edit: &dyn Fn(&mut Script)| {
        let mut copy = script.clone();
        edit(&mut copy);
        copy
    };
    let length = script.steps.len();
    let sizes = std::iter::successors(Some(length), |size| Some(size / 2)).take_while(|&it| it > 0);
    let cuts = sizes
        .flat_map(move |size| (0..=length - size).rev().step_by(size).map(move |at| at..at + size));
    let fewer_steps = cuts.map(move |cut| edited(&|it| drop(it.steps.drain(cut.clone()))));
    let fewer_settings = (0..script.setup.changes.len())
        .map(move |index| edited(&|it| drop(it.setup.changes.remove(index))));
    let plainer = [
        edited(&|it| it.setup.overrun = Duration::ZERO),
        edited(&|it| it.setup.drain = Setup::default().drain),
        edited(&|it| it.setup.fence = false),
    ];
    let joined_waits = (1..length).map(move |index| {
        edited(&|it| {
            if let [Action::Wait(first, None), Action::Wait(second, None)] =
                [&it.steps[index - 1].action, &it.steps[index].action]
            {
                it.steps[index - 1].action = Action::Wait(*first + *second, None);
                it.steps.remove(index);
            }
        })
    });
    let all = fewer_steps.chain(fewer_settings).chain(plainer).chain(joined_waits);
    all.filter(move |it| it != script && it.to_string().parse::<Script>().is_ok())
}
