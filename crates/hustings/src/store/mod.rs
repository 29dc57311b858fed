//! A member's state on disk, written off the protocol's thread.

mod format;
#[cfg(test)]
mod tests;

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use format::{FORMAT, Flaw};
use hustings_core::{MemberId, Stored};
use hustings_sys::Waker;

use crate::Error;
use crate::driver::Mailbox;

/// No state file is nearly this long.
const MAX_SIZE: u64 = 1 << 16;

/// Why a member's state cannot be used. It is never taken as blank instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A file or folder cannot be made or read.
    #[error("cannot use {}: {}; check `state_dir` and who owns it", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// Another process has this folder.
    #[error("member {} is already running: another process has locked {}", .1, .0.display())]
    Locked(PathBuf, MemberId),
    /// The file is damaged.
    #[error(
        "the state file {} is corrupt; delete it, and this member will join again from the other \
         voters (never restore it from a backup)",
        .0.display()
    )]
    Corrupt(PathBuf),
    /// The file claims a later format.
    #[error(
        "the state file {} has the newer format {}, and this version reads format {FORMAT}; \
         run the version that wrote it",
        .0.display(), .1
    )]
    Newer(PathBuf, u8),
    /// The file was written by this other member.
    #[error(
        "the state file {} belongs to member {}; move it back, or delete it if it is a copy",
        .0.display(), .1
    )]
    OtherMember(PathBuf, MemberId),
}

/// Where a member with no files keeps its state. It outlives the store.
pub(crate) type MemoryDisk = Arc<Mutex<Option<Stored>>>;

/// Writes one state at a time.
pub(crate) struct Store {
    /// `None` if the state is kept in memory.
    writer: Option<(SyncSender<Stored>, JoinHandle<()>)>,
    outcomes: Arc<Mailbox<io::Result<()>>>,
    synced: Option<Stored>,
    memory: MemoryDisk,
    writing: Option<Stored>,
}

impl Store {
    pub fn in_memory(disk: &MemoryDisk, waker: &Arc<Waker>) -> Self {
        Self {
            writer: None,
            outcomes: Arc::new(Mailbox::new(1, waker)),
            synced: *crate::lock(disk),
            memory: Arc::clone(disk),
            writing: None,
        }
    }

    /// Locks and reads member `id`'s state under `state_dir`.
    pub fn open(state_dir: &Path, id: MemberId, waker: &Arc<Waker>) -> Result<Self, Error> {
        Self::open_file(&state_dir.join(id.to_string()).join("state"), id, waker)
    }

    /// Locks the folder of `path`, and reads that file.
    pub fn open_file(path: &Path, id: MemberId, waker: &Arc<Waker>) -> Result<Self, Error> {
        let lock = lock(path.parent().unwrap_or(path), id)?;
        let mut store = Self::in_memory(&MemoryDisk::default(), waker);
        store.synced = read(path, id)?;
        let (sender, states) = mpsc::sync_channel(2);
        let (outcomes, path) = (Arc::clone(&store.outcomes), path.to_owned());
        // The thread has the lock, so that no successor starts while a stalled write could land.
        let thread = crate::spawn("disk", move || {
            for stored in states {
                let _ =
                    outcomes.post(hustings_sys::replace_file(&path, &format::encode(id, &stored)));
            }
            let _ = lock.unlock();
        })?;
        store.writer = Some((sender, thread));
        Ok(store)
    }

    /// The last state known to be on disk.
    pub const fn synced(&self) -> Option<Stored> {
        self.synced
    }

    const fn is_writing(&self) -> bool {
        self.writing.is_some()
    }

    /// Begins a write. The outcome of the one before must have been taken.
    pub fn write(&mut self, stored: Stored) {
        self.writing = Some(stored);
        let outcome = match &self.writer {
            Some((sender, _)) if sender.try_send(stored).is_ok() => return,
            Some(_) => Err(io::Error::other("the thread that writes it is gone")),
            None => {
                *crate::lock(&self.memory) = Some(stored);
                Ok(())
            }
        };
        let _ = self.outcomes.post(outcome);
    }

    /// The outcome of the write, once it has one.
    pub fn poll(&mut self) -> Option<io::Result<()>> {
        let written = self.writing?;
        let outcome = self.outcomes.take(1).pop()?;
        self.writing = None;
        if outcome.is_ok() {
            self.synced = Some(written);
        }
        Some(outcome)
    }
}

/// Frees the lock, unless a write hangs.
impl Drop for Store {
    fn drop(&mut self) {
        let Some((sender, thread)) = self.writer.take() else { return };
        drop(sender);
        let tick = std::time::Duration::from_millis(1);
        for _ in 0..500 {
            if !self.is_writing() || self.poll().is_some() {
                let _ = thread.join();
                return;
            }
            std::thread::sleep(tick);
        }
    }
}

fn lock(folder: &Path, id: MemberId) -> Result<File, StoreError> {
    let failed = |error| StoreError::Io(folder.to_owned(), error);
    let path = folder.join("lock");
    if !path.exists() {
        fs::create_dir_all(folder).and_then(|()| sync_parents(folder)).map_err(failed)?;
    }
    let mut options = File::options();
    let file = options.append(true).create(true).mode(0o600).open(path).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(StoreError::Locked(folder.to_owned(), id)),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}

/// A new folder that a power cut could take away would take the promises in it along. Any parent on
/// its file system may be new, since the warden or a script may have just made it.
fn sync_parents(folder: &Path) -> io::Result<()> {
    let device = folder.metadata()?.dev();
    for parent in fs::canonicalize(folder)?.ancestors().skip(1) {
        match File::open(parent) {
            Ok(parent) if parent.metadata()?.dev() == device => parent.sync_all()?,
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => return Err(error),
            _ => break,
        }
    }
    Ok(())
}

fn read(path: &Path, id: MemberId) -> Result<Option<Stored>, StoreError> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_SIZE).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Err(error) => Err(StoreError::Io(path.to_owned(), error)),
        Ok(_) => match format::decode(&bytes) {
            Ok((owner, stored)) if owner == id => Ok(Some(stored)),
            Ok((owner, _)) => Err(StoreError::OtherMember(path.to_owned(), owner)),
            Err(Flaw::Corrupt) => Err(StoreError::Corrupt(path.to_owned())),
            Err(Flaw::Newer(format)) => Err(StoreError::Newer(path.to_owned(), format)),
        },
    }
}
