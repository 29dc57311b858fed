//! Reaps a shepherd's children, in turns short enough never to delay a kill.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use hustings_core::Instant;
use hustings_sys::process::ChildSignals;
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, WaitStatus, wait};

use super::SLICE;
use crate::wait::{Interest, now};

/// To say that no more have exited, the kernel looks at every child. Asking at each exit would cost
/// the square of their number, so the next turn waits this many times as long as the look took.
const REST: u32 = 10;
const LONGEST_REST: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Reaper {
    signals: ChildSignals,
    /// The next turn, while children are exiting. Otherwise it waits for a signal.
    turn_at: Option<Instant>,
}

impl Reaper {
    pub fn new() -> io::Result<Self> {
        Ok(Self { signals: ChildSignals::new()?, turn_at: None })
    }

    /// Passes children that have exited to `each`, and returns whether no child is left.
    pub fn reap(&mut self, mut each: impl FnMut(Pid, WaitStatus)) -> bool {
        let began = now();
        if self.turn_at.is_some_and(|at| began < at) {
            return false;
        }
        let (signalled, due) = (self.signals.take(), self.turn_at.take().is_some());
        if !signalled && !due {
            return false;
        }
        let mut reaped_at = None;
        self.turn_at = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((child, status))) => each(child, status),
                Err(Errno::CHILD) => return true,
                _ => break reaped_at.map(|at| at + (now().since(at) * REST).min(LONGEST_REST)),
            }
            if *reaped_at.insert(now()) >= began + SLICE {
                break reaped_at;
            }
        };
        false
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        match self.turn_at {
            Some(at) => interest.at(at),
            None => interest.readable(self.signals.as_fd()),
        }
    }
}
