//! Scenario scripts: a cluster, and what is done to it. `docs/simulator.md` has the language.

mod engine;
mod line;
mod parse;
mod print;
mod words;

use std::collections::BTreeSet;
use std::time::Duration;

use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, Health, Listing, MemberId, Request, Role, Settings, Timing};
pub use parse::ScriptError;

use crate::Engine;

/// A cluster, and what is done to it. It parses from text and prints as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub(crate) setup: Setup,
    pub(crate) steps: Vec<Step>,
}

impl Script {
    /// The longest text, in bytes.
    pub const MAX_BYTES: usize = 1 << 20;
    /// The most steps, with every `repeat` written out.
    pub const MAX_STEPS: usize = 100_000;
    /// The most messages that `lose` may name.
    pub const MAX_DROPPED: usize = 1000;
    /// The most messages in a run. A script whose waits add up to more is refused, and a run that
    /// passes it all the same is ended there.
    pub const MAX_MESSAGES: u64 = 200_000_000;

    /// The most messages in one `settle`. Each takes longer to play among more members.
    pub(crate) fn settle_limit(members: usize) -> u64 {
        Self::MAX_MESSAGES / (members as u64 / 3).max(1)
    }

    /// What the script says that it shows.
    #[must_use]
    pub fn title(&self) -> &str {
        &self.setup.title
    }

    /// The same script under another algorithm.
    #[must_use]
    pub fn with_algorithm(mut self, algorithm: Algorithm) -> Self {
        self.setup.changes.retain(|change| !matches!(change, Change::Algorithm(_)));
        self.setup.changes.push(Change::Algorithm(algorithm));
        self
    }

    /// The engine that the members start on.
    #[must_use]
    pub const fn engine(&self) -> Engine {
        self.setup.engine
    }

    /// The textbook engine's options.
    #[must_use]
    pub const fn variant(&self) -> Variant {
        self.setup.variant
    }

    /// The same script, at the same pace, on another engine.
    #[must_use]
    pub fn with_engine(mut self, engine: Engine) -> Self {
        self.setup.engine = engine;
        if engine == Engine::Safe {
            self.setup.variant = Variant::default();
        }
        self
    }

    /// The same script on the safe engine, which has the majority rule, or on the textbook's.
    #[must_use]
    pub fn with_quorum(self, on: bool) -> Self {
        self.with_engine(if on { Engine::Safe } else { Engine::Textbook })
    }

    /// The same script with other options for the textbook engine.
    #[must_use]
    pub const fn with_variant(mut self, variant: Variant) -> Self {
        self.setup.variant = variant;
        self
    }

    /// The same script, in which the network also loses these messages. They are given by their
    /// places, from 0, among those of the trace that are not routine.
    #[must_use]
    pub fn with_dropped(mut self, places: Vec<usize>) -> Self {
        self.setup.dropped.extend(places);
        self
    }

    /// The same script with damping on or off.
    #[must_use]
    pub fn with_damping(mut self, on: bool) -> Self {
        self.setup.changes.push(Change::Damping(on));
        self
    }

    /// The same script with other luck.
    #[must_use]
    pub const fn with_seed(mut self, seed: u64) -> Self {
        self.setup.seed = seed;
        self
    }
}

/// The cluster at the start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Setup {
    pub title: String,
    pub seed: u64,
    /// In rising order.
    pub members: Vec<MemberId>,
    /// The members in ring order.
    pub ring: Vec<MemberId>,
    pub engine: Engine,
    pub variant: Variant,
    /// Whether the timing starts from the classroom's; by default not.
    pub classroom: Option<bool>,
    /// The places of the messages that are lost, among the story's that are not routine.
    pub dropped: BTreeSet<usize>,
    /// How many separate networks join the members.
    pub links: usize,
    pub fence: bool,
    /// How long a job may take over a planned stop.
    pub drain: Duration,
    /// How long duties outlive their job, as a demote hook does.
    pub overrun: Duration,
    pub changes: Vec<Change>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            title: String::new(),
            seed: 0,
            members: Vec::new(),
            ring: Vec::new(),
            engine: Engine::Safe,
            variant: Variant::default(),
            classroom: None,
            dropped: BTreeSet::new(),
            links: 1,
            fence: false,
            drain: Duration::from_secs(30),
            overrun: Duration::ZERO,
            changes: Vec::new(),
        }
    }
}

