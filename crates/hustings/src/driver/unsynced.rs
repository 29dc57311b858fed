//! Answers that wait until what was asked for is on disk.

use std::collections::VecDeque;
use std::time::Duration;

use hustings_core::{Force, Instant, Request};

use crate::reply::Answer;
use crate::{Error, now};

/// How long a request waits for the disk before it is answered anyway, and how many may wait.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST: usize = 256;

#[derive(Default)]
pub struct Unsynced(VecDeque<(Instant, Answer<()>)>);

impl Unsynced {
    /// Whether `request` should outlast a restart.
    pub const fn lasts(request: &Request) -> bool {
        match request {
            Request::Force(force) => !matches!(force, Force::Form),
            _ => matches!(request, Request::Pause | Request::Resume),
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == MOST
    }

    pub fn push(&mut self, answer: Answer<()>) {
        self.0.push_back((now() + PATIENCE, answer));
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.0.front().map(|&(due, _)| due)
    }

    /// Answers all if the state is `synced`, and else those that have waited too long.
    pub fn settle(&mut self, synced: bool) {
        while let Some((_, answer)) = self.0.pop_front_if(|(due, _)| synced || *due <= now()) {
            answer.give(if synced { Ok(()) } else { Err(Error::Unsynced) });
        }
    }
}
