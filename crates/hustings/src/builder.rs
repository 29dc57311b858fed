//! Starts a member.

use std::fmt;
use std::sync::Arc;

use hustings_core::{Health, MemberId, Planted};

use crate::driver::{self, Engine, Shared};
use crate::lead::{Kill, Seat, Usher};
use crate::link::Switchboard;
use crate::quorum::{Filter, Fixed, Network, Quorum};
use crate::store::{MemoryDisk, Store};
use crate::{Config, Elector, Error, Keeper};

/// What the protocol's thread runs, and what its maker keeps of it.
type Parts<T> = (Box<dyn Engine>, Box<dyn Keeper>, T);

/// Starts a member with more choices than [`Elector::start`] has.
#[must_use]
pub struct Builder {
    pub(crate) config: Config,
    id: MemberId,
    keeper: Option<Box<dyn Keeper>>,
    kill: bool,
    has_job: bool,
    /// Whether a shutdown waits for duties that could not be stopped. A program's own does not.
    stays_while_stuck: bool,
    pub(crate) filter: Option<Filter>,
    disk: MemoryDisk,
    planted: Planted,
    switchboard: Option<Arc<Switchboard>>,
}

impl Builder {
    pub(crate) fn new(config: Config, id: MemberId) -> Self {
        Self {
            config,
            id,
            keeper: None,
            kill: true,
            has_job: true,
            stays_while_stuck: false,
            filter: None,
            disk: MemoryDisk::default(),
            planted: Planted::default(),
            switchboard: None,
        }
    }

    /// Has `keeper` run the duties. [`Elector::lead`] then gives no lead.
    pub fn keeper(self, keeper: impl Keeper) -> Self {
        Self { keeper: Some(Box::new(keeper)), ..self }
    }

    /// Whether the kernel kills this process if a [`Lead`](crate::Lead) is still held when its lease
    /// ends, as it does by default.
    ///
    /// Turn it off only if all that the work writes goes to a store that refuses older terms: work
    /// that is late then overlaps its successor. The member still says that its duties may run until
    /// the lead is dropped, and a successor that hears it waits.
    pub fn kill_at_lease_end(self, kill: bool) -> Self {
        Self { kill, ..self }
    }

    /// Plants a bug in the protocol, in builds that can, to show that a checker catches it.
    #[doc(hidden)]
    pub fn planted(self, planted: Planted) -> Self {
        Self { planted, ..self }
    }

    /// Keeps the member's packets and state in memory.
    pub(crate) fn in_memory(self, switchboard: Arc<Switchboard>) -> Self {
        Self { switchboard: Some(switchboard), ..self }
    }

    /// Locks the member's state, binds its addresses and starts its threads.
    ///
    /// # Errors
    /// If the settings, the key or the state cannot be used, or an address cannot be bound.
    pub fn start(self) -> Result<Elector, Error> {
        let engine = |builder: Self, shared: &Arc<Shared>, keeper| {
            Ok((builder.engine(&builder.config, shared)?, keeper, ()))
        };
        self.start_around(engine).map(|(elector, ())| elector)
    }

    /// Starts the member with the engine and the keeper that `assemble` gives.
    pub(crate) fn start_around<T>(
        mut self,
        assemble: impl FnOnce(Self, &Arc<Shared>, Box<dyn Keeper>) -> Result<Parts<T>, Error>,
    ) -> Result<(Elector, T), Error> {
        let id = self.config.identify(Some(self.id))?;
        let shared = Shared::new(id)?;
        let (keeper, seat): (Box<dyn Keeper>, _) = if let Some(keeper) = self.keeper.take() {
            (keeper, None)
        } else {
            Usher::check(&self.config, id)?;
            let seat = Seat::new(self.kill.then(|| Kill::new(id)).transpose()?)?;
            (Box::new(Usher::new(&seat, &shared, &self.config)), Some(seat))
        };
        if self.config.health.is_some() && seat.is_none() {
            shared.set_health(Health::Pending);
        }
        self.has_job = keeper.has_job();
        self.stays_while_stuck = seat.is_none();
        let config = self.config.clone();
        let (engine, keeper, handle) = assemble(self, &shared, keeper)?;
        driver::start(Arc::clone(&shared), engine, keeper, &config)?;
        Ok((Elector::new(shared, seat, &config), handle))
    }

    pub(crate) fn engine(
        &self,
        config: &Config,
        shared: &Arc<Shared>,
    ) -> Result<Box<dyn Engine>, Error> {
        if let Some(arbiter) = &config.arbiter {
            arbiter.check()?;
            #[cfg(any(feature = "etcd", feature = "kubernetes"))]
            return Ok(Box::new(crate::arbiter::Arbitrated::new(
                config,
                shared,
                self.stays_while_stuck,
            )?));
        }
        let keys = config.keys()?;
        let store = match self.switchboard {
            Some(_) => Store::in_memory(&self.disk, &shared.waker),
            None => Store::open(&config.state_dir, self.id, &shared.waker)?,
        };
        let network =
            Network { switchboard: self.switchboard.clone(), filter: self.filter.clone() };
        let Self { planted, has_job, stays_while_stuck, .. } = *self;
        let fixed = Fixed { planted, has_job, stays_while_stuck };
        Ok(Box::new(Quorum::new(config, keys, fixed, store, shared, network)?))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("id", &self.id).finish_non_exhaustive()
    }
}
