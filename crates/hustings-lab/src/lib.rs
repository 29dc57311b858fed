//! The hustings dashboard, the demo cluster behind it, and the scenarios that drive a lab.
//!
//! A [`Lab`] follows every member's event stream and merges them. [`serve`] pushes the result to
//! the page in `web/`, and takes commands from that page and from `scripts/bully.sh`. A
//! [`LabMember`] is the other end: what `hustings run --lab` adds to each member.

mod assets;
mod board;
mod command;
mod control;
mod demo;
mod follow;
mod lab;
mod lessons;
mod member;
mod page;
mod scenario;
mod server;
mod site;
mod store;
mod student;

pub use control::Switches;
pub use demo::{Demo, DemoError, Plan, helper};
pub use lab::Lab;
pub use lessons::record;
pub use member::{LabMember, MAX_MESSAGE, Prepared, Rejection};
pub use server::serve;
pub use site::{SiteError, write_site};

/// Locks data that no panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
