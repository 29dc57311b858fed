//! The one event type behind logs, metrics, the event stream and simulator transcripts.

mod duty;
mod election;
mod host;
mod level;

use core::fmt;

pub use duty::*;
pub use election::{ElectionEvent, Loss};
pub use host::*;
pub use level::Level;
use serde::{Deserialize, Serialize};

/// Something that happened on a member. In JSON it is one flat object, named by its `kind`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Event {
    /// A step in the protocol.
    Election(ElectionEvent),
    /// Something that happened to a duty or the warden.
    Duty(DutyEvent),
    /// Something that happened to a link, a name, a file or a check.
    Host(HostEvent),
}

impl Event {
    /// How much it matters.
    #[must_use]
    pub fn level(&self) -> Level {
        match self {
            Self::Election(event) => event.level(),
            Self::Duty(event) => event.level(),
            Self::Host(event) => event.level(),
        }
    }
}

/// The event's line in the story.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Election(event) => event.fmt(f),
            Self::Duty(event) => event.fmt(f),
            Self::Host(event) => event.fmt(f),
        }
    }
}

impl From<ElectionEvent> for Event {
    fn from(event: ElectionEvent) -> Self {
        Self::Election(event)
    }
}

impl From<HostEvent> for Event {
    fn from(event: HostEvent) -> Self {
        Self::Host(event)
    }
}
