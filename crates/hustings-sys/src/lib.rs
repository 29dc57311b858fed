//! The Linux calls that hustings needs.

#![expect(unsafe_code, reason = "this crate exists to keep the system calls in one place")]

mod clock;
mod file;
mod interface;
mod kill_timer;
mod memory;
pub mod neighbour;
pub mod netlink;
pub mod process;
mod prompt;
mod shared;
mod waker;
pub mod watchdog;

use std::io;

pub use clock::{Timer, now};
pub use file::replace_file;
pub use interface::is_local;
pub use kill_timer::KillTimer;
pub use memory::{has_memory_for, release_free_memory};
pub use prompt::{lock_memory, make_eager, make_prompt, make_urgent};
pub use shared::{Lifeline, SharedPage};
pub use waker::Waker;

/// Turns the C convention, -1 and `errno`, into a result.
fn checked<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
