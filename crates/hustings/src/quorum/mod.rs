//! The engine that takes its lease from a majority of the members.

mod drops;
mod post;

use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use hustings_core::{
    Boot, DutySummary, Health, HostEvent, Instant, MAX_PACKET, MemberId, Node, Output, Planted,
    Report, Request, Settings, Ticket,
};
pub use post::Filter;
use post::{Arrival, Outbox, Post};

use crate::driver::{Engine, Outlet, Shared, Standing, Unsynced};
use crate::link::{Links, Switchboard};
use crate::reply::Answer;
use crate::store::Store;
use crate::{Config, ConfigError, Error, Keys, Status, now};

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
    pub stays_while_stuck: bool,
}

impl Fixed {
    fn settings(self, config: &Config, id: MemberId) -> Settings {
        let duties = Some(DutySummary::new(self.has_job, &config.hooks, &config.floating_ips));
        let Self { planted, stays_while_stuck, .. } = self;
        Settings { planted, duties, stays_while_stuck, ..config.settings(id) }
    }
}

/// What a test or a lab puts in the place of the network, or between it and the member.
pub struct Network {
    pub switchboard: Option<Arc<Switchboard>>,
    pub filter: Option<Filter>,
}

/// Runs a [`Node`] over links and a store.
pub struct Quorum {
    node: Node,
    settings: Settings,
    fixed: Fixed,
    store: Store,
    store_failing: bool,
    post: Post,
    /// What the keeper's will is made from, to seal it again when keys or addresses change.
    bequest: Option<(Ticket, Vec<MemberId>)>,
    unsynced: Unsynced,
    /// Once the node has stopped: when to end, and what to send again first.
    parting: Option<(Instant, Outbox)>,
}

impl Quorum {
    pub fn new(
        config: &Config,
        keys: Keys,
        fixed: Fixed,
        store: Store,
        shared: &Arc<Shared>,
        Network { switchboard, filter }: Network,
    ) -> Result<Self, Error> {
        let settings = fixed.settings(config, shared.id);
        let boot = Boot(u64::from_le_bytes(crate::random()?));
        let node =
            Node::new(now(), settings.clone(), store.synced(), boot).map_err(ConfigError::from)?;
        let mut links = Links::new(shared, switchboard);
        links.configure(config, &[])?;
        Ok(Self {
            node,
            settings,
            fixed,
            store,
            store_failing: false,
            post: Post::new(shared.id, keys, links, filter)?,
            bequest: None,
            unsynced: Unsynced::default(),
            parting: None,
        })
    }

    const fn lease(&self) -> Duration {
        self.settings.timing.lease
    }

    /// Tells the node something, and carries out what follows.
    fn tell<T>(&mut self, out: &mut Outlet, input: impl FnOnce(&mut Node) -> T) -> T {
        let outcome = input(&mut self.node);
        self.drain(out);
        outcome
    }

    /// Messages leave last: a job starts sooner so, and each member gets one packet.
    fn drain(&mut self, out: &mut Outlet) {
        while let Some(output) = self.node.poll_output() {
            match output {
                Output::Send { to, message } => self.post.queue(to, message),
                Output::Store(stored) => self.store.write(stored),
                Output::Will { ticket, heirs } => {
                    self.bequest = Some((ticket, heirs));
                    self.renew_will(out);
                }
                Output::Order(order) => out.order(order),
                Output::Lead(leadership) => out.lead(leadership),
                Output::Event { term, event } => out.event(term, event),
                Output::Stopped => self.parting = Some((now() + LINGER, self.post.outbox.clone())),
            }
        }
        self.post.flush(out);
    }

    fn renew_will(&mut self, out: &mut Outlet) {
        if let Some((ticket, heirs)) = &self.bequest {
            out.will(self.post.will(*ticket, heirs));
        }
    }

    /// Gives whether the packet showed a member to be alive.
    fn receive(&mut self, out: &mut Outlet, packet: &[u8], source: Option<SocketAddr>) -> bool {
        let opened = match self.post.open(out, packet, source, now()) {
            Arrival::Taken(opened) => opened,
            Arrival::OtherBoot(from) => {
                self.tell(out, |node| node.handle_other_boot(now(), from));
                return false;
            }
            Arrival::Dropped => return false,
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
        }
        self.unsynced.settle(self.node.is_synced());
    }
}

impl Engine for Quorum {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.post.links.sockets.awake().map(|(_, descriptor)| descriptor).collect()
    }

    fn next_wake(&self) -> Option<Instant> {
        let node = self.node.poll_timeout();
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
        if let Report::Gone { term, .. } = report {
            self.bequest.take_if(|(ticket, _)| ticket.term == term);
        }
        self.tell(out, |node| node.handle_report(now(), report));
    }

    fn handle_health(&mut self, out: &mut Outlet, health: Health) {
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
        match self.tell(out, |node| node.handle_request(now(), request)) {
            Ok(()) if lasting => self.unsynced.push(answer),
            outcome => answer.give(outcome.map_err(Error::from)),
        }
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
        self.settings.clone_from(&settings);
        let _ = self.tell(out, |node| node.handle_settings(now(), settings));
        self.renew_will(out);
        Ok(())
    }

    fn standing(&self) -> Standing {
        let (now, node) = (now(), &self.node);
        Standing { state: node.state(now), leader: node.leader(now), term: node.term() }
    }

    fn status(&self) -> Status {
        let (now, lease) = (now(), self.lease());
        let election = self.node.status(now);
        // A removed voter's addresses are kept, in case a new leader undoes the removal (M3).
        let mut links = self.post.links.status(now, lease);
        links.retain(|link| election.members.iter().any(|member| member.id == link.member));
        let (packets, problems) = (self.post.drops.packets, self.post.drops.problems(now, lease));
        Status { links, packets, problems, ..election.into() }
    }
}
