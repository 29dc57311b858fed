//! The scripts that are built in, for teaching.

use hustings_core::Algorithm;

use crate::{Script, Trace};

/// A built-in script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lesson {
    /// What `hustings sim play` knows it by.
    pub name: &'static str,
    /// The script.
    pub text: &'static str,
}

macro_rules! lessons {
    ($($name:literal),* $(,)?) => {
        &[$(Lesson { name: $name, text: include_str!(concat!("../lessons/", $name, ".sim")) }),*]
    };
}

/// Every lesson, in the order of a course.
pub const LESSONS: &[Lesson] = lessons![
    "fifteen-messages",
    "cascade",
    "flapping",
    "flapping-damped",
    "split-brain",
    "split-brain-quorum",
    "paused-leader",
    "redundant-link",
    "one-way",
    "quorum-loss",
    "constrained",
    "chained",
    "stuck-leader",
    "fencing",
];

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
