//! The network: cuts, rules, loss, repeats and delay.
//!
//! It is harsher than a real link, whose seal drops repeats and packets of an earlier boot.

use std::time::Duration;

use fastrand::Rng;
use hustings_core::{MemberId, Message, textbook};

use super::agenda::Due;
use super::{Group, World, nanos, uses};
use crate::script::{Cable, Fate, Filter, Rule, Weather};

/// The most packets that are on their way, and the most that are held. Later ones are lost.
const MAX_PACKETS: usize = 1 << 18;
/// The most messages that wait for a narrow link. Later ones are lost.
const MAX_QUEUE: u64 = 100;

/// What a packet carries.
#[derive(Clone, Debug)]
pub(super) enum Payload {
    Safe(Message),
    Textbook(textbook::Message),
    Use(uses::Message),
}

impl Payload {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Safe(message) => message.kind(),
            Self::Textbook(message) => message.name(),
            Self::Use(message) => message.describe().0,
        }
    }

    /// Whether it is of the traffic that flows while nothing happens.
    pub fn is_routine(&self) -> bool {
        match self {
            Self::Safe(message) => message.is_routine(),
            Self::Textbook(message) => message.kind == textbook::Kind::Heartbeat,
            Self::Use(_) => false,
        }
    }

    /// The ids that it carries round a ring, and what else it carries.
    pub fn cargo(&self) -> (Vec<MemberId>, Option<String>) {
        match self {
            Self::Safe(Message::Ballot { ballot, .. }) => (ballot.carried().into(), None),
            Self::Safe(_) => (Vec::new(), None),
            Self::Textbook(message) => (message.carried().into(), None),
            Self::Use(message) => (Vec::new(), message.describe().1),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Packet {
    pub from: usize,
    pub to: usize,
    /// How often the sender had started.
    pub boot: u32,
    /// Its place in the trace.
    pub flight: Option<usize>,
    pub payload: Payload,
}

#[derive(Clone, Copy)]
struct Sieve {
    kind: Option<&'static str>,
    from: Group,
    to: Group,
}

impl Sieve {
    fn catches(&self, from: usize, to: usize, payload: &Payload) -> bool {
        self.from.has(from) && self.to.has(to) && self.kind.is_none_or(|it| it == payload.kind())
    }
}

struct ActiveRule {
    sieve: Sieve,
    fate: Fate,
    /// How many more messages it applies to.
    count: Option<u32>,
    /// When a narrow link will have sent all that waits for it.
    busy_until: u64,
}

pub(crate) struct Network {
    /// For each link and each sender, whom it cannot reach.
    cuts: Vec<Vec<Group>>,
    /// For each host, whose addresses it has. It exchanges nothing with the rest.
    pub addresses: Vec<Group>,
    latency: (u64, u64),
    loss: u32,
    duplicate: u32,
    rules: Vec<ActiveRule>,
    held: Vec<Packet>,
    slots: Vec<Option<Packet>>,
    free: Vec<usize>,
    /// When the last packet that is on its way will have arrived.
    pub last_arrival: u64,
    rng: Rng,
}

impl Network {
    pub fn new(links: usize, hosts: usize, rng: Rng) -> Self {
        Self {
            cuts: vec![vec![Group::NONE; hosts]; links],
            addresses: vec![!Group::NONE; hosts],
            latency: (1_000_000, 1_000_000),
            loss: 0,
            duplicate: 0,
            rules: Vec::new(),
            held: Vec::new(),
            slots: Vec::with_capacity(64),
            free: Vec::with_capacity(64),
            last_arrival: 0,
            rng,
        }
    }

    pub fn reaches(&self, from: usize, to: usize) -> bool {
        self.cuts.iter().any(|link| !link[from].has(to))
    }

    #[inline]
    pub fn are_acquainted(&self, one: usize, other: usize) -> bool {
        self.addresses[one].has(other) && self.addresses[other].has(one)
    }

    /// Whether all that is not cut or slowed arrives, and within `limit` nanoseconds.
    pub fn is_timely(&self, limit: u64) -> bool {
        let slows_a_link = |rule: &ActiveRule| {
            matches!(rule.fate, Fate::Delay(_) | Fate::Narrow(_))
                && rule.sieve.kind.is_none()
                && rule.count.is_none()
        };
        self.loss == 0 && self.rules.iter().all(slows_a_link) && self.latency.1 <= limit
    }

    /// Whether a rule applies to what `from` sends to `to`.
    pub fn is_slowed(&self, from: usize, to: usize) -> bool {
        self.rules.iter().any(|rule| rule.sieve.from.has(from) && rule.sieve.to.has(to))
    }

    pub(super) fn take(&mut self, slot: usize) -> Option<Packet> {
        self.free.push(slot);
        self.slots[slot].take()
    }

    fn chance(&mut self, ppm: u32) -> bool {
        ppm > 0 && self.rng.u32(..1_000_000) < ppm
    }

    /// Whether a packet gets through on any link.
    fn carries(&mut self, from: usize, to: usize) -> bool {
        (0..self.cuts.len()).any(|link| !self.cuts[link][from].has(to) && !self.chance(self.loss))
    }

    /// What becomes of a message. On a narrow link that is a delay, or its loss if the queue is full.
    fn fate(&mut self, now: u64, (from, to): (usize, usize), payload: &Payload) -> Fate {
        let newest = self.rules.iter().rposition(|rule| rule.sieve.catches(from, to, payload));
        let Some(index) = newest else { return Fate::Pass };
        let rule = &mut self.rules[index];
        let fate = match rule.fate {
            Fate::Narrow(each) => {
                let queued = rule.busy_until.saturating_sub(now);
                if queued > nanos(each).saturating_mul(MAX_QUEUE) {
                    Fate::Drop
                } else {
                    rule.busy_until = (now + queued).saturating_add(nanos(each));
                    Fate::Delay(Duration::from_nanos(rule.busy_until - now))
                }
            }
            fate => fate,
        };
        if let Some(count) = &mut rule.count {
            *count -= 1;
            if *count == 0 {
                self.rules.remove(index);
            }
        }
        fate
    }

    fn hold(&mut self, packet: Packet) {
        if self.held.len() < MAX_PACKETS {
            self.held.push(packet);
        }
    }

    fn set_cut(&mut self, link: Option<usize>, from: Group, to: Group, cut: bool) {
        let links = self.cuts.iter_mut().zip(1..).filter(|&(_, it)| link.is_none_or(|n| n == it));
        for (cuts, _) in links {
            for host in from.iter() {
                cuts[host] = if cut { cuts[host] | to } else { cuts[host] & !to };
            }
        }
    }
}

impl World {
    #[inline]
    pub(super) fn send(&mut self, from: usize, to: usize, payload: Payload) {
        self.tally.messages += 1;
        self.notice_sent(&payload);
        // A twin is on its original's links.
        let path @ (source, target) = (self.member_of(from), self.member_of(to));
        let (dropped, place) = &mut self.dropped;
        let chosen = !dropped.is_empty() && !payload.is_routine() && {
            *place += 1;
            dropped.remove(&(*place - 1))
        };
        let net = &mut self.net;
        let fate =
            if net.rules.is_empty() { Fate::Pass } else { net.fate(self.now, path, &payload) };
        let lost = chosen
            || fate == Fate::Drop
            || !net.are_acquainted(source, target)
            || !net.carries(source, target);
        if lost && self.record.is_none() {
            return;
        }
        let extra = if let Fate::Delay(time) = fate { nanos(time) } else { 0 };
        let at = self.arrival() + extra;
        let flight = self.record_flight(from, to, &payload, at, lost || fate == Fate::Hold);
        let packet = Packet { from, to, boot: self.hosts[from].boots, flight, payload };
        if lost {
            return;
        }
        if fate == Fate::Hold {
            return self.net.hold(packet);
        }
        if fate == Fate::Copy {
            self.net.hold(Packet { flight: None, ..packet.clone() });
        }
        if self.net.chance(self.net.duplicate) {
            let again = self.arrival() + (at - self.now);
            self.launch(again, Packet { flight: None, ..packet.clone() });
        }
        self.launch(at, packet);
    }

    /// Hands a host a message of its own after `wait` nanoseconds, as a timer would.
    pub(super) fn send_later(&mut self, host: usize, wait: u64, payload: Payload) {
        let packet = Packet { from: host, to: host, boot: 0, flight: None, payload };
        self.launch(self.now + wait, packet);
    }

    /// When a packet that leaves now arrives. It draws on a number of its own rather than on the
    /// stream, so that recording a lost packet does not change a run.
    fn arrival(&self) -> u64 {
        let (least, most) = self.net.latency;
        let mut rng = Rng::with_seed(self.net.rng.get_seed() ^ self.tally.messages);
        self.now + if least == most { least } else { rng.u64(least..=most) }
    }

    #[inline]
    fn launch(&mut self, at: u64, packet: Packet) {
        let net = &mut self.net;
        let slot = match net.free.pop() {
            Some(slot) => slot,
            None if net.slots.len() == MAX_PACKETS => return,
            None => {
                net.slots.push(None);
                net.slots.len() - 1
            }
        };
        net.slots[slot] = Some(packet);
        net.last_arrival = net.last_arrival.max(at);
        self.agenda.book(at, Due::Packet(slot));
    }

    fn sieve(&self, filter: &Filter) -> Sieve {
        Sieve { kind: filter.kind, from: self.group(&filter.from), to: self.group(&filter.to) }
    }

    fn set_cable(&mut self, cable: &Cable, cut: bool) {
        let (from, to) = (self.group(&cable.from), self.group(&cable.to));
        self.net.set_cut(cable.link, from, to, cut);
        if cable.both_ways {
            self.net.set_cut(cable.link, to, from, cut);
        }
    }

    fn sever(&mut self, side: Group, others: Group) {
        self.net.set_cut(None, side, others & !side, true);
        self.net.set_cut(None, others & !side, side, true);
    }

    pub(super) fn change_weather(&mut self, weather: &Weather) {
        match weather {
            Weather::Partition(sides) => {
                let sides: Vec<_> = sides.iter().map(|side| self.group(side)).collect();
                let named = sides.iter().fold(Group::NONE, |all, &side| all | side);
                for side in sides {
                    self.sever(side, named);
                }
            }
            Weather::Isolate(who) => {
                for host in self.group(who).iter() {
                    self.sever(Group::of(host), self.everyone());
                }
            }
            Weather::Cut(cable) => self.set_cable(cable, true),
            Weather::Mend(cable) => self.set_cable(cable, false),
            Weather::Heal => {
                self.net.set_cut(None, self.everyone(), self.everyone(), false);
                self.net.rules.clear();
                (self.net.loss, self.net.duplicate) = (0, 0);
            }
            Weather::Latency(least, most) => self.net.latency = (nanos(*least), nanos(*most)),
            Weather::Loss(ppm) => self.net.loss = *ppm,
            Weather::Duplicate(ppm) => self.net.duplicate = *ppm,
            Weather::Rule(rule) if rule.count == Some(0) => {}
            Weather::Rule(rule) => {
                let sieve = self.sieve(&rule.filter);
                let Rule { fate, count, .. } = *rule;
                self.net.rules.push(ActiveRule { sieve, fate, count, busy_until: 0 });
            }
            Weather::Deliver(filter) => {
                let sieve = self.sieve(filter);
                let caught = |it: &mut Packet| sieve.catches(it.from, it.to, &it.payload);
                for packet in self.net.held.extract_if(.., caught).collect::<Vec<_>>() {
                    self.launch(self.now, packet);
                }
            }
        }
    }
}
