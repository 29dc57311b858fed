//! The Linux calls that hustings needs.

#![expect(unsafe_code, reason = "this crate exists to keep the system calls in one place")]

mod clock;
mod file;
mod interface;
mod prompt;
mod waker;

pub use clock::{Timer, now};
pub use file::replace_file;
pub use interface::is_local;
pub use prompt::make_prompt;
pub use waker::Waker;
