//! How much an event matters.

use serde::{Deserialize, Serialize};

/// How much an event matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Detail that logs leave out unless asked.
    Debug,
    /// A step of the story.
    Info,
    /// Something that an operator should look at.
    Warn,
    /// Something that an operator must mend.
    Error,
}
