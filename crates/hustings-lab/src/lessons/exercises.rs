//! Elections that stop part of the way. No answer is stored: the page checks against the run.

use hustings_core::Algorithm::{self, Bully, ChangRoberts, Ring};
use hustings_core::MemberId;

use super::Run;
use super::election::{Rule, Setup};

pub struct Exercise {
    pub name: &'static str,
    pub title: &'static str,
    start: Start,
}

struct Start {
    algorithm: Algorithm,
    ids: &'static [u32],
    dead: &'static [u32],
    notices: &'static [u32],
    rules: &'static [Rule],
    /// How many message delays are shown.
    shown: u32,
}

const FIVE: Start = Start {
    algorithm: Bully,
    ids: &[1, 2, 3, 4, 5],
    dead: &[5],
    notices: &[3],
    rules: &[],
    shown: 0,
};
const SHUFFLED: Start = Start { ids: &[3, 32, 5, 80, 6], dead: &[], notices: &[3], ..FIVE };

pub const EXERCISES: &[Exercise] = &[
    Exercise { name: "bully-five", title: "Bully among five", start: FIVE },
    Exercise {
        name: "bully-lowest",
        title: "Bully: the lowest notices",
        start: Start { ids: &[1, 2, 3, 4, 5, 6], dead: &[6], notices: &[1], shown: 2, ..FIVE },
    },
    Exercise {
        name: "bully-two-dead",
        title: "Bully: two are dead",
        start: Start { ids: &[0, 1, 2, 3, 4, 5, 6, 7], dead: &[6, 7], shown: 2, ..FIVE },
    },
    Exercise {
        name: "bully-lowest-wins",
        title: "Bully: the lowest id wins",
        start: Start { dead: &[1], notices: &[4], rules: &[Rule::LowestWins], ..FIVE },
    },
    Exercise {
        name: "ring-list",
        title: "Ring: the list grows",
        start: Start { algorithm: Ring, shown: 1, ..SHUFFLED },
    },
    Exercise {
        name: "ring-skip",
        title: "Ring: a dead successor",
        start: Start { algorithm: Ring, notices: &[2], shown: 2, ..FIVE },
    },
    Exercise {
        name: "ring-two-starters",
        title: "Ring: two start at once",
        start: Start { algorithm: Ring, notices: &[3, 80], shown: 4, ..SHUFFLED },
    },
    Exercise {
        name: "chang-roberts-one",
        title: "Chang-Roberts: pass it on, or replace it",
        start: Start { algorithm: ChangRoberts, shown: 1, ..SHUFFLED },
    },
    Exercise {
        name: "chang-roberts-rising",
        title: "Chang-Roberts: all start, and ids rise",
        start: Start { algorithm: ChangRoberts, dead: &[], notices: FIVE.ids, ..FIVE },
    },
    Exercise {
        name: "chang-roberts-falling",
        title: "Chang-Roberts: all start, and ids fall",
        start: Start {
            algorithm: ChangRoberts,
            ids: &[5, 4, 3, 2, 1],
            dead: &[],
            notices: FIVE.ids,
            shown: 2,
            ..FIVE
        },
    },
];

impl Exercise {
    /// The heading that it stands under.
    pub const fn topic(&self) -> &'static str {
        if matches!(self.start.algorithm, Bully) { "Bully" } else { "The rings" }
    }

    pub fn run(&self) -> Result<Run, String> {
        let Start { algorithm, ids, dead, notices, rules, shown } = self.start;
        let [ids, dead, notices] =
            [ids, dead, notices].map(|ids| ids.iter().copied().map(MemberId).collect());
        let setup =
            Setup { algorithm, ids, dead, notices, rules: rules.into(), ..Setup::default() };
        let mut run = setup.run(&[])?;
        run.recording.title = self.title.into();
        Ok(Run { pause: Some(shown.into()), ..run })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_exercise_leaves_something_to_be_sent() {
        for exercise in EXERCISES {
            let Run { recording, pause, .. } = exercise.run().unwrap();
            let mut later = recording.flights.iter().filter(|it| Some(it.flight.at) > pause);
            assert!(later.any(|it| it.counted), "{}", exercise.name);
        }
    }
}
