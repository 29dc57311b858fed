//! One member's part in an election that an arbiter decides. This file only dispatches.

mod context;
mod following;
mod leading;
mod memory;
mod office;
mod requests;
mod roster;
mod status;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use context::Context;
use following::Scene;
use hustings_core::{
    Backoff, Boot, Denial, Health, Instant, MemberId, Output, Rank, Reason, Report, Request,
    Stored, Term, Ticket, Will,
};
use memory::Memory;
use office::Office;
use roster::Roster;

use super::backend::{Backend, LULL};
use super::courier::Courier;
use super::desk::{self, Desk, Line, Task, Wish};
use super::net::PATIENCE;
use super::record::{Card, Notice};
use super::{Work, block_on, open};
use crate::config::{Arbiter, Config, ConfigError};

/// Where a member is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Running,
    Stopping,
    /// Its duties are gone, and the courier has until then to tidy up.
    Leaving(Instant),
    Stopped,
}

/// What the keeper of duties last said of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fitness {
    Starting,
    Ready { overrun: Duration },
    Unfit { idle: bool },
}

/// It takes the inputs of the core's `Node`, and gives the same outputs but for messages.
pub struct Contender {
    context: Context,
    arbiter: Arbiter,
    line: Line,
    wish: Wish,
    life: Life,
    fitness: Fitness,
    /// Whether a shutdown waits for duties that could not be stopped.
    stays_while_stuck: bool,
    /// Whether an operator has said that those duties are gone.
    vouched: bool,
    health: Health,
    memory: Memory,
    backoff: Backoff,
    /// The tasks that are not working; those that have not begun have no words yet.
    faults: BTreeMap<Task, Option<String>>,
    scene: Scene,
    roster: Roster,
    office: Option<Office>,
    /// The errand of the latest leadership.
    will: String,
    /// When the heir was named.
    named_at: Instant,
    /// When a request for a handover is taken off this member's card.
    asking_until: Instant,
}

struct Launch(Arbiter, Desk);

impl Work for Launch {
    type Output = std::io::Result<()>;

    fn with(mut self, backend: impl Backend) -> Self::Output {
        backend.pin(&mut self.0.backend);
        let courier = Courier { arbiter: self.0, backend, desk: self.1 };
        crate::spawn("net", move || drop(block_on(courier.run()))).map(drop)
    }
}

impl Contender {
    /// Starts member `id`. The courier calls `wake` when `handle_timeout` has news to take.
    pub fn start(
        now: Instant,
        config: &Config,
        id: MemberId,
        stored: Option<Stored>,
        boot: Boot,
        stays_while_stuck: bool,
        wake: impl Fn() + Send + 'static,
    ) -> Result<Self, ConfigError> {
        let none = || ConfigError::new("there is no arbiter", "add an [arbiter] table");
        let arbiter = config.arbiter.clone().ok_or_else(none)?;
        config.check_for_arbiter()?;
        let memory = Memory::new(stored);
        let settings = config.settings(id);
        let card = Card {
            id,
            boot,
            priority: settings.listing(id).map_or(0, |own| own.priority),
            reason: Some(Reason::Starting),
            heir_to: None,
            handover: None,
            floor: memory.orders.floor,
            vouch: None,
        };
        let wish = Wish::first(card, settings.timing.lease);
        let (line, desk) = desk::connect(&wish, wake);
        open(&arbiter, Launch(arbiter.clone(), desk))?.map_err(|error| {
            ConfigError::new(format!("cannot start a thread: {error}"), "raise the limit on tasks")
        })?;
        Ok(Self {
            context: Context { now, wake: now, settings, term: Term(0), outputs: VecDeque::new() },
            arbiter,
            line,
            wish,
            life: Life::Running,
            fitness: Fitness::Starting,
            stays_while_stuck,
            vouched: false,
            health: Health::default(),
            memory,
            backoff: Backoff::default(),
            faults: [(Task::Follow, None), (Task::Card, None)].into(),
            scene: Scene::new(now),
            roster: Roster::default(),
            office: None,
            will: String::new(),
            named_at: now,
            asking_until: now,
        })
    }

    /// Takes the courier's news, and acts on whatever has come due.
    pub fn handle_timeout(&mut self, now: Instant) {
        // No more than is there now, so that a flood cannot keep the keeper's orders waiting.
        for _ in 0..self.line.news.len() {
            if let Ok(news) = self.line.news.try_recv() {
                self.context.now = self.context.now.max(now);
                self.hear(news);
                self.context.wake = now;
            }
        }
        if now >= self.context.wake {
            self.handle(now, |_| ());
        }
    }

