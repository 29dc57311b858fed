//! The engine that takes its lease from a majority of the members.

mod drops;
mod duties;
mod lab;
mod post;

use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use duties::Duties;
use hustings_core::{
    Boot, DutySummary, Health, HostEvent, Instant, MAX_PACKET, MemberId, Node, Output, Planted,
    Report, Request, Settings, State, Term,
};
use post::{Arrival, Outbox, Post};

use crate::driver::{Engine, Outlet, Shared, Standing, Unsynced};
use crate::link::{Links, Switchboard};
use crate::reply::Answer;
use crate::store::Store;
use crate::{Config, ConfigError, Error, Keys, Lab, Status, Tuning, now};

/// The most packets that one turn takes from one queue, so that timers and other queues have theirs.
const BUDGET: usize = 64;

/// A member that has stopped says its last words again after this long, in case they were lost.
/// Only then does it exit, which would take the processor from a successor on the same machine.
const LINGER: Duration = Duration::from_millis(4);

/// The part of a node's settings that no file holds, and that no reload changes.
#[derive(Clone, Copy)]
pub struct Fixed {
    pub planted: Planted,
    pub has_job: bool,
}

impl Fixed {
    fn settings(self, config: &Config, id: MemberId) -> Settings {
        let duties = Some(DutySummary::new(self.has_job, &config.hooks, &config.floating_ips));
        Settings { planted: self.planted, duties, ..config.settings(id) }
    }
}

/// Runs a [`Node`] over links and a store.
pub struct Quorum {
    /// `None` while a lab has it crashed.
    node: Option<Node>,
    /// As the file has them; the node runs on these under `tuning`.
    settings: Settings,
    fixed: Fixed,
    tuning: Tuning,
    health: Health,
    store: Store,
    store_failing: bool,
    post: Post,
    duties: Duties,
    unsynced: Unsynced,
    recovering: bool,
    stopping: bool,
    /// Once the node has stopped: when to end, and what to send again first.
    parting: Option<(Instant, Outbox)>,
}

fn boot(settings: Settings, store: &Store) -> Result<Node, Error> {
    let boot = Boot(u64::from_le_bytes(crate::random()?));
    Ok(Node::new(now(), settings, store.synced(), boot).map_err(ConfigError::from)?)
}

impl Quorum {
    pub fn new(
        config: &Config,
        keys: Keys,
        fixed: Fixed,
        store: Store,
        shared: &Arc<Shared>,
        switchboard: Option<Arc<Switchboard>>,
    ) -> Result<Self, Error> {
        let settings = fixed.settings(config, shared.id);
        let node = boot(settings.clone(), &store)?;
        let mut links = Links::new(shared, switchboard);
        links.configure(config, &[])?;
        Ok(Self {
            node: Some(node),
            settings,
            fixed,
            tuning: Tuning::default(),
            health: Health::default(),
            store,
            store_failing: false,
            post: Post::new(shared.id, keys, links)?,
            duties: Duties::default(),
            unsynced: Unsynced::default(),
            recovering: false,
            stopping: false,
            parting: None,
        })
    }

    fn lease(&self) -> Duration {
        self.tuning.timing.unwrap_or(self.settings.timing).lease
    }

    /// Tells the node something, if it runs, and carries out what follows.
    fn tell<T>(&mut self, out: &mut Outlet, input: impl FnOnce(&mut Node) -> T) -> Option<T> {
        let outcome = input(self.node.as_mut()?);
        self.drain(out);
        Some(outcome)
    }

    /// Messages leave last: a job starts sooner so, and each member gets one packet.
    fn drain(&mut self, out: &mut Outlet) {
        while let Some(output) = self.node.as_mut().and_then(Node::poll_output) {
            match output {
                Output::Send { to, message } => self.post.queue(to, message),
                Output::Store(stored) => self.store.write(stored),
                Output::Will { ticket, heirs } => {
                    self.duties.bequest = Some((ticket, heirs));
                    self.renew_will(out);
                }
                Output::Order(order) => {
                    self.duties.note_order(&order);
                    out.order(order);
                }
                Output::Lead(leadership) => out.lead(leadership),
                Output::Event { term, event } => out.event(term, event),
                Output::Stopped => self.parting = Some((now() + LINGER, self.post.outbox.clone())),
            }
        }
        self.post.flush(out);
    }

    fn renew_will(&mut self, out: &mut Outlet) {
        if let Some((ticket, heirs)) = &self.duties.bequest {
            out.will(self.post.will(*ticket, heirs));
        }
    }

    /// Gives the node settings that have been checked.
    fn retune(&mut self, out: &mut Outlet) {
        let tuned = self.tuning.apply(&self.settings);
        self.tell(out, |node| node.handle_settings(now(), tuned));
    }

    /// Gives whether the packet showed a member to be alive.
    fn receive(&mut self, out: &mut Outlet, packet: &[u8], source: Option<SocketAddr>) -> bool {
        let opened = self.node.is_some().then(|| self.post.open(out, packet, source, now()));
        let opened = match opened {
            Some(Arrival::Taken(opened)) => opened,
            Some(Arrival::OtherBoot(from)) => {
                self.tell(out, |node| node.handle_other_boot(now(), from));
                return false;
            }
            Some(Arrival::Dropped) | None => return false,
        };
        let alive = !post::is_will(&opened);
        self.tell(out, |node| {
            for message in opened.messages {
                node.handle_message(now(), opened.from, message);
            }
            if opened.first {
                node.handle_contact(now(), opened.from);
            }
        });
        alive
    }

