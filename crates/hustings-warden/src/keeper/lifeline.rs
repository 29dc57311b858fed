//! Learns of the node's death at the first moment that the kernel knows of it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use hustings_sys::Waker;

use crate::duty::Trigger;
use crate::slate::Slate;

/// Readable once the node is dead. The channel closes too, but only after the node's memory is
/// torn down, which takes longer than a failover.
#[derive(Debug)]
pub struct Lifeline(Arc<(AtomicBool, Waker)>);

impl Lifeline {
    /// Starts a thread that waits, and then signals the job before it does anything else.
    pub fn watch(slate: Slate, job: Trigger) -> io::Result<Self> {
        let shared = Arc::new((AtomicBool::new(false), Waker::new()?));
        let lifeline = Self(Arc::clone(&shared));
        let (started, has_started) = std::sync::mpsc::channel();
        thread::Builder::new().stack_size(64 << 10).spawn(move || {
            let _ = hustings_sys::make_urgent();
            drop::<std::sync::mpsc::Sender<()>>(started);
            if slate.page().hold_lifeline().was_cut() {
                shared.0.store(true, SeqCst);
                job.pull();
                shared.1.wake();
            }
            // A thread's exit would take the processor from the failover.
            loop {
                thread::park();
            }
        })?;
        // While a thread starts it holds locks, which a fork would inherit.
        let _ = has_started.recv();
        Ok(lifeline)
    }

    pub fn is_cut(&self) -> bool {
        self.0.0.load(SeqCst)
    }
}

impl AsFd for Lifeline {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.1.as_fd()
    }
}