impl Setup {
    /// The file that every member starts with, but for its own id.
    pub fn settings(&self) -> Settings {
        let listing = |&id| Listing { fenced: self.fence, ..Listing::new(id) };
        let mut settings =
            Settings::new(MemberId::default(), self.members.iter().map(listing).collect());
        if !self.ring.is_sorted() {
            settings.ring.clone_from(&self.ring);
        }
        if self.classroom == Some(true) {
            settings.timing = Timing::classroom();
        }
        // The lease sets the defaults that other lines override, wherever they stand.
        let is_lease = |change: &&Change| matches!(change, Change::Lease(_));
        let others = self.changes.iter().filter(|change| !is_lease(change));
        for change in self.changes.iter().filter(is_lease).chain(others) {
            change.apply(&mut settings);
        }
        settings
    }
}

/// One edit to a member's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Algorithm(Algorithm),
    /// The heartbeat and the grace keep their share of it.
    Lease(Duration),
    Heartbeat(Duration),
    Grace(Duration),
    Preempt(Option<Duration>),
    FenceDelay(Duration),
    Damping(bool),
    Priority(MemberId, i32),
    Witness(MemberId),
    /// All others become contenders.
    Voters(Vec<MemberId>),
    /// All others are taken out of the file, and a newcomer is a full member.
    Listed(Vec<MemberId>),
}

impl Change {
    pub fn apply(&self, settings: &mut Settings) {
        let timing = &mut settings.timing;
        let members = settings.members.iter_mut();
        match *self {
            Self::Algorithm(algorithm) => settings.algorithm = algorithm,
            Self::Lease(lease) => {
                let scale = |part: Duration| {
                    let nanos = part.as_nanos() * lease.as_nanos() / timing.lease.as_nanos().max(1);
                    Duration::from_nanos(u64::try_from(nanos).unwrap_or(u64::MAX))
                };
                let (heartbeat, grace) = (scale(timing.heartbeat), scale(timing.grace));
                *timing = Timing { lease, heartbeat, grace, ..*timing };
            }
            Self::Heartbeat(heartbeat) => timing.heartbeat = heartbeat,
            Self::Grace(grace) => timing.grace = grace,
            Self::Preempt(preempt) => (timing.preempt, timing.preempt_by_id) = (preempt, true),
            Self::FenceDelay(delay) => timing.fence_delay = delay,
            Self::Damping(on) => settings.damping = on,
            Self::Priority(id, priority) => {
                members.filter(|it| it.id == id).for_each(|it| it.priority = priority);
            }
            Self::Witness(id) => {
                members.filter(|it| it.id == id).for_each(|it| it.role = Role::Witness);
            }
            Self::Voters(ref voters) => members.for_each(|it| match voters.contains(&it.id) {
                false => it.role = Role::Contender,
                true if it.role == Role::Contender => it.role = Role::Full,
                true => {}
            }),
            Self::Listed(ref ids) => {
                let fenced = settings.members.iter().any(|it| it.fenced);
                let new = |id| Listing { fenced, ..Listing::new(id) };
                let listing = |&id| settings.listing(id).copied().unwrap_or_else(|| new(id));
                settings.members = ids.iter().map(listing).collect();
            }
        }
    }
}

/// An action, and the line that it came from; 0 if it came from a seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub line: usize,
    pub action: Action,
}

/// One line of a script's body. Chances and clock rates are in parts per million.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Say(String),
    /// Settle, and start the story afresh.
    Begin,
    /// Count messages and changes of leader from here.
    Mark,
    Wait(Duration, Option<Cue>),
    /// Wait until P3 and P4 are kept, or their time is up.
    Settle,
    Expect(Expectation),
    Host(Blow, Who),
    Ask(Who, Request),
    Reload(Who, Change),
    Clock(Who, i32),
    Disk(Who, DiskMode),
    Job(Who, Job),
    Health(Who, Health),
    Agent(Who, Agent),
    /// The duties come to need this long past their job's end, and their warden asks for it.
    Grow(Who, Duration),
    /// The host is cloned with its id, address and disk. These members reach only the clone.
    Twin(MemberId, Who),
    /// The clone is switched off.
    EndTwin,
    Net(Weather),
    /// These members give the coordinator up now.
    Notice(Who),
    /// Every member that is up restarts on this engine.
    Switch(Engine),
    Use(Use),
}

