//! What the warden has yet to tell the node.

use std::collections::VecDeque;

use hustings_core::{DutyEvent, Report};

use crate::News;
use crate::channel::Channel;
use crate::wait::now;

/// A frozen node reads nothing. Past this many, events are dropped. Reports never are: each
/// answers an order, or replaces an earlier one about fitness.
const MOST_WAITING: usize = 1024;
/// So many events of the longest kind fit in a message.
const BATCH: usize = 16;

#[derive(Debug, Default)]
pub struct Outbox(VecDeque<News>);

impl Outbox {
    pub fn report(&mut self, report: Report) {
        let about_fitness =
            |report: &Report| matches!(report, Report::Ready { .. } | Report::Unfit { .. });
        if self.0.len() >= MOST_WAITING && about_fitness(&report) {
            self.0.pop_back_if(|last| matches!(last, News::Report(last) if about_fitness(last)));
        }
        self.0.push_back(News::Report(report));
    }

    pub fn event(&mut self, event: DutyEvent) {
        if self.0.len() < MOST_WAITING {
            self.0.push_back(News::Event(now(), event));
        }
    }

    pub fn job_exited(&mut self, status: u8) {
        self.0.push_back(News::JobExited(status));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sends as much as the channel takes.
    pub fn flush(&mut self, channel: &Channel) {
        while !self.0.is_empty() {
            let count = self.0.len().min(BATCH);
            match channel.send(&&self.0.make_contiguous()[..count]) {
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => return,
                _ => drop(self.0.drain(..count)),
            }
        }
    }
}
