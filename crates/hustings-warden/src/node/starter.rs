//! A thread that lives as long as the node. It holds the lifeline, so that only the death of the
//! whole process cuts that. It also starts each later warden, because an `exec` can wait on a disk
//! or for a processor, and the protocol's thread must not.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use hustings_sys::Waker;

use super::process::Process;
use crate::Plan;
use crate::slate::Slate;

/// A new warden, and the plan that it was given.
type Started = io::Result<(Process, Plan)>;

/// Readable when a start has ended. Dropping it lets go of the lifeline.
#[derive(Debug)]
pub struct Starter {
    plans: mpsc::Sender<Plan>,
    started: mpsc::Receiver<Started>,
    waker: Arc<Waker>,
    busy: bool,
}

impl Starter {
    /// Returns once the lifeline is held.
    pub fn new(arguments: &'static [&'static str], slate: Slate) -> io::Result<Self> {
        let ((plans, wanted), (tell, started)) = (mpsc::channel(), mpsc::channel());
        let (held, is_held) = mpsc::channel::<()>();
        let waker = Arc::new(Waker::new()?);
        let handle = Self { plans, started, waker: Arc::clone(&waker), busy: false };
        thread::Builder::new().name("lifeline".to_owned()).stack_size(128 << 10).spawn(
            move || {
                // A killed thread must get the processor to die.
                let _ = hustings_sys::make_prompt();
                let _lifeline = slate.page().hold_lifeline();
                drop(held);
                for plan in wanted {
                    let process = Process::spawn(&plan, arguments, &slate);
                    let _ = tell.send(process.map(|process| (process, plan)));
                    waker.wake();
                }
            },
        )?;
        let _ = is_held.recv();
        Ok(handle)
    }

    pub fn begin(&mut self, plan: Plan) {
        self.busy = self.plans.send(plan).is_ok();
    }

    pub const fn is_busy(&self) -> bool {
        self.busy
    }

    pub fn finish(&mut self) -> Option<Started> {
        self.waker.clear();
        self.started.try_recv().ok().inspect(|_| self.busy = false)
    }
}

impl AsFd for Starter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.waker.as_fd()
    }
}
