//! One host: the real node, and the driver that carries out what it asks for.

use std::collections::VecDeque;

use hustings_core::{
    Boot, Cause, ElectionEvent, Event, Health, Instant, Leadership, MemberId, Message, Node, Order,
    Output, Report, Request, Settings, Term, textbook,
};

use super::agenda::Due;
use super::clock::Clock;
use super::disk::Disk;
use super::fence::Gun;
use super::keeper::Keeper;
use super::network::{Packet, Payload};
use super::{Group, World};
use crate::script::Change;
use crate::{Engine, NoteKind};

/// How many messages wait for a frozen node, as in a socket's buffer. Later ones are lost.
const MAX_INBOX: usize = 64;
/// A node that asks this often to be woken at once would spin for ever.
const MAX_SPINS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Life {
    Off,
    Awake,
    /// The node is frozen.
    Paused,
    /// The node, the warden and the job are frozen.
    Suspended,
}

pub(super) enum Input {
    Packet(Packet),
    /// A packet of a twin that this node no longer listens to.
    OtherBoot(MemberId),
    Stored(bool),
    Health(Health),
    Request(Request),
    /// The leader is to be given up now.
    Suspicion,
    Settings(Settings),
}

pub(crate) struct Host {
    pub id: MemberId,
    pub settings: Settings,
    pub life: Life,
    pub node: Option<Box<Node>>,
    /// What it runs in place of `node` under the textbook engine, and that one's term at its end.
    pub textbook: Option<Box<textbook::Node>>,
    pub last_term: Option<Term>,
    pub clock: Clock,
    pub disk: Disk,
    pub keeper: Keeper,
    pub gun: Gun,
    pub health: Health,
    /// What its API would answer.
    pub claim: Option<Leadership>,
    /// Whether it has been told to shut down.
    pub leaving: bool,
    pub boots: u32,
    /// The term of the duties that it had when its clock last stood still.
    pub stalled_in: Option<Term>,
    /// The latest boot of each host that this node has heard from.
    heard: Vec<u32>,
    inbox: VecDeque<Input>,
    /// The earliest alarm that is booked, by its clock and in true time.
    alarm: (Instant, u64),
}

const NO_ALARM: (Instant, u64) = (Instant(u64::MAX), u64::MAX);

impl Host {
    pub fn new(settings: Settings, hosts: usize, clock: Clock, keeper: Keeper) -> Self {
        Self {
            id: settings.id,
            // The last place is a twin's.
            heard: vec![0; hosts + 1],
            settings,
            life: Life::Off,
            node: None,
            textbook: None,
            last_term: None,
            clock,
            disk: Disk::default(),
            keeper,
            gun: Gun::default(),
            health: Health::Passing,
            claim: None,
            leaving: false,
            boots: 0,
            stalled_in: None,
            inbox: VecDeque::new(),
            alarm: NO_ALARM,
        }
    }

    /// Whether it has a node, though that may be frozen.
    pub const fn is_up(&self) -> bool {
        self.node.is_some() || self.textbook.is_some()
    }

    /// The latest term that its node knows of.
    pub fn term(&self) -> Option<Term> {
        self.node
            .as_ref()
            .map(|node| node.term())
            .or(self.textbook.as_ref().map(|node| node.term()))
    }

    /// The term of its duties. A textbook coordinator has none but to be one.
    pub fn led_term(&self) -> Option<Term> {
        self.keeper.term().or(self.textbook.as_ref().and(self.claim).map(|claim| claim.term))
    }

    /// Whether its node runs.
    pub fn is_running(&self) -> bool {
        self.life == Life::Awake && self.is_up()
    }

    /// Whether its node has ever taken a packet of the boot that sent this one.
    pub(super) fn has_heard(&self, packet: &Packet) -> bool {
        self.heard[packet.from] == packet.boot
    }

    pub fn forget_alarm(&mut self) {
        self.alarm = NO_ALARM;
    }