    pub fn handle_stored(&mut self, now: Instant, ok: bool) {
        self.handle(now, |this| this.memory.handle_stored(&mut this.context, ok));
    }

    pub fn handle_report(&mut self, now: Instant, report: &Report) {
        self.handle(now, |this| {
            match *report {
                Report::Ready { overrun } => this.fitness = Fitness::Ready { overrun },
                Report::Unfit { idle } => this.fitness = Fitness::Unfit { idle },
                Report::Gone { clean: false, .. } => this.fitness = Fitness::Unfit { idle: false },
                _ => {}
            }
            if let Some(office) = &mut this.office {
                office.hear_keeper(&mut this.context, report);
            }
        });
    }

    pub fn handle_health(&mut self, now: Instant, health: Health) {
        self.handle(now, |this| this.health = health);
    }

    pub fn handle_request(&mut self, now: Instant, request: &Request) -> Result<(), Denial> {
        self.handle(now, |this| this.carry_out(request))
    }

    /// Takes new settings. A leadership keeps the lease and stop time that it declared.
    pub fn handle_config(&mut self, now: Instant, config: &Config) -> Result<(), ConfigError> {
        if config.arbiter.as_ref() != Some(&self.arbiter) {
            return Err(ConfigError::new(
                "[arbiter] has changed",
                "restart the member to change it",
            ));
        }
        config.check_for_arbiter()?;
        self.handle(now, |this| this.context.settings = config.settings(this.id()));
        Ok(())
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.context.outputs.pop_front()
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        (self.life != Life::Stopped).then_some(self.context.wake)
    }

    pub const fn term(&self) -> Term {
        self.context.term
    }

    pub fn is_synced(&self) -> bool {
        self.memory.is_synced()
    }

    /// What the keeper is given for an [`Output::Will`].
    pub fn will(&self, ticket: Ticket) -> Will {
        Will {
            term: ticket.term,
            sealed: Vec::new(),
            addresses: Vec::new(),
            errand: Some(self.will.clone()),
        }
    }

    const fn id(&self) -> MemberId {
        self.context.settings.id
    }

    fn rank(&self) -> Rank {
        let listing = self.context.settings.listing(self.id());
        Rank { priority: listing.map_or(0, |own| own.priority), id: self.id() }
    }

    fn handle<T>(&mut self, now: Instant, input: impl FnOnce(&mut Self) -> T) -> T {
        self.context.now = self.context.now.max(now);
        if let Some(office) = &mut self.office {
            office.watch_deadline(&mut self.context);
        }
        let outcome = input(self);
        if self.life != Life::Stopped {
            self.advance();
        }
        outcome
    }

    /// A4. The write waits until a failover is over, and in a crowd few members make it.
    fn advance_memory(&mut self) {
        let (latest, floor) = (self.wish.latest.0, &mut self.memory.orders.floor);
        if latest > *floor
            && self.wish.roster.is_some()
            && (self.life != Life::Running || self.context.reached(self.scene.since + LULL * 2))
        {
            *floor = latest;
        }
        self.memory.advance(&mut self.context);
    }

    /// A7: one that failed to stop its duties keeps its card up, or a successor would presume.
    fn must_stay(&self) -> bool {
        self.stays_while_stuck
            && self.wish.started > Term(0)
            && self.fitness == (Fitness::Unfit { idle: false })
            && !self.vouched
            && self.scene.notice().is_none_or(Notice::is_waiting)
    }

    /// Takes every step that the state and the time allow, and finds when to wake next.
    fn advance(&mut self) {
        self.context.wake = self.context.now + self.context.lease() / 2;
        self.advance_office();
        self.advance_backoff();
        self.advance_card();
        self.advance_bid();
        self.advance_memory();
        if self.life == Life::Stopping && self.office.is_none() && !self.must_stay() {
            self.life = Life::Leaving(self.context.now + PATIENCE);
            self.wish.leaving = true;
        }
        if let Life::Leaving(until) = self.life
            && self.context.reached(until)
        {
            self.life = Life::Stopped;
            self.context.emit(Output::Stopped);
        }
        self.line.wish.send_if_modified(|old| std::mem::replace(old, self.wish) != self.wish);
    }
}
