//! Plays a script from its first line to its last.

use std::ops::AddAssign;

use hustings_core::Planted;
use serde::Serialize;

use crate::script::Action;
use crate::world::World;
use crate::{Breach, NoteKind, Script, Trace};

/// How much happened, in one run or in many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Runs played.
    pub runs: u64,
    /// Simulated time.
    pub simulated_ms: u64,
    /// Messages sent.
    pub messages: u64,
    /// Faults and requests.
    pub faults: u64,
    /// Times that a member started its duties.
    pub leaderships: u64,
    /// Hosts powered off by a fence device.
    pub shots: u64,
    /// Runs in which a promise gave way past one of its stated limits.
    pub past_limits: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.simulated_ms += other.simulated_ms;
        self.messages += other.messages;
        self.faults += other.faults;
        self.leaderships += other.leaderships;
        self.shots += other.shots;
        self.past_limits += other.past_limits;
    }
}

/// What came of a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Outcome {
    /// The promises that did not hold, each at its first breach.
    pub breaches: Vec<Breach>,
    /// The script's expectations that were not met.
    pub unmet: Vec<String>,
    /// How much happened.
    pub tally: Tally,
    /// The story and the messages.
    pub trace: Trace,
}

impl Outcome {
    /// The first promise that was broken within its stated limits.
    #[must_use]
    pub fn violation(&self) -> Option<&Breach> {
        self.breaches.iter().find(|breach| breach.limit.is_none())
    }

    /// Whether every promise was kept and every expectation met.
    #[must_use]
    pub fn passed(&self) -> bool {
        self.violation().is_none() && self.unmet.is_empty()
    }
}

impl Script {
    /// Plays the script on real nodes. The same script always has the same outcome.
    #[must_use]
    pub fn play(&self) -> Outcome {
        self.play_planted(Planted::default())
    }

    /// Plays the script on nodes that have a bug planted in them.
    #[must_use]
    pub fn play_planted(&self, planted: Planted) -> Outcome {
        self.run(planted, true)
    }

    /// Unrecorded, the outcome has an empty trace, and the run ends at the first violation.
    pub(crate) fn run(&self, planted: Planted, recorded: bool) -> Outcome {
        let mut world = World::new(&self.setup, planted, recorded);
        let mut unmet = Vec::new();
        let story = self.steps.iter().rposition(|step| step.action == Action::Begin);
        for (index, step) in self.steps.iter().enumerate() {
            if index == story.map_or(0, |begin| begin + 1) {
                world.lose(&self.setup.dropped);
            }
            unmet.extend(world.act(step));
            if world.is_spent() {
                let (line, limit) = (step.line, world.budget);
                let text = format!(
                    "line {line}: the run reached its limit at {limit} messages; \
                     wait less, or use a shorter `preempt` or fewer members"
                );
                world.note(NoteKind::Breach, None, || text.clone());
                unmet.insert(0, text);
                break;
            }
            if !recorded && world.judge.breaches.iter().any(|breach| breach.limit.is_none()) {
                break;
            }
        }
        world.audit();
        let breaches = world.judge.breaches;
        let tally = Tally {
            runs: 1,
            simulated_ms: world.now / 1_000_000,
            past_limits: breaches.iter().any(|breach| breach.limit.is_some()).into(),
            ..world.tally
        };
        let trace = world.record.map_or_default(|record| record.finish(world.now));
        Outcome { breaches, unmet, tally, trace }
    }
}
