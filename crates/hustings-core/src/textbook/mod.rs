//! The three algorithms as courses teach them: heartbeats from the coordinator, a timeout, and an
//! election on recovery.
//!
//! There is no lease and no quorum. The last member left elects itself, and a partition gives two
//! coordinators, so this engine is for teaching only. It runs the same [`crate::Nominator`] as
//! [`crate::Node`], and is driven in the same way: call `handle_*` with the time, drain
//! `poll_output`, and call `handle_timeout` when `poll_timeout` says.

mod heartbeat;
mod message;
mod node;
mod settings;

pub use message::{Kind, MAX_TERM, Message, MessageError};
pub use node::{Node, Output};
pub use settings::{Settings, Timing, Variant};
