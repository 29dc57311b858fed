//! The health check: a member whose check fails does not lead.

mod probe;

use std::sync::Arc;

use hustings::HealthCheck;
use hustings_core::{Health, HostEvent};
use probe::Outcome;
pub use probe::check_program;
use tokio::time::{MissedTickBehavior, interval};

use super::Member;

/// The verdict, and how many checks in a row have said otherwise.
#[derive(Clone, Copy, Debug)]
struct Verdict {
    health: Health,
    dissent: u32,
}

impl Verdict {
    /// Takes a result, and says whether the verdict has changed. The first result decides alone.
    fn note(&mut self, passed: bool, rise: u32, fall: u32) -> bool {
        let (result, needed) =
            if passed { (Health::Passing, rise) } else { (Health::Failing, fall) };
        self.dissent = if result == self.health { 0 } else { self.dissent + 1 };
        let changes = self.health == Health::Pending || self.dissent >= needed.max(1);
        if changes {
            *self = Self { health: result, dissent: 0 };
        }
        changes
    }
}

/// Runs whichever check the settings have. A new check inherits the verdict, so that a reload by
/// itself moves nothing.
pub async fn watch(member: Arc<Member>) {
    let mut setups = member.setups.subscribe();
    let mut check = member.setup().config.health.clone();
    let health = if check.is_some() { Health::Pending } else { Health::Passing };
    let mut verdict = Verdict { health, dissent: 0 };
    loop {
        tokio::select! {
            () = repeat(&member, check.as_ref(), &mut verdict) => {}
            _ = setups.wait_for(|setup| setup.config.health != check) => {}
        }
        check.clone_from(&member.setup().config.health);
        verdict.dissent = 0;
    }
}

/// Never ends. Checks do not overlap.
async fn repeat(member: &Member, check: Option<&HealthCheck>, verdict: &mut Verdict) {
    let Some(check) = check else {
        if verdict.note(true, 1, 1) {
            announce(member, Outcome::new(true, "there is no check".to_owned()));
        }
        return std::future::pending().await;
    };
    let mut ticks = interval(check.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let result = probe::run(check, member.elector.id()).await;
        if verdict.note(result.passed, check.rise, check.fall) {
            announce(member, result);
        }
    }
}

fn announce(member: &Member, Outcome { passed: passing, detail, output }: Outcome) {
    member.tally().sickness = (!passing).then(|| detail.clone());
    member.tally().check_output = output;
    member.elector.emit(HostEvent::HealthChanged { passing, detail });
    member.elector.set_health(if passing { Health::Passing } else { Health::Failing });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict after each result, where `+` passes, with a rise of 2 and a fall of 3.
    fn verdicts(results: &str) -> String {
        let mut verdict = Verdict { health: Health::Pending, dissent: 0 };
        let step = |result| {
            verdict.note(result == '+', 2, 3);
            if verdict.health == Health::Passing { '+' } else { '-' }
        };
        results.chars().map(step).collect()
    }

    #[test]
    fn the_first_result_decides_and_later_ones_count_only_in_a_row() {
        assert_eq!(verdicts("+--+---+-++"), "++++++----+");
        assert_eq!(verdicts("-++"), "--+");
    }
}