    #[inline]
    fn awake_node(&mut self) -> Option<&mut Node> {
        self.node.as_deref_mut().filter(|_| self.life == Life::Awake)
    }

    #[inline]
    fn due(&self) -> Instant {
        let node = self.node.as_ref().filter(|_| self.life == Life::Awake);
        let or_never = |due: Option<Instant>| due.unwrap_or(NO_ALARM.0);
        if let Some(node) = &self.textbook {
            return or_never(node.poll_timeout().filter(|_| self.life == Life::Awake));
        }
        or_never(node.and_then(|node| node.poll_timeout()))
            .min(or_never(self.keeper.due()))
            .min(or_never(self.disk.due()))
            .min(or_never(self.gun.due()))
    }
}

impl World {
    pub(super) fn boot(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        if host.is_up() || host.life == Life::Suspended {
            return;
        }
        if self.engine == Engine::Textbook {
            return self.boot_textbook(index);
        }
        let now = host.clock.read(self.now);
        match Node::new(now, host.settings.clone(), host.disk.content, Boot(self.rng.u64(..))) {
            Ok(mut node) => {
                if host.health != Health::Passing {
                    node.handle_health(now, host.health);
                }
                (host.node, host.life) = (Some(Box::new(node)), Life::Awake);
                host.boots += 1;
                host.heard.fill(0);
                host.keeper.reports.clear();
                host.keeper.greet();
                self.net.addresses[index] = self.listed(index);
            }
            Err(error) => self.note(NoteKind::Event, Some(index), || error.to_string()),
        }
    }

    /// The members in a host's file.
    pub fn listed(&self, index: usize) -> Group {
        self.named(self.hosts[index].settings.members.iter().map(|member| member.id))
    }

    /// Edits a host's file. Its links keep the addresses of the voters in force and of the leader.
    pub(super) fn reload(&mut self, index: usize, change: &Change) {
        let host = &mut self.hosts[index];
        let mut file = host.settings.clone();
        change.apply(&mut file);
        if file.check().is_ok() {
            host.settings = file.clone();
            let status = host.node.as_ref().map(|node| node.status(host.clock.read(self.now)));
            let kept = status.into_iter().flat_map(|it| it.voters.into_iter().chain(it.leader));
            let kept = self.named(kept) & self.net.addresses[index];
            self.net.addresses[index] = self.listed(index) | kept;
            self.judge.note_file(&file);
            let margin = file.timing.margin(file.timing.lease);
            for host in &mut self.hosts {
                host.keeper.lateness = host.keeper.lateness.min(margin);
            }
        }
        self.feed(index, Input::Settings(file));
    }

    /// Ends the node's process, and with it the agents that it had started.
    pub(super) fn end_node(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        host.last_term = host.textbook.take().map(|node| node.decided_term()).or(host.last_term);
        (host.node, host.claim, host.leaving) = (None, None, false);
        if host.life == Life::Paused {
            host.life = Life::Awake;
        }
        host.inbox.clear();
        host.disk.abandon(&mut self.rng);
        host.gun.lose_node();
        host.keeper.lose_node(host.clock.read(self.now), host.settings.timing.grace);
    }

    pub(super) fn power_off(&mut self, index: usize) {
        self.end_node(index);
        self.hosts[index].keeper.lose_power();
        self.hosts[index].life = Life::Off;
        self.hosts[index].clock.set_stopped(self.now, false);
    }

    /// Wakes a frozen host. Its warden acts first; its node may read its inbox before its timers.
    pub(super) fn thaw(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        if !matches!(host.life, Life::Paused | Life::Suspended) {
            return;
        }
        host.life = Life::Awake;
        if host.clock.is_stopped() {
            host.clock.set_stopped(self.now, false);
            host.forget_alarm();
        }
        host.keeper.advance(host.clock.read(self.now));
        self.check_one_leader(index);
        if self.rng.bool() {
            self.run_timers(index);
        }
        while let Some(input) = self.hosts[index].inbox.pop_front() {
            self.feed(index, input);
            self.pump(index);
        }
    }

