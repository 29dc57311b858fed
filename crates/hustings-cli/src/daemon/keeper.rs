//! The warden, as the elector's keeper of duties. This runs on the protocol's thread.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;

use hustings::{Config, News};
use hustings_core::{Instant, MemberId, Order, Report, Term, Will};
use hustings_warden::Warden;
use tokio::sync::oneshot;

pub struct Keeper {
    warden: Warden,
    id: MemberId,
    command: Vec<OsString>,
    once: Once,
}

/// How far `--once` has come.
enum Once {
    NotAsked,
    /// The job's exit status is awaited here.
    Awaited(oneshot::Sender<u8>),
    /// The job has ended, and must not start again before the shutdown arrives. This is the term
    /// of a start that was declined and has yet to be answered.
    Over(Option<Term>),
}

impl Once {
    fn end(&mut self, status: u8) {
        if !matches!(self, Self::NotAsked)
            && let Self::Awaited(waiter) = std::mem::replace(self, Self::Over(None))
        {
            let _ = waiter.send(status);
        }
    }
}

impl Keeper {
    pub fn new(
        warden: Warden,
        id: MemberId,
        command: Vec<OsString>,
        once: Option<oneshot::Sender<u8>>,
    ) -> Self {
        Self { warden, id, command, once: once.map_or(Once::NotAsked, Once::Awaited) }
    }
}

impl hustings::Keeper for Keeper {
    fn order(&mut self, order: Order) {
        match (&mut self.once, order) {
            (Once::Over(declined), Order::Start { term, .. }) => *declined = Some(term),
            (_, order) => self.warden.order(order),
        }
    }

    fn will(&mut self, will: Will) {
        self.warden.will(will);
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.warden.descriptors()
    }

    fn next_wake(&self) -> Option<Instant> {
        self.warden.next_wake()
    }

    fn poll(&mut self, now: Instant) -> Option<News> {
        if let Once::Over(declined) = &mut self.once
            && let Some(term) = declined.take()
        {
            return Some(News::Report(Report::Gone { term, clean: true }));
        }
        loop {
            match self.warden.poll(now)? {
                hustings_warden::News::Report(report) => return Some(News::Report(report)),
                hustings_warden::News::Event(at, event) => return Some(News::Event(at, event)),
                hustings_warden::News::JobExited(status) => self.once.end(status),
            }
        }
    }

    fn has_job(&self) -> bool {
        !self.command.is_empty()
    }

    fn reload(&mut self, config: &Config) {
        self.warden.reload(super::setup::plan(config, self.id, &self.command));
    }
}
