//! The scripts that are built in, for teaching.

use hustings_core::Algorithm;

use crate::{Script, Trace};

/// A built-in script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lesson {
    /// What `hustings sim play` knows it by.
    pub name: &'static str,
    /// The heading that it stands under.
    pub topic: &'static str,
    /// Something to ask the class afterwards.
    pub question: &'static str,
    /// The script.
    pub text: &'static str,
}

macro_rules! lessons {
    ($($topic:literal { $($name:literal: $question:literal,)* })*) => {
        &[$($(Lesson {
            name: $name,
            topic: $topic,
            question: $question,
            text: include_str!(concat!("../lessons/", $name, ".sim")),
        },)*)*]
    };
}

/// Every lesson, in the order of a course.
pub const LESSONS: &[Lesson] = lessons! {
    "The algorithms" {
        "bully": "Why must 4 wait, when it is the highest that is alive?",
        "fifteen-messages": "How many messages would it take if 0 had noticed first?",
        "best-case": "What happens if 5 was only slow, and not dead?",
        "winner-dies": "Why must the wait for COORDINATOR be longer than the wait for OK?",
        "ring": "What does it cost if all four notice at once?",
        "chang-roberts": "Which order of the ids makes it dearest?",
        "recovery": "What does the cluster gain when 5 takes the lead back, and what does it lose?",
    }
    "What goes wrong" {
        "split-brain": "Can either side tell a partition from a crash?",
        "flapping": "How often does the lead move for each crash?",
        "stuck-leader": "Who could stop the old job, if its own host cannot?",
    }
    "What leaders are for" {
        "lock-server": "What if the holder's word reaches the new coordinator late?",
        "two-primaries": "Which booking should survive, and could anyone decide that afterwards?",
        "stale-term": "What if Bob had written before Ann?",
        "berkeley": "Why does the master send a difference, and not a time?",
    }
    "The repairs" {
        "split-brain-quorum": "Why must there be a gap between the two leaders?",
        "cascade": "Why is a handover so much quicker than a failover?",
        "flapping-damped": "What does damping cost when the top member is in fact repaired?",
        "paused-leader": "Why can the leader not just check its lease before each action?",
        "fencing": "What should the new leader do if the fence device does not answer?",
        "redundant-link": "Which failures does a second network not cover?",
    }
    "Partial connectivity" {
        "one-way": "3 is heard by all. How do the others learn not to wait for it?",
        "quorum-loss": "Why does a low id lead?",
        "constrained": "What would a rule that insists on the highest id do here?",
        "chained": "What would the textbook's Bully do when 2 stops hearing 3?",
    }
};

impl Lesson {
    /// The lesson of this name, in any letter case.
    #[must_use]
    pub fn find(name: &str) -> Option<&'static Self> {
        LESSONS.iter().find(|lesson| lesson.name.eq_ignore_ascii_case(name.trim()))
    }

    /// What it shows, in a line.
    #[must_use]
    pub fn title(&self) -> &'static str {
        self.text.lines().find_map(|line| line.strip_prefix("title ")).unwrap_or(self.name)
    }

    /// Its script.
    #[must_use]
    #[expect(clippy::missing_panics_doc, reason = "a test plays every lesson")]
    pub fn script(&self) -> Script {
        self.text.parse().expect("a lesson is a valid script")
    }

    /// Plays it, under its own algorithm or another.
    #[must_use]
    pub fn trace(&self, algorithm: Option<Algorithm>) -> Trace {
        algorithm.into_iter().fold(self.script(), Script::with_algorithm).play().trace
    }
}
