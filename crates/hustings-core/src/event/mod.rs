//! The one event type behind logs, metrics, the event stream and simulator transcripts.

mod duty;
mod level;

pub use duty::*;
pub use level::Level;