/// Something that is asked of a service that runs on the leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Lock(Who),
    Unlock(Who),
    Write(Who, String),
    Read(Who),
    /// From now on primaries write to a store first. A fenced one refuses a stale term.
    Store {
        fenced: bool,
    },
    /// Sets the time of day this many nanoseconds ahead of the true time.
    Offset(Who, i128),
    /// The leader synchronises the clocks.
    Sync,
}

/// Something that is done to the network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Weather {
    Partition(Vec<Who>),
    Isolate(Who),
    Cut(Cable),
    Mend(Cable),
    /// Undoes every cut, rule, loss and duplication.
    Heal,
    Latency(Duration, Duration),
    Loss(u32),
    Duplicate(u32),
    Rule(Rule),
    Deliver(Filter),
}

/// What ends a wait early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cue {
    /// A member starts its duties.
    Leader,
    /// A message of this kind is sent.
    Sent(&'static str),
}

/// Members, named by id or by what they are doing when the line is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Who {
    All,
    /// The last to start its duties.
    Leader,
    /// All but that one.
    Followers,
    /// The last to ask the voters for a term.
    Candidate,
    Ids(Vec<MemberId>),
}

/// Something that is done to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blow {
    /// The host loses power.
    Crash,
    /// The node dies, and its warden sends the last will.
    Kill,
    Stop,
    /// The host loses power and its disk.
    Wipe,
    Recover,
    /// The node freezes, and its warden does not.
    Pause,
    /// Everything freezes but the clock.
    Suspend,
    /// Everything freezes, and the clock stands still, as in a paused virtual machine.
    Stall,
    Resume,
    /// The job ends by itself.
    Exit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cable {
    pub from: Who,
    pub to: Who,
    pub both_ways: bool,
    /// Counted from 1; by default every link.
    pub link: Option<usize>,
}

/// What happens to some messages. The newest rule that matches decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub fate: Fate,
    /// How many messages it applies to; by default all.
    pub count: Option<u32>,
    pub filter: Filter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Pass,
    Drop,
    /// Kept until `deliver`.
    Hold,
    /// Passed on, and also kept until `deliver`.
    Copy,
    Delay(Duration),
    /// Queued for a link that carries one message at a time, and takes this long over each.
    Narrow(Duration),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Filter {
    pub kind: Option<&'static str>,
    pub from: Who,
    pub to: Who,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DiskMode {
    #[default]
    Ok,
    Slow(Duration),
    Stalled,
    Failing,
}

/// How a job takes being stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Job {
    #[default]
    Quick,
    Slow(Duration),
    /// It ignores SIGTERM.
    Deaf,
    /// It outlives SIGKILL too, as a service does whose demote hook fails.
    Stuck,
}

/// How a member's fence agent behaves, and how long it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agent {
    Works(Duration),
    Fails(Duration),
    /// It reports failure at once, and the device carries the shot out after this long.
    Late(Duration),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Expectation {
    /// Exactly these members act.
    Leaders(Vec<MemberId>),
    /// Messages of a kind since the mark.
    Sent(u64, &'static str),
    /// Leaderships begun since the mark: from the first number to the second.
    Changes(u64, u64),
    /// The voters on the leader's disk.
    Voters(Vec<MemberId>),
    /// The latest leadership's term is above this.
    Term(u64),
    /// Whether these hosts have power.
    Power(Vec<MemberId>, bool),
    /// One of these members has said this since the mark.
    Says(Who, String),
}

/// The kinds of message, of both engines and of the uses.
pub(crate) const KINDS: [&str; 26] = [
    "election",
    "ok",
    "coordinator",
    "ack",
    "heartbeat",
    "presence",
    "acquire",
    "grant",
    "renew",
    "renewed",
    "refuse",
    "release",
    "farewell",
    "will",
    "inquire",
    "inform",
    "petition",
    "request",
    "granted",
    "unlock",
    "write",
    "stored",
    "refused",
    "poll",
    "time",
    "adjust",
];
