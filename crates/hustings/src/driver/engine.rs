//! What decides who leads: the members' own majority, or an arbiter.

use std::os::fd::BorrowedFd;

use hustings_core::{Health, Instant, MemberId, Report, Request, State, Term};

use super::Outlet;
use crate::reply::Answer;
use crate::{Config, Error, Keys, Status};

/// Decides who leads. Every call comes on the protocol's thread, so none may block; an engine's
/// own threads reach it through a mailbox on the shared waker, or through a descriptor.
#[doc(hidden)]
pub trait Engine: Send {
    /// The descriptors to wait on.
    fn descriptors(&self) -> Vec<BorrowedFd<'_>>;

    /// When it needs a turn at the latest.
    fn next_wake(&self) -> Option<Instant>;

    /// Does what is due, after every wake-up. `readable` has an entry for each descriptor that was
    /// waited on; those may have changed since.
    fn turn(&mut self, out: &mut Outlet, readable: &[bool]);

    fn handle_report(&mut self, out: &mut Outlet, report: Report);

    /// Health is `Passing` until this says otherwise, which it does before the first report.
    fn handle_health(&mut self, out: &mut Outlet, health: Health);

    /// After [`Request::Shutdown`], the engine must in time call [`Outlet::stop`].
    fn handle_request(&mut self, out: &mut Outlet, request: Request, answer: Answer<()>);

    /// Takes new settings whole, or changes nothing. There are keys unless there is an arbiter.
    fn reload(
        &mut self,
        out: &mut Outlet,
        config: &Config,
        keys: Option<Keys>,
    ) -> Result<(), Error>;

    /// It is read after every turn, so it must be cheap.
    fn standing(&self) -> Standing;

    fn status(&self) -> Status;
}

/// The part of the status that handles read with no lock.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub state: State,
    pub leader: Option<MemberId>,
    pub term: Term,
}

impl Standing {
    pub const STARTING: Self = Self { state: State::Starting, leader: None, term: Term(0) };
}
