//! The small programs that the demo runs from its own binary.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Signal, set_parent_process_death_signal};

pub use super::job::job;

/// Becomes `program`, which the kernel then kills when `parent` dies. That ends a frozen node too,
/// and each node's warden sees to the job.
///
/// # Errors
/// If the parent has died already, or the program cannot be run.
pub fn tether(parent: u32, program: &OsString, arguments: &[OsString]) -> io::Result<!> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if std::os::unix::process::parent_id() != parent {
        return Err(io::Error::other("the demo has ended"));
    }
    Err(Command::new(program).args(arguments).exec())
}

/// Removes the demo's folder once the standard input ends, as it does when the demo dies.
///
/// # Errors
/// If the folder is not a demo's, or cannot be removed.
pub fn sweep(folder: &Path) -> io::Result<()> {
    if !folder
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(super::PREFIX.as_bytes()))
    {
        return Err(io::Error::other("that is not a demo's folder"));
    }
    io::copy(&mut io::stdin(), &mut io::sink())?;
    if folder.exists() {
        // The members are being killed, and one may be in the middle of a write.
        sleep(Duration::from_millis(300));
        std::fs::remove_dir_all(folder)?;
    }
    Ok(())
}
