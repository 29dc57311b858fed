//! Whoever starts and stops what a leader does.

use std::os::fd::BorrowedFd;

use hustings_core::{DutyEvent, Instant, Order, Report, Will};

use crate::Config;

/// Starts a leader's duties, and has them gone by the end of its lease.
///
/// The default one hands out [`Lead`](crate::Lead)s; `hustings run` puts its warden in that place.
/// Every call comes on the protocol's thread, so none may block. The keeper is dropped on that
/// thread once the member has stopped.
pub trait Keeper: Send + 'static {
    /// Carries out an order.
    fn order(&mut self, order: Order);

    /// Takes the last will, to send if the member's process dies. It replaces any earlier one.
    fn will(&mut self, will: Will);

    /// The descriptors that become readable when there is news.
    fn descriptors(&self) -> Vec<BorrowedFd<'_>>;

    /// When to call [`Keeper::poll`] even if no descriptor is readable.
    fn next_wake(&self) -> Option<Instant> {
        None
    }

    /// The next piece of news. It is called until it gives `None`: at the start, when a descriptor
    /// is readable or the time to wake has come, and after an order or a reload.
    fn poll(&mut self, now: Instant) -> Option<News>;

    /// Whether a leader here runs a job. Members compare this, and warn if they differ.
    fn has_job(&self) -> bool {
        true
    }

    /// Takes new settings, which the protocol has accepted.
    fn reload(&mut self, config: &Config);
}

/// What a [`Keeper`] has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    /// Something for the protocol.
    Report(Report),
    /// Something for observers, and when it happened.
    Event(Instant, DutyEvent),
    /// The work is done, through no fault: the member should resign, and let others lead.
    Resign,
}