    #[inline]
    pub(super) fn feed(&mut self, index: usize, input: Input) {
        let from = match &input {
            Input::Packet(packet) => self.hosts[packet.from].id,
            _ => MemberId::default(),
        };
        let host = &mut self.hosts[index];
        if !host.is_up() {
            return;
        }
        if host.life != Life::Awake {
            if host.inbox.len() < MAX_INBOX || !matches!(input, Input::Packet(_)) {
                host.inbox.push_back(input);
            }
            return;
        }
        if let Input::Packet(Packet { from, payload: Payload::Use(message), .. }) = input {
            return self.hear_use(from, index, message);
        }
        let Some(node) = host.node.as_deref_mut() else { return self.feed_textbook(index, input) };
        let now = host.clock.read(self.now);
        let refusal = match input {
            Input::Packet(packet) => {
                let Payload::Safe(message) = packet.payload else { return };
                let heard = &mut host.heard[packet.from];
                if packet.boot > *heard && !matches!(message, Message::Will(_)) {
                    *heard = packet.boot;
                    node.handle_contact(now, from);
                }
                return node.handle_message(now, from, message);
            }
            Input::OtherBoot(id) => return node.handle_other_boot(now, id),
            Input::Stored(ok) => return node.handle_stored(now, ok),
            Input::Health(health) => return node.handle_health(now, health),
            Input::Request(request) => {
                node.handle_request(now, request).map_err(|it| it.to_string())
            }
            Input::Suspicion => {
                node.handle_request(now, Request::Election).map_err(|it| it.to_string())
            }
            Input::Settings(file) => node.handle_settings(now, file).map_err(|it| it.to_string()),
        };
        if let Err(why) = refusal {
            self.note(NoteKind::Event, Some(index), || format!("refused: {why}"));
        }
    }

    pub(super) fn ring(&mut self, index: usize) {
        if self.hosts[index].alarm.1 == self.now {
            self.hosts[index].forget_alarm();
            self.run_timers(index);
            self.attend(index);
        }
    }

    fn run_timers(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        if matches!(host.life, Life::Off | Life::Suspended) {
            return;
        }
        if host.textbook.is_some() {
            return self.run_textbook_timers(index);
        }
        let now = host.clock.read(self.now);
        host.keeper.advance(now);
        while let Some(report) = host.gun.poll(now) {
            host.keeper.reports.push_back(report);
        }
        if host.disk.due().is_some_and(|due| due <= now) {
            let ok = host.disk.finish(&mut self.rng);
            self.feed(index, Input::Stored(ok));
            self.pump(index);
        }
        for _ in 0..MAX_SPINS {
            let Some(node) = self.hosts[index].awake_node() else { return };
            if node.poll_timeout().is_none_or(|due| due > now) {
                return;
            }
            node.handle_timeout(now);
            self.pump(index);
        }
        self.break_contract(index, "asks to be woken at once, again and again");
        self.power_off(index);
    }

    /// Carries out what the node asks for, and passes it the keeper's news.
    #[inline]
    fn pump(&mut self, index: usize) {
        if self.engine == Engine::Textbook {
            return self.pump_textbook(index);
        }
        loop {
            let host = &mut self.hosts[index];
            let Some(node) = host.node.as_deref_mut().filter(|_| host.life == Life::Awake) else {
                return;
            };
            if let Some(output) = node.poll_output() {
                self.carry_out(index, output);
            } else if let Some(report) = host.keeper.reports.pop_front() {
                let lapsed = matches!(report, Report::Stopping { cause: Cause::LeaseLost, .. });
                node.handle_report(host.clock.read(self.now), report);
                if lapsed {
                    self.check_unseated(index);
                }
            } else {
                return;
            }
        }
    }

