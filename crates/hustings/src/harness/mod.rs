//! Faults from outside a member, for [`Cluster`](crate::testing::Cluster) and the `hustings-lab`
//! crate. It is no stable interface.
//!
//! A crash drops the member's engine, and a recovery starts a new one under the same handles. A cut
//! is a filter on its packets. A member that is started in the usual way has none of this.

mod cuts;
mod duties;
mod supervisor;

use std::sync::Arc;

pub use cuts::Cuts;
use hustings_core::{HostEvent, MemberId};
use supervisor::Supervisor;

use crate::driver::Mailbox;
pub use crate::driver::{Engine, Outlet, Standing};
pub use crate::reply::Answer;
use crate::{Builder, Config, Cut, Elector, Error, Reply, reply};

const MAX_COMMANDS: usize = 256;

/// Starts an engine that runs in the place of the member's own. It is told whether the member is
/// recovering from a crash.
pub type StandIn = Box<dyn Fn(&Config, bool) -> Result<Box<dyn Engine>, Error> + Send>;

/// Changes a member's settings.
pub type Adjustment = Box<dyn Fn(&mut Config) + Send>;

/// How a member departs from its settings.
#[derive(Default)]
pub struct Variant {
    /// Changes the settings, also after each reload.
    pub adjust: Option<Adjustment>,
    /// What runs in the place of its own engine.
    pub stand_in: Option<StandIn>,
    /// Whether its state folder stays locked while its own engine does not run. Commands know a
    /// running member by that lock.
    pub locks_state: bool,
    /// What it logs when it takes this up.
    pub news: Vec<HostEvent>,
}

enum Command {
    Crash,
    Recover,
    Cut(Cut),
    Mend(Cut),
    Vary(Variant),
}

/// Crashes one member, cuts its links, or has it run another engine.
#[derive(Clone)]
pub struct Harness(Arc<Mailbox<(Command, Answer<()>)>>);

impl Harness {
    /// Starts a member whose packets pass through `cuts`.
    ///
    /// # Errors
    /// As [`Builder::start`].
    pub fn start(builder: Builder, cuts: Cuts, variant: Variant) -> Result<(Elector, Self), Error> {
        builder.start_around(|builder, shared, keeper| {
            let commands = Arc::new(Mailbox::new(MAX_COMMANDS, &shared.waker));
            let (keeper, duties) = duties::track(keeper);
            let engine = Supervisor::new(builder, shared, &commands, duties, cuts, variant)?;
            Ok((Box::new(engine), keeper, Self(commands)))
        })
    }

    /// Loses the host in silence: the duties stop, nothing is sent, and only the disk is kept.
    pub fn crash(&self) -> Reply<()> {
        self.ask(Command::Crash)
    }

    /// Starts it again after a crash. Cuts, the variant and health stay as they were.
    pub fn recover(&self) -> Reply<()> {
        self.ask(Command::Recover)
    }

    /// Drops the packets of these links too.
    pub fn cut(&self, links: Cut) -> Reply<()> {
        self.ask(Command::Cut(links))
    }

    /// Lets the packets of these links through again.
    pub fn mend(&self, links: Cut) -> Reply<()> {
        self.ask(Command::Mend(links))
    }

    /// Takes up another variant. Gaining or losing a stand-in restarts the engine.
    pub fn vary(&self, variant: Variant) -> Reply<()> {
        self.ask(Command::Vary(variant))
    }

    fn ask(&self, command: Command) -> Reply<()> {
        let (answer, reply) = reply::pair();
        match self.0.post((command, answer)) {
            Ok(()) => reply,
            Err(error) => Reply::ready(Err(error)),
        }
    }
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness").finish_non_exhaustive()
    }
}

impl Cut {
    /// The links with `members`, both ways.
    pub fn both_ways(members: impl IntoIterator<Item = MemberId>) -> Self {
        let to: Vec<_> = members.into_iter().collect();
        Self { from: to.clone(), to }
    }
}
