//! Starts a member.

use std::fmt;
use std::sync::Arc;

use hustings_core::{Health, MemberId, Planted};

use crate::driver::{self, Engine, Shared};
use crate::lead::{Kill, Seat, Usher};
use crate::link::Switchboard;
use crate::quorum::{Fixed, Quorum};
use crate::store::Store;
use crate::{Config, Elector, Error, Keeper};

/// Starts a member with more choices than [`Elector::start`] has.
#[must_use]
pub struct Builder {
    config: Config,
    id: MemberId,
    keeper: Option<Box<dyn Keeper>>,
    kill: bool,
    lab: bool,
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
            lab: false,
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

    /// Lets [`Elector::lab`] crash the member, cut its links and switch its quorum off.
    pub fn lab(self, lab: bool) -> Self {
        Self { lab, ..self }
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
    pub fn start(mut self) -> Result<Elector, Error> {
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
        let engine = self.engine(&shared, keeper.has_job())?;
        driver::start(Arc::clone(&shared), engine, keeper, &self.config)?;
        Ok(Elector::new(shared, seat, self.lab, &self.config))
    }

    fn engine(&self, shared: &Arc<Shared>, has_job: bool) -> Result<Box<dyn Engine>, Error> {
        if let Some(arbiter) = &self.config.arbiter {
            arbiter.check()?;
            #[cfg(any(feature = "etcd", feature = "kubernetes"))]
            return Ok(Box::new(crate::arbiter::Arbitrated::new(&self.config, shared)?));
        }
        let keys = self.config.keys()?;
        let store = match self.switchboard {
            Some(_) => Store::in_memory(&shared.waker),
            None => Store::open(&self.config.state_dir, self.id, &shared.waker)?,
        };
        let switchboard = self.switchboard.clone();
        let fixed = Fixed { planted: self.planted, has_job };
        Ok(Box::new(Quorum::new(&self.config, keys, fixed, store, shared, switchboard)?))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("id", &self.id).finish_non_exhaustive()
    }
}
