//! What every part of a node shares: the settings, the time, the timer and the outputs.

use alloc::collections::VecDeque;
use core::time::Duration;

use crate::time::nanos;
use crate::{
    Boot, Bug, ElectionEvent, Event, Instant, MemberId, Message, Order, Output, Profile, Roster,
    Settings, Term,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub settings: Settings,
    pub profile: Profile,
    /// [`crate::Timing::longest_round_trip`], which each report is compared with.
    pub longest_round_trip: Duration,
    /// This member and its peers.
    pub roster: Roster,
    pub boot: Boot,
    pub now: Instant,
    /// The earliest instant that anything waits for.
    pub wake: Instant,
    /// The latest term known to have been won.
    pub won: Term,
    pub outputs: VecDeque<Output>,
    seed: u64,
    serial: u64,
}

impl Context {
    pub fn new(now: Instant, settings: Settings, boot: Boot) -> Self {
        let profile = settings.profile();
        let outputs = VecDeque::new();
        Self {
            longest_round_trip: settings.timing.longest_round_trip(),
            settings,
            profile,
            roster: Roster::default(),
            boot,
            now,
            wake: now,
            won: Term(0),
            outputs,
            seed: boot.0,
            serial: 0,
        }
    }

    /// Takes new settings for the same member.
    pub fn set_settings(&mut self, settings: Settings) {
        self.profile = settings.profile();
        self.longest_round_trip = settings.timing.longest_round_trip();
        self.settings = Settings { id: self.id(), ..settings };
    }

    pub const fn id(&self) -> MemberId {
        self.settings.id
    }

    pub const fn lease(&self) -> Duration {
        self.settings.timing.lease
    }

    pub const fn heartbeat(&self) -> Duration {
        self.settings.timing.heartbeat
    }

    /// Whether `instant` has come. If not, the node is woken when it does, so no wait needs a timer
    /// of its own and none can be forgotten.
    pub fn reached(&mut self, instant: Instant) -> bool {
        if self.now < instant {
            self.wake = self.wake.min(instant);
        }
        self.now >= instant
    }

    /// The instant `wait` from now, at which the node is woken.
    pub fn after(&mut self, wait: Duration) -> Instant {
        let instant = self.now + wait;
        self.wake = self.wake.min(instant);
        instant
    }

    pub fn random(&mut self) -> u64 {
        let mut generator = fastrand::Rng::with_seed(self.seed);
        let value = generator.u64(..);
        self.seed = generator.get_seed();
        value
    }

    pub fn random_wait(&mut self, limit: Duration) -> Duration {
        Duration::from_nanos(1 + self.random() % nanos(limit).max(1))
    }

    /// A number greater than any given before.
    pub const fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn bug(&self, bug: Bug) -> bool {
        self.settings.planted.is(bug)
    }

    pub fn emit(&mut self, output: Output) {
        self.outputs.push_back(output);
    }

    pub fn send(&mut self, to: MemberId, message: Message) {
        self.emit(Output::Send { to, message });
    }

    pub fn order(&mut self, order: Order) {
        self.emit(Output::Order(order));
    }

    pub fn tell(&mut self, event: ElectionEvent) {
        self.emit(Output::Event { term: self.won, event: Event::Election(event) });
    }
}
