//! A cluster of real nodes on modelled hosts, in true time counted in nanoseconds.

mod act;
mod agenda;
mod clock;
mod disk;
mod fence;
mod group;
mod host;
mod keeper;
mod network;
mod record;
mod textbook;
mod twin;
mod uses;

use std::collections::BTreeSet;
use std::time::Duration;

use agenda::{Agenda, Due};
use clock::Clock;
use fastrand::Rng;
pub(crate) use group::Group;
use host::Input;
pub(crate) use host::{Host, Life};
use hustings_core::textbook::Variant;
use hustings_core::{MemberId, Planted, Settings};
use keeper::Keeper;
use network::{Network, Payload};
use record::Record;
use twin::Twin;
use uses::Uses;

use crate::check::Judge;
use crate::script::{Cue, Setup, Who};
use crate::{Engine, NoteKind, Script, Tally};

pub(crate) fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

pub(crate) struct World {
    pub now: u64,
    /// The members in the order of `ids`, and then a twin if there has been one.
    pub engine: Engine,
    pub variant: Variant,
    pub hosts: Vec<Host>,
    pub twin: Option<Twin>,
    pub net: Network,
    pub judge: Judge,
    pub tally: Tally,
    /// The count of messages at which the run is ended.
    pub budget: u64,
    pub record: Option<Record>,
    pub drain: Duration,
    /// The last host to start its duties, and the last to stand.
    pub leader: Option<usize>,
    candidate: Option<usize>,
    /// In rising order, as the hosts are.
    ids: Vec<MemberId>,
    ring: Vec<MemberId>,
    uses: Uses,
    /// The places of the messages that are to be lost, and how many places have been taken.
    dropped: (BTreeSet<usize>, usize),
    agenda: Agenda,
    rng: Rng,
    /// What the current wait is for, and whether it has come.
    cue: Option<Cue>,
    cued: bool,
}

impl World {
    /// A world whose hosts have just been switched on, with blank disks.
    pub fn new(setup: &Setup, planted: Planted, recorded: bool) -> Self {
        let mut rng = Rng::with_seed(setup.seed);
        let file = Settings { planted, ..setup.settings() };
        let host = |&id| {
            let mut keeper = Keeper::default();
            keeper.overrun = setup.overrun;
            keeper.lateness = file.timing.margin(file.timing.lease);
            let clock = Clock::new(rng.u64(1 << 30..1 << 50));
            Host::new(Settings { id, ..file.clone() }, setup.members.len(), clock, keeper)
        };
        let hosts: Vec<_> = setup.members.iter().map(host).collect();
        let mut world = Self {
            now: 0,
            engine: setup.engine,
            variant: setup.variant,
            net: Network::new(setup.links, hosts.len() + 1, rng.fork()),
            judge: Judge::new(&file, hosts.len() + 1),
            twin: None,
            tally: Tally::default(),
            budget: Script::MAX_MESSAGES,
            record: recorded.then(|| Record::new(setup, &file)),
            drain: setup.drain,
            leader: None,
            candidate: None,
            ids: setup.members.clone(),
            ring: setup.ring.clone(),
            uses: Uses::default(),
            dropped: (BTreeSet::new(), 0),
            agenda: Agenda::default(),
            hosts,
            rng,
            cue: None,
            cued: false,
        };
        world.judge.note_engine(setup.engine);
        world.disturb(|world| {
            for index in 0..world.hosts.len() {
                world.boot(index);
                world.attend(index);
            }
        });
        world.agenda.book(0, Due::Audit);
        world
    }

    #[inline]
    pub fn index(&self, id: MemberId) -> Option<usize> {
        let guess = id.0.wrapping_sub(self.ids[0].0) as usize;
        if self.ids.get(guess) == Some(&id) {
            Some(guess)
        } else {
            self.ids.binary_search(&id).ok()
        }
    }

    /// The hosts, but for a twin.
    pub fn members(&self) -> &[Host] {
        &self.hosts[..self.ids.len()]
    }

    pub fn everyone(&self) -> Group {
        (0..self.ids.len()).collect()
    }

    pub fn hosts_where(&self, test: impl Fn(&Host) -> bool) -> Group {
        (0..self.hosts.len()).filter(|&index| test(&self.hosts[index])).collect()
    }

    pub fn named(&self, ids: impl IntoIterator<Item = MemberId>) -> Group {
        ids.into_iter().filter_map(|id| self.index(id)).collect()
    }

    pub fn ids(&self, group: Group) -> Vec<MemberId> {
        group.iter().map(|index| self.hosts[index].id).collect()
    }

    pub fn group(&self, who: &Who) -> Group {
        match who {
            Who::All => self.everyone(),
            Who::Leader => self.leader.into_iter().collect(),
            Who::Followers => self.everyone() & !self.group(&Who::Leader),
            Who::Candidate => self.candidate.into_iter().collect(),
            Who::Ids(ids) => self.named(ids.iter().copied()),
        }
    }

    /// From now on, loses the messages at these places among those that are not routine.
    pub fn lose(&mut self, places: &BTreeSet<usize>) {
        self.dropped = (places.clone(), 0);
    }

    /// Whether the run has passed the limit on messages. Time then stands still.
    pub const fn is_spent(&self) -> bool {
        self.tally.messages > self.budget
    }

    /// Lets `span` nanoseconds pass, or fewer if the cue comes.
    pub fn wait(&mut self, span: u64, cue: Option<Cue>) {
        let end = self.now.saturating_add(span);
        (self.cue, self.cued) = (cue, false);
        while let Some((at, due)) = self.agenda.next(end) {
            self.now = at;
            match due {
                Due::Packet(slot) => self.arrive(slot),
                Due::Alarm(index) => self.ring(index),
                Due::PowerCut(index) => self.cut_power(index),
                Due::Audit => {
                    self.audit();
                    self.agenda.book(at + self.judge.lease, Due::Audit);
                }
            }
            if self.cued || self.is_spent() {
                return;
            }
        }
        self.now = end;
    }

    #[inline]
    fn arrive(&mut self, slot: usize) {
        let Some(packet) = self.net.take(slot) else { return };
        let to = packet.to;
        let proven = self.is_proven(packet.from, to, &packet.payload);
        if let Some(flight) = packet.flight {
            let dead = !self.hosts[to].is_up();
            self.record_arrival(flight, dead || !proven, dead);
        }
        if proven {
            self.feed(to, Input::Packet(packet));
        } else if self.hosts[to].has_heard(&packet) {
            self.feed(to, Input::OtherBoot(self.hosts[packet.from].id));
        }
        self.attend(to);
    }

    fn cut_power(&mut self, index: usize) {
        if self.hosts[index].life != Life::Off {
            let id = self.ids[index];
            self.note(NoteKind::Fault, None, || format!("the fence device powers {id} off"));
            self.tally.shots += 1;
            self.disturb(|world| world.power_off(index));
            self.attend(index);
        }
    }

    #[inline]
    fn notice_sent(&mut self, payload: &Payload) {
        if let Some(Cue::Sent(kind)) = self.cue {
            self.cued |= kind == payload.kind();
        }
    }

    fn notice_leader(&mut self, index: usize) {
        self.leader = Some(self.member_of(index));
        self.judge.led_since = self.now;
        self.tally.leaderships += 1;
        self.cued |= self.cue == Some(Cue::Leader);
    }
}
