//! What `hustings run --lab` adds to a member: faults, switches, and the textbook node.

mod engine;
mod job;
mod mail;
mod memory;
mod outbox;
mod player;
mod rate;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hustings::harness::{Cuts, Harness, StandIn, Variant};
use hustings::{Builder, Config, ConfigError, Elector, Error};
use hustings_api::{Client, LabState, LabTiming, TextbookTraffic};
use hustings_core::{HostEvent, MemberId, Timing};
use tokio::runtime::Handle;
use tokio::sync::{Mutex, broadcast, watch};

use self::engine::Textbook;
use self::mail::Mail;
pub use self::mail::{MAX_MESSAGE, Rejection, read_message};
use self::memory::Memory;
pub use self::player::{Player, Step};
pub use self::rate::Rate;
use crate::Switches;

/// How long a member that starts waits to hear which engine the others run.
const ASK_TIMEOUT: Duration = Duration::from_secs(1);

/// What each textbook engine of one process is started with.
struct Context {
    id: MemberId,
    /// The student's program that plays this member, or nothing.
    program: Vec<OsString>,
    cuts: Cuts,
    mail: Mail,
    memory: Memory,
    runtime: Handle,
}

/// A lab member that has yet to start.
pub struct Prepared {
    context: Arc<Context>,
    switches: Switches,
}

/// The faults and switches of a running member.
pub struct LabMember {
    elector: Elector,
    harness: Harness,
    context: Arc<Context>,
    switches: watch::Sender<Switches>,
    /// Locked throughout a switch.
    switching: Mutex<()>,
}

impl Prepared {
    /// Finds the switches to begin with: `flags`, unless the member was killed while it ran the
    /// textbook engine, or the others have been switched to the safe protocol since.
    ///
    /// # Errors
    /// If the textbook engine is asked for with an arbiter, or the process is out of descriptors.
    pub async fn new(
        config: &Config,
        id: MemberId,
        flags: Switches,
        program: Vec<OsString>,
    ) -> Result<Self, Error> {
        if flags.is_textbook() && config.arbiter.is_some() {
            let cause = "the textbook engine needs a list of members, and no arbiter";
            return Err(ConfigError::new(cause, "list the members instead").into());
        }
        let memory = Memory::open(&config.state_dir.join(id.to_string()), flags);
        let mut switches = memory.switches().unwrap_or(flags);
        if switches.is_textbook()
            && let Some(safe) = safe_switches_of_others(config, id).await
        {
            switches = safe;
            memory.forget();
        }
        memory.note_switches(switches);
        let (cuts, mail, runtime) = (Cuts::default(), Mail::new()?, Handle::current());
        Ok(Self {
            context: Arc::new(Context { id, program, cuts, mail, memory, runtime }),
            switches,
        })
    }

    /// Starts the member.
    ///
    /// # Errors
    /// As [`Builder::start`].
    pub fn start(self, builder: Builder) -> Result<(Elector, LabMember), Error> {
        let Self { context, switches } = self;
        let variant = variant(&context, Switches::default(), switches);
        let (elector, harness) = Harness::start(builder, context.cuts.clone(), variant)?;
        let (switches, switching) = (watch::Sender::new(switches), Mutex::default());
        Ok((elector.clone(), LabMember { elector, harness, context, switches, switching }))
    }
}

/// A textbook node that joined safe ones would be a second leader.
async fn safe_switches_of_others(config: &Config, id: MemberId) -> Option<Switches> {
    let ask = |member: &hustings::Member| {
        let client = Client::new(member.api_for_others().to_string(), ASK_TIMEOUT);
        let addresses: Vec<_> = member.addresses.iter().map(ToString::to_string).collect();
        async move { client.status().await.ok().filter(|view| view.addresses == addresses) }
    };
    let views = join_all(config.members.iter().filter(|member| member.id != id).map(ask)).await;
    let view = views.into_iter().flatten().find(|view| view.status.quorum)?;
    Some(Switches {
        algorithm: Some(view.status.algorithm),
        classroom: view.lab.map(|lab| lab.timing == LabTiming::Classroom),
        quorum: Some(true),
    })
}

fn variant(context: &Arc<Context>, old: Switches, new: Switches) -> Variant {
    let adjust = move |config: &mut Config| {
        config.algorithm = new.algorithm.unwrap_or(config.algorithm);
        if new.is_classroom() {
            config.timing = Timing::classroom();
        }
    };
    let context = Arc::clone(context);
    let start: StandIn = Box::new(move |config, recovering| {
        Ok(Box::new(Textbook::new(&context, config, recovering)?))
    });
    let textbook = new.is_textbook();
    let timing = if new.is_classroom() { "classroom timing" } else { "the file's timing" };
    let news = [
        (textbook != old.is_textbook()).then_some(HostEvent::Switched { textbook }),
        (new.algorithm.filter(|_| new.algorithm != old.algorithm))
            .map(|algorithm| HostEvent::Lab { change: format!("the algorithm is {algorithm}") }),
        (new.is_classroom() != old.is_classroom() && textbook == old.is_textbook())
            .then(|| HostEvent::Lab { change: format!("now on {timing}") }),
    ];
    let news = news.into_iter().flatten().collect();
    let stand_in = textbook.then_some(start);
    Variant { adjust: Some(Box::new(adjust)), stand_in, locks_state: true, news }
}

impl LabMember {
    /// Crashes and recovers the member, and cuts its links.
    pub const fn harness(&self) -> &Harness {
        &self.harness
    }

    /// Changes the switches that `changes` sets.
    ///
    /// # Errors
    /// If the engine refuses the settings that result, or cannot start.
    pub async fn switch(&self, changes: Switches) -> Result<(), Error> {
        let _switching = self.switching.lock().await;
        let old = *self.switches.borrow();
        let new = changes.over(old);
        let before = self.elector.status().await?;
        if (new.is_textbook(), new.is_classroom()) != (old.is_textbook(), old.is_classroom())
            || new.algorithm.is_some_and(|algorithm| algorithm != before.algorithm)
        {
            self.context.memory.forget();
        }
        let outcome = self.harness.vary(variant(&self.context, old, new)).await;
        if !matches!(outcome, Err(Error::Config(_))) {
            self.switches.send_replace(new);
            self.context.memory.note_switches(new);
        }
        outcome
    }

    /// Whether it runs the textbook engine, or will when it recovers.
    pub fn is_textbook(&self) -> bool {
        self.switches.borrow().is_textbook()
    }

    /// Its switches, for a status that has these cuts.
    pub fn state(&self, status: &hustings::Status) -> LabState {
        let classroom = self.switches.borrow().is_classroom();
        let words: Vec<_> =
            self.context.program.iter().map(|word| word.to_string_lossy()).collect();
        LabState {
            cut_in: status.cut.from.clone(),
            cut_out: status.cut.to.clone(),
            timing: if classroom { LabTiming::Classroom } else { LabTiming::File },
            program: (status.textbook && !words.is_empty()).then(|| words.join(" ")),
        }
    }

    /// Takes the body of a `POST /message` for the textbook engine.
    ///
    /// # Errors
    /// Why it is not taken.
    pub fn deliver(&self, body: &[u8]) -> Result<(), Rejection> {
        self.context.mail.deliver(body, &self.context.cuts)
    }

    /// The textbook engine's messages from now on.
    pub fn traffic(&self) -> broadcast::Receiver<TextbookTraffic> {
        self.context.mail.traffic.subscribe()
    }

    /// The member has stopped in order, so its next start is no recovery.
    pub fn stopped(&self) {
        self.context.memory.forget();
    }
}
