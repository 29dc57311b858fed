//! What happens around the protocol: links, names, files and checks.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::Level;

/// Something that happened in a node's driver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum HostEvent {
    /// New settings are in use.
    Reloaded,
}

impl HostEvent {
    /// How much it matters.
    #[must_use]
    pub const fn level(&self) -> Level {
        Level::Info
    }
}

impl fmt::Display for HostEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reloaded => f.write_str("reloaded the settings"),
        }
    }
}
