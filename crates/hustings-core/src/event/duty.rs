//! What happens to the duties.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::Level;

/// Something that happened to a duty or to the warden.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DutyEvent {
    /// The job runs.
    JobStarted {
        /// Its process id.
        pid: u32,
    },
}

impl DutyEvent {
    /// How much it matters.
    #[must_use]
    pub const fn level(&self) -> Level {
        Level::Info
    }
}

impl fmt::Display for DutyEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JobStarted { pid } => write!(f, "started the job (pid {pid})"),
        }
    }
}
