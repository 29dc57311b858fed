//! The engine that stops and starts a member's engine.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings_core::{
    Denial, Health, HostEvent, Instant, MemberStatus, Reason, Report, Request, Stamp, State,
    Stored, Term, Voters, millis,
};

use super::duties::Duties;
use super::{Command, Cuts, MAX_COMMANDS, Variant};
use crate::driver::{Engine, Mailbox, Outlet, Shared, Standing};
use crate::reply::Answer;
use crate::store::Store;
use crate::{Builder, Config, ConfigError, Cut, Error, Keys, Status, StoreError, lock, now};

/// How soon a start is tried again while the old engine's last write holds the state's lock.
const RETRY: Duration = Duration::from_millis(50);

pub struct Supervisor {
    /// It holds the settings as the file has them.
    builder: Builder,
    shared: Arc<Shared>,
    commands: Arc<Mailbox<(Command, Answer<()>)>>,
    duties: Arc<Mutex<Duties>>,
    cuts: Cuts,
    variant: Variant,
    engine: Option<Box<dyn Engine>>,
    /// Keeps the state locked while the member's own engine does not.
    idle_store: Option<Store>,
    /// What the engine knew when it was last dropped.
    last_status: Status,
    health: Health,
    retry_at: Option<Instant>,
    stopping: bool,
}

fn adjusted(config: &Config, variant: &Variant) -> Config {
    let mut config = config.clone();
    variant.adjust.iter().for_each(|adjust| adjust(&mut config));
    config
}

fn new_engine(
    builder: &Builder,
    shared: &Arc<Shared>,
    variant: &Variant,
    recovering: bool,
) -> Result<Box<dyn Engine>, Error> {
    let config = adjusted(&builder.config, variant);
    match &variant.stand_in {
        Some(start) => start(&config, recovering),
        None => builder.engine(&config, shared),
    }
}

fn idle_store(config: &Config, shared: &Shared, variant: &Variant) -> Result<Option<Store>, Error> {
    let open = || Store::open(&config.state_dir, shared.id, &shared.waker);
    let mut store = variant.locks_state.then(open).transpose()?;
    // A blank member waits for every voter before it joins (R9). So that a cluster can be switched
    // from a stand-in across a partition, each starts with the state of a cluster just formed.
    let blank = store.as_mut().filter(|it| variant.stand_in.is_some() && it.synced().is_none());
    let voters = Voters::new(config.settings(shared.id).wanted_voters(), Stamp::default());
    if let Some((store, voters)) = blank.zip(voters) {
        let (ceiling, lease, stop_time) = (Term(0), config.timing.lease, Duration::ZERO);
        store.write(Stored { ceiling, lease, stop_time, voters, paused: false, roster: None });
    }
    Ok(store)
}

impl Supervisor {
    pub(super) fn new(
        mut builder: Builder,
        shared: &Arc<Shared>,
        commands: &Arc<Mailbox<(Command, Answer<()>)>>,
        duties: Arc<Mutex<Duties>>,
        cuts: Cuts,
        variant: Variant,
    ) -> Result<Self, Error> {
        let filter = cuts.clone();
        builder.filter = Some(Arc::new(move |direction, peer| filter.passes(direction, peer)));
        let idle_store = match variant.stand_in {
            Some(_) => idle_store(&builder.config, shared, &variant)?,
            None => None,
        };
        let engine = new_engine(&builder, shared, &variant, false)?;
        Ok(Self {
            builder,
            shared: Arc::clone(shared),
            commands: Arc::clone(commands),
            duties,
            cuts,
            variant,
            last_status: engine.status(),
            engine: Some(engine),
            idle_store,
            health: Health::default(),
            retry_at: None,
            stopping: false,
        })
    }

    fn obey(&mut self, out: &mut Outlet, command: Command) -> Result<(), Error> {
        if self.builder.config.arbiter.is_some() {
            let cause = "a lab has no faults or switches with an arbiter";
            return Err(ConfigError::new(cause, "list the members instead").into());
        }
        match command {
            Command::Crash => {
                if self.stop_engine(out) {
                    out.host_event(HostEvent::Crashed);
                }
                Ok(())
            }
            Command::Recover if self.engine.is_some() => Ok(()),
            Command::Recover => self.start_engine(out, true),
            Command::Cut(cut) => {
                let mut named = cut.to.iter().chain(&cut.from);
                if let Some(&id) = named.find(|&&id| self.builder.config.member(id).is_none()) {
                    return Err(Denial::UnknownMember(id).into());
                }
                self.cuts.add(cut);
                self.cuts.remove(&Cut::both_ways([self.shared.id]));
                self.tell_cuts(out)
            }
            Command::Mend(cut) => {
                self.cuts.remove(&cut);
                self.tell_cuts(out)
            }
            Command::Vary(variant) => self.vary(out, variant),
        }
    }

    /// The reload has the last will addressed again, to those that it may now reach.
    fn tell_cuts(&mut self, out: &mut Outlet) -> Result<(), Error> {
        out.host_event(HostEvent::Lab { change: self.cuts.describe() });
        self.reload(out, &self.builder.config.clone(), None)
    }

    fn vary(&mut self, out: &mut Outlet, variant: Variant) -> Result<(), Error> {
        let config = adjusted(&self.builder.config, &variant);
        config.settings(self.shared.id).check().map_err(ConfigError::from)?;
        let is_other = variant.stand_in.is_some() != self.variant.stand_in.is_some();
        let restarts = is_other && self.stop_engine(out);
        self.variant = variant;
        self.tell_news(out);
        match &mut self.engine {
            Some(engine) => engine.reload(out, &config, None),
            None if restarts => self.start_engine(out, false),
            None => Ok(()),
        }
    }