    /// Finishes a host's turn: its outputs, its last will, and its next alarm.
    #[inline]
    pub(super) fn attend(&mut self, index: usize) {
        self.pump(index);
        let host = &mut self.hosts[index];
        // R6: the will goes only when both the node and the duties are gone.
        if host.node.is_none()
            && host.life == Life::Awake
            && host.keeper.term().is_none()
            && let Some((ticket, heirs)) = host.keeper.will.take()
        {
            for heir in heirs {
                self.send_to(index, heir, Payload::Safe(Message::Will(ticket)));
            }
        }
        let host = &mut self.hosts[index];
        let due = host.due();
        if due < host.alarm.0 && host.life != Life::Suspended {
            host.alarm = (due, host.clock.when(due).max(self.now));
            self.agenda.book(host.alarm.1, Due::Alarm(index));
        }
        self.check_replaced(index);
        self.observe(index);
        self.attend_uses(index);
    }

    #[inline]
    pub(super) fn send_to(&mut self, from: usize, to: MemberId, payload: Payload) {
        match self.index(to) {
            Some(to) => self.send(from, self.route(from, to), payload),
            None => self.break_contract(from, "sends to a member that does not exist"),
        }
    }

    #[inline]
    fn carry_out(&mut self, index: usize, output: Output) {
        let host = &mut self.hosts[index];
        match output {
            Output::Send { to, message } => self.send_to(index, to, Payload::Safe(message)),
            Output::Store(stored) => {
                if !host.disk.write(host.clock.read(self.now), stored) {
                    self.break_contract(index, "asks for a write while one is under way");
                }
            }
            Output::Will { ticket, heirs } => host.keeper.will = Some((ticket, heirs)),
            Output::Order(order) => self.obey(index, &order),
            Output::Lead(claim) => {
                host.claim = claim;
                self.check_one_leader(index);
            }
            Output::Event { term, event } => {
                self.record_event(index, term, &event);
                match event {
                    Event::Election(ElectionEvent::Elected) => self.check_one_lease(index),
                    Event::Election(ElectionEvent::Standing { .. }) => {
                        self.candidate = Some(self.member_of(index));
                    }
                    Event::Election(ElectionEvent::Resigning { cause: Cause::LeaseLost }) => {
                        self.check_unseated(index);
                    }
                    Event::Election(ElectionEvent::Resigning { cause: Cause::Outranked }) => {
                        self.judge.gave_way = Some(index);
                    }
                    _ => {}
                }
            }
            Output::Stopped => {
                host.keeper.will = None;
                self.disturb(|world| world.end_node(index));
            }
        }
    }

    fn obey(&mut self, index: usize, order: &Order) {
        let host = &mut self.hosts[index];
        let now = host.clock.read(self.now);
        match *order {
            Order::Start { .. } if host.keeper.term().is_some() => {
                self.break_contract(index, "starts duties while its last ones are alive");
            }
            Order::Start { term, deadline } => {
                self.check_progress();
                if self.hosts[index].keeper.start(now, term, deadline) {
                    self.notice_leader(index);
                    self.check_at_rest(index);
                    self.check_rising_terms(index, term);
                    self.check_one_leader(index);
                }
            }
            Order::Extend { term, deadline } => host.keeper.extend(term, deadline),
            Order::Stop { term, .. } if host.keeper.term() == Some(term) => {
                host.keeper.stop(now, now + self.drain);
            }
            Order::Stop { .. } => {}
            Order::OverrunGranted { term, overrun } => host.keeper.grant_overrun(term, overrun),
            Order::Shoot { shot, member, until } => {
                let lands = host.gun.shoot(now, shot, until).map(|at| host.clock.when(at));
                if let (Some(at), Some(target)) = (lands, self.index(member)) {
                    self.agenda.book(at.max(self.now), Due::PowerCut(target));
                }
            }
            Order::HoldFire { shot } => host.gun.hold_fire(shot),
        }
    }
}
