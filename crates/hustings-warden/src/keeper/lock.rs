//! How a warden learns that duties of an earlier one of its member may still live.
//!
//! Every process of a warden that has work to watch holds a socket with an abstract name, which no
//! change to the state folder touches, and a lock on a file, which reaches other network namespaces.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, bind, socket_with};

use crate::Plan;

/// The names of the processes that hold the lock.
const HOLDERS: [&str; 3] = ["hustings-warden", "duty-shepherd", "duty-deputy"];

/// Returns the descriptors to hold.
pub fn take(plan: &Plan) -> Result<Vec<OwnedFd>, TryLockError> {
    let socket = bind_name(&format!("hustings-{}", plan.tag())).map_err(|error| match error {
        Errno::ADDRINUSE => TryLockError::WouldBlock,
        error => TryLockError::Error(error.into()),
    })?;
    let file = open(&plan.lock_file).map_err(TryLockError::Error)?;
    file.try_lock()?;
    if deleted_file_is_held(&plan.lock_file) {
        return Err(TryLockError::WouldBlock);
    }
    Ok(vec![socket, file.into()])
}

fn bind_name(name: &str) -> Result<OwnedFd, Errno> {
    let socket = socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    bind(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
    Ok(socket)
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Whether a warden's process holds a file that was at `path`. One with another name for its socket,
/// or of a version that has no socket, is found only so.
fn deleted_file_is_held(path: &Path) -> bool {
    let Ok(mut deleted) = path.canonicalize().map(std::path::PathBuf::into_os_string) else {
        return false;
    };
    deleted.push(" (deleted)");
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_ours = |process: &Path| {
        fs::read_to_string(process.join("comm")).is_ok_and(|it| HOLDERS.contains(&it.trim_end()))
    };
    list(Path::new("/proc"))
        .map(|entry| entry.path())
        .filter(|process| is_ours(process))
        .flat_map(|process| list(&process.join("fd")))
        .any(|fd| fs::read_link(fd.path()).is_ok_and(|target| target.as_os_str() == deleted))
}
