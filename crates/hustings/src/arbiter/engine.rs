//! Runs a [`Contender`] on the protocol's thread.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use hustings_core::{Boot, Health, HostEvent, Instant, Output, Report, Request};

use super::contender::Contender;
use crate::driver::{Engine, Outlet, Shared, Standing, Unsynced};
use crate::reply::Answer;
use crate::store::Store;
use crate::{Config, Error, Keys, Status, now};

/// The engine that takes its lease from an arbiter.
pub struct Arbitrated {
    contender: Contender,
    store: Store,
    unsynced: Unsynced,
}

impl Arbitrated {
    pub fn new(
        config: &Config,
        shared: &Arc<Shared>,
        stays_while_stuck: bool,
    ) -> Result<Self, Error> {
        // A voter's state is another file, so neither is ever taken for the other.
        let file = config.state_dir.join(shared.id.to_string()).join("contender");
        let store = Store::open_file(&file, shared.id, &shared.waker)?;
        let (boot, waker) = (Boot(u64::from_le_bytes(crate::random()?)), Arc::clone(&shared.waker));
        let contender = Contender::start(
            now(),
            config,
            shared.id,
            store.synced(),
            boot,
            stays_while_stuck,
            move || waker.wake(),
        )?;
        Ok(Self { contender, store, unsynced: Unsynced::default() })
    }

    fn drain(&mut self, out: &mut Outlet) {
        while let Some(output) = self.contender.poll_output() {
            match output {
                Output::Send { .. } => {}
                Output::Store(stored) => self.store.write(stored),
                Output::Will { ticket, .. } => out.will(self.contender.will(ticket)),
                Output::Order(order) => out.order(order),
                Output::Lead(leadership) => out.lead(leadership),
                Output::Event { term, event } => out.event(term, event),
                Output::Stopped => out.stop(),
            }
        }
    }
}

impl Engine for Arbitrated {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }

    fn next_wake(&self) -> Option<Instant> {
        self.contender.poll_timeout().into_iter().chain(self.unsynced.next_wake()).min()
    }

    fn turn(&mut self, out: &mut Outlet, _: &[bool]) {
        self.contender.handle_timeout(now());
        if let Some(outcome) = self.store.poll() {
            if let Err(error) = &outcome {
                out.host_event(HostEvent::StoreFailed { error: error.to_string() });
            }
            self.contender.handle_stored(now(), outcome.is_ok());
        }
        self.drain(out);
        self.unsynced.settle(self.contender.is_synced());
    }

    fn handle_report(&mut self, out: &mut Outlet, report: Report) {
        self.contender.handle_report(now(), &report);
        self.drain(out);
    }

    fn handle_health(&mut self, out: &mut Outlet, health: Health) {
        self.contender.handle_health(now(), health);
        self.drain(out);
    }

    fn handle_request(&mut self, out: &mut Outlet, request: Request, answer: Answer<()>) {
        let lasting = Unsynced::lasts(&request);
        if lasting && self.unsynced.is_full() {
            return answer.give(Err(Error::Busy));
        }
        match self.contender.handle_request(now(), &request) {
            Ok(()) if lasting => self.unsynced.push(answer),
            outcome => answer.give(outcome.map_err(Error::from)),
        }
        self.drain(out);
    }

    fn reload(&mut self, out: &mut Outlet, config: &Config, _: Option<Keys>) -> Result<(), Error> {
        self.contender.handle_config(now(), config)?;
        self.drain(out);
        Ok(())
    }

    fn standing(&self) -> Standing {
        let (now, contender) = (now(), &self.contender);
        Standing {
            state: contender.state(now),
            leader: contender.leader(now),
            term: contender.term(),
        }
    }

    fn status(&self) -> Status {
        self.contender.status(now()).into()
    }
}
