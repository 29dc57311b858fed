//! A page of memory shared between processes.

use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr;
use std::sync::atomic::AtomicU64;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, fstat, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

#[repr(C)]
struct Layout {
    words: [AtomicU64; 8],
    lifeline: libc::pthread_mutex_t,
}

/// A few words that cost no system call to pass, and a lifeline.
#[derive(Debug)]
pub struct SharedPage {
    file: OwnedFd,
    layout: *mut Layout,
}

// SAFETY: the page holds only atomics and a mutex that is made to be shared.
unsafe impl Send for SharedPage {}
// SAFETY: as above.
unsafe impl Sync for SharedPage {}

impl SharedPage {
    /// Makes a page of zeros.
    ///
    /// # Errors
    /// If the process is out of descriptors or memory.
    pub fn new() -> io::Result<Self> {
        let file = memfd_create("hustings", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&file, size_of::<Layout>() as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK)?;
        let page = Self::open(file)?;
        let mut attributes = MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: nobody else has the page yet, and `attributes` is set up before it is used.
        let code = unsafe {
            libc::pthread_mutexattr_init(attributes);
            libc::pthread_mutexattr_setpshared(attributes, libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(attributes, libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutex_init(page.mutex(), attributes)
        };
        if code == 0 { Ok(page) } else { Err(io::Error::from_raw_os_error(code)) }
    }

    /// Maps a page that another process made.
    ///
    /// # Errors
    /// If `file` is not such a page.
    pub fn open(file: OwnedFd) -> io::Result<Self> {
        let size = size_of::<Layout>();
        if usize::try_from(fstat(&file)?.st_size) != Ok(size) {
            return Err(io::Error::other("not a shared page"));
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an unused place, and the file is as long as the mapping.
        let start = unsafe { mmap(ptr::null_mut(), size, access, MapFlags::SHARED, &file, 0)? };
        Ok(Self { file, layout: start.cast() })
    }

    /// The words.
    #[must_use]
    pub fn words(&self) -> &[AtomicU64; 8] {
        // SAFETY: the mapping lives as long as `self`, and any bits are valid atomics.
        unsafe { &(*self.layout).words }
    }

    /// Has the calling thread hold the lifeline until the guard is dropped or the thread dies.
    #[must_use]
    pub fn hold_lifeline(&self) -> Lifeline<'_> {
        // SAFETY: `new` set the mutex up.
        let code = unsafe { libc::pthread_mutex_lock(self.mutex()) };
        Lifeline { page: self, cut: code == libc::EOWNERDEAD, on_this_thread: PhantomData }
    }

    fn mutex(&self) -> *mut libc::pthread_mutex_t {
        // SAFETY: the field is within the mapping.
        unsafe { &raw mut (*self.layout).lifeline }
    }
}

impl AsFd for SharedPage {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Drop for SharedPage {
    fn drop(&mut self) {
        // SAFETY: every borrow of the mapping has ended.
        let _ = unsafe { munmap(self.layout.cast(), size_of::<Layout>()) };
    }
}

/// A robust mutex, held. Whoever waits for it learns of its holder's death at once, whereas the
/// holder's descriptors close only after the kernel has torn down its memory.
#[derive(Debug)]
pub struct Lifeline<'a> {
    page: &'a SharedPage,
    cut: bool,
    on_this_thread: PhantomData<*const ()>,
}

impl Lifeline<'_> {
    /// Whether the holder before this one died, rather than let go.
    #[must_use]
    pub const fn was_cut(&self) -> bool {
        self.cut
    }
}

impl Drop for Lifeline<'_> {
    fn drop(&mut self) {
        // SAFETY: a robust mutex refuses, harmlessly, a thread that does not hold it.
        unsafe { libc::pthread_mutex_unlock(self.page.mutex()) };
    }
}
