//! A copy of this process, for work too small to be worth an `exec`.

use std::ffi::CStr;
use std::os::fd::RawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fs, io, ptr};

use rustix::process::Pid;

use crate::checked;

/// Runs `work` in a child process, which then exits without running destructors.
///
/// The child first closes the descriptors that an `exec` would, except those in `keep`, so `work`
/// must use no others. No other thread of the caller may hold a lock that `work` needs.
///
/// # Errors
/// If the kernel refuses another process.
pub fn fork(keep: &[RawFd], work: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the C library leaves its allocator usable in the child, which never returns.
    if let Some(child) = Pid::from_raw(checked(unsafe { libc::fork() })?) {
        return Ok(child);
    }
    let done = close_all_but(keep).is_ok() && catch_unwind(AssertUnwindSafe(work)).is_ok();
    // SAFETY: exiting is always sound.
    unsafe { libc::_exit((!done).into()) }
}

fn close_all_but(keep: &[RawFd]) -> io::Result<()> {
    let entries = fs::read_dir("/proc/self/fd")?.flatten();
    let open: Vec<RawFd> = entries.filter_map(|fd| fd.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| !keep.contains(fd)) {
        // SAFETY: their owners belong to the parent's work, which never resumes here.
        unsafe {
            if libc::fcntl(fd, libc::F_GETFD) == libc::FD_CLOEXEC {
                libc::close(fd);
            }
        }
    }
    Ok(())
}

/// Replaces the name and the command line that `ps` and `pkill` see, as far as the title fits.
///
/// The process must have one thread. Its arguments are lost.
pub fn set_title(title: &CStr) {
    let _ = rustix::thread::set_name(title);
    let Some((start, length)) = command_line() else { return };
    let start = ptr::with_exposed_provenance_mut::<u8>(start);
    // SAFETY: the kernel put the arguments there, in writable memory that nothing borrows.
    unsafe {
        start.write_bytes(0, length);
        start.copy_from(title.as_ptr().cast(), title.count_bytes().min(length - 1));
    }
}

/// The address and length of the arguments: fields 48 and 49 of `stat`, where the name is the 2nd.
fn command_line() -> Option<(usize, usize)> {
    let line = fs::read_to_string("/proc/self/stat").ok()?;
    let mut fields = line.rsplit_once(')')?.1.split_ascii_whitespace().skip(45);
    let start: usize = fields.next()?.parse().ok()?;
    let end: usize = fields.next()?.parse().ok()?;
    (start != 0 && end > start).then(|| (start, end - start))
}
