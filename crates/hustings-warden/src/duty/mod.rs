//! The things that a leader does, one to a file.

mod address;
mod hook;
mod job;
mod watchdog;

pub use address::Addresses;
pub use hook::{Hook, Reason};
pub use job::{Job, Trigger};
pub use watchdog::Watchdog;
