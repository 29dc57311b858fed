//! The election protocol of hustings, with no clock and no I/O.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod duty;
mod event;
mod id;
mod time;

pub use duty::{Cause, Deadline, Order, Report, Will};
pub use event::*;
pub use id::{Boot, Listed, MemberId, Rank, Term, Ticket};
pub use time::Instant;
