//! Asks whether memory can be had, and gives back what is free.

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

/// Left over for the rest of the process.
const HEADROOM: usize = 1 << 20;

/// Whether the process's limits leave room for `bytes` more. An allocation that the kernel refuses
/// aborts the process, so work that can be declined asks first. No page is touched.
#[must_use]
pub fn has_memory_for(bytes: usize) -> bool {
    let (length, access) = (bytes.saturating_add(HEADROOM), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: the kernel picks the place, and the mapping is removed before anything can use it.
    unsafe {
        mmap_anonymous(std::ptr::null_mut(), length, access, MapFlags::PRIVATE)
            .is_ok_and(|start| munmap(start, length).is_ok())
    }
}

/// Returns the heap's free pages to the kernel. By itself glibc returns only those at its end.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes the allocator's own locks, and touches no allocated memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