    fn read_socket(&mut self, out: &mut Outlet, socket: usize) {
        // The extra byte shows that a datagram was too long.
        let mut buffer = [0; MAX_PACKET + 1];
        let mut useless = 0;
        for _ in 0..BUDGET {
            let Some((length, source)) = self.post.links.sockets.receive(socket, &mut buffer)
            else {
                return;
            };
            useless += usize::from(!self.receive(out, &buffer[..length], Some(source)));
        }
        if useless > BUDGET * 3 / 4 {
            self.post.links.shelter(socket, now());
        }
    }

    fn hear_store(&mut self, out: &mut Outlet) {
        if let Some(outcome) = self.store.poll() {
            let was_failing = std::mem::replace(&mut self.store_failing, outcome.is_err());
            if let (Err(error), false) = (&outcome, was_failing) {
                out.host_event(HostEvent::StoreFailed { error: error.to_string() });
            }
            self.tell(out, |node| node.handle_stored(now(), outcome.is_ok()));
            let _ = self.recover(out);
        }
        let synced = self.node.as_ref().is_some_and(Node::is_synced);
        self.unsynced.settle(synced);
    }
}

impl Engine for Quorum {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.post.links.sockets.awake().map(|(_, descriptor)| descriptor).collect()
    }

    fn next_wake(&self) -> Option<Instant> {
        let node = self.node.as_ref().and_then(Node::poll_timeout);
        let unsynced = self.unsynced.next_wake();
        let parting = self.parting.as_ref().map(|(at, _)| *at);
        [node, unsynced, parting, self.post.links.sockets.next_wake()].into_iter().flatten().min()
    }

    fn turn(&mut self, out: &mut Outlet, readable: &[bool]) {
        let sockets = self.post.links.sockets.awake().zip(readable);
        let ready: Vec<_> =
            sockets.filter(|&(_, &ready)| ready).map(|((index, _), _)| index).collect();
        for socket in ready {
            self.read_socket(out, socket);
        }
        for packet in out.shared().deliveries.take(BUDGET) {
            self.receive(out, &packet, None);
        }
        self.tell(out, |node| {
            if node.poll_timeout().is_some_and(|due| due <= now()) {
                node.handle_timeout(now());
            }
        });
        self.hear_store(out);
        if let Some((_, last_words)) = self.parting.take_if(|(at, _)| *at <= now()) {
            self.post.outbox = last_words;
            self.post.flush(out);
            return out.stop();
        }
        let news = self.post.links.tend(now(), self.lease());
        if news.iter().any(|event| matches!(event, HostEvent::Resolved { .. })) {
            self.renew_will(out);
        }
        for event in news {
            out.host_event(event);
        }
    }

    fn handle_report(&mut self, out: &mut Outlet, report: Report) {
        if let Some(report) = self.duties.note_report(report) {
            self.tell(out, |node| node.handle_report(now(), report));
        }
    }

    fn handle_health(&mut self, out: &mut Outlet, health: Health) {
        self.health = health;
        self.tell(out, |node| node.handle_health(now(), health));
    }

    fn handle_request(&mut self, out: &mut Outlet, request: Request, answer: Answer<()>) {
        if self.parting.is_some() {
            return answer.give(Err(Error::Stopped));
        }
        let lasting = Unsynced::lasts(&request);
        if lasting && self.unsynced.is_full() {
            return answer.give(Err(Error::Busy));
        }
        self.stopping |= request == Request::Shutdown;
        match self.tell(out, |node| node.handle_request(now(), request)) {
            Some(Ok(())) if lasting => self.unsynced.push(answer),
            Some(outcome) => answer.give(outcome.map_err(Error::from)),
            None if self.stopping => out.stop(),
            None => answer.give(Err(Error::Crashed)),
        }
    }

    fn handle_lab(&mut self, out: &mut Outlet, lab: Lab) -> Result<(), Error> {
        self.lab(out, lab)
    }

    fn reload(
        &mut self,
        out: &mut Outlet,
        config: &Config,
        keys: Option<Keys>,
    ) -> Result<(), Error> {
        let settings = self.fixed.settings(config, self.settings.id);
        settings.check().map_err(ConfigError::from)?;
        let Status { election, .. } = self.status();
        let departing: Vec<_> = election.voters.into_iter().chain(election.leader).collect();
        self.post.links.configure(config, &departing)?;
        if let Some(keys) = keys {
            self.post.set_keys(keys);
        }
        self.settings = settings;
        self.retune(out);
        self.renew_will(out);
        Ok(())
    }

    fn standing(&self) -> Standing {
        let now = now();
        self.node
            .as_ref()
            .map_or(Standing { state: State::Crashed, leader: None, term: Term(0) }, |node| {
                Standing { state: node.state(now), leader: node.leader(now), term: node.term() }
            })
    }

    fn status(&self) -> Status {
        let (now, lease) = (now(), self.lease());
        let election =
            self.node.as_ref().map_or_else(|| self.crashed_status(), |node| node.status(now));
        // A removed voter's addresses are kept, in case a new leader undoes the removal (M3).
        let mut links = self.post.links.status(now, lease);
        links.retain(|link| election.members.iter().any(|member| member.id == link.member));
        Status {
            election,
            links,
            packets: self.post.drops.packets,
            cut: self.post.cut.clone(),
            textbook: self.tuning.textbook.unwrap_or_default(),
            problems: self.post.drops.problems(now, lease),
        }
    }
}