    fn tell_news(&mut self, out: &mut Outlet) {
        self.variant.news.drain(..).for_each(|event| out.host_event(event));
    }

    /// Gives whether one ran.
    fn stop_engine(&mut self, out: &mut Outlet) -> bool {
        self.retry_at = None;
        let Some(engine) = self.engine.take() else { return false };
        self.last_status = engine.status();
        out.lead(None);
        let orders = lock(&self.duties).abandon();
        for order in orders {
            out.order(order);
        }
        drop(engine);
        self.lock_state();
        if self.stopping {
            out.stop();
        }
        true
    }

    /// If that fails, the old engine's last write has the lock, or the next start tells why.
    fn lock_state(&mut self) {
        if self.idle_store.is_none() {
            let store = idle_store(&self.builder.config, &self.shared, &self.variant);
            self.idle_store = store.ok().flatten();
        }
    }

    fn start_engine(&mut self, out: &mut Outlet, recovering: bool) -> Result<(), Error> {
        self.retry_at = None;
        self.idle_store.take_if(|_| self.variant.stand_in.is_none());
        let started = new_engine(&self.builder, &self.shared, &self.variant, recovering);
        if started.is_err() || self.variant.stand_in.is_some() {
            self.lock_state();
        }
        let engine = match started {
            Err(Error::Store(StoreError::Locked(..))) => {
                self.retry_at = Some(now() + RETRY);
                return Ok(());
            }
            engine => self.engine.insert(engine?),
        };
        if recovering {
            out.event(engine.standing().term, HostEvent::Recovered.into());
        }
        engine.handle_health(out, self.health);
        let fitness = lock(&self.duties).fitness();
        if let Some(report) = fitness {
            engine.handle_report(out, report);
        }
        Ok(())
    }

    /// A crashed member knows nothing but its settings.
    fn crashed_status(&self) -> Status {
        let config = adjusted(&self.builder.config, &self.variant);
        let rank = |it: &MemberStatus| hustings_core::Rank { priority: it.priority, id: it.id };
        let down = |it| MemberStatus::new(rank(it), it.role, Some(Reason::Down));
        Status::from(hustings_core::Status {
            state: State::Crashed,
            leader: None,
            term: Term(0),
            algorithm: config.algorithm,
            quorum: self.variant.stand_in.is_none(),
            reaches_majority: false,
            lease_ms: millis(config.timing.lease),
            lease_left_ms: None,
            pinned: false,
            waiting: Some("a lab has crashed this member; recover it".into()),
            members: self.last_status.members.iter().map(down).collect(),
            ..self.last_status.election.clone()
        })
    }
}

impl Engine for Supervisor {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.engine.as_ref().map_or_default(|engine| engine.descriptors())
    }

    fn next_wake(&self) -> Option<Instant> {
        self.engine.as_ref().map_or(self.retry_at, |engine| engine.next_wake())
    }

    fn turn(&mut self, out: &mut Outlet, readable: &[bool]) {
        self.tell_news(out);
        for (command, answer) in self.commands.take(MAX_COMMANDS) {
            let outcome = self.obey(out, command);
            out.finish_turn(self.standing());
            answer.give(outcome);
        }
        if self.retry_at.is_some_and(|at| at <= now())
            && let Err(error) = self.start_engine(out, true)
        {
            out.host_event(HostEvent::Lab { change: format!("cannot start again: {error}") });
        }
        if self.engine.is_none() || self.variant.stand_in.is_some() {
            self.shared.deliveries.take(usize::MAX);
        }
        if let Some(engine) = &mut self.engine {
            engine.turn(out, readable);
        }
    }

    fn handle_report(&mut self, out: &mut Outlet, report: Report) {
        let report = lock(&self.duties).note_report(report);
        if let Some((engine, report)) = self.engine.as_mut().zip(report) {
            engine.handle_report(out, report);
        }
    }

    fn handle_health(&mut self, out: &mut Outlet, health: Health) {
        self.health = health;
        if let Some(engine) = &mut self.engine {
            engine.handle_health(out, health);
        }
    }

    fn handle_request(&mut self, out: &mut Outlet, request: Request, answer: Answer<()>) {
        self.stopping |= request == Request::Shutdown;
        match &mut self.engine {
            Some(engine) => engine.handle_request(out, request, answer),
            None if self.stopping => out.stop(),
            None => answer.give(Err(Error::Crashed)),
        }
    }

    fn reload(
        &mut self,
        out: &mut Outlet,
        config: &Config,
        keys: Option<Keys>,
    ) -> Result<(), Error> {
        let varied = adjusted(config, &self.variant);
        match &mut self.engine {
            Some(engine) => engine.reload(out, &varied, keys)?,
            None => varied.settings(self.shared.id).check().map_err(ConfigError::from)?,
        }
        self.builder.config.clone_from(config);
        Ok(())
    }

    fn standing(&self) -> Standing {
        let crashed = Standing { state: State::Crashed, ..Standing::STARTING };
        self.engine.as_ref().map_or(crashed, |engine| engine.standing())
    }

    fn status(&self) -> Status {
        let status = self.engine.as_ref().map_or_else(|| self.crashed_status(), |it| it.status());
        Status { cut: self.cuts.get(), textbook: self.variant.stand_in.is_some(), ..status }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.commands.close();
    }
}
