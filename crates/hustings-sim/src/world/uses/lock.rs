//! A central lock server: the leader grants the lock to one member at a time, and queues the rest.
//!
//! Its table is in memory. A new leader rebuilds it from what holders and waiters tell it, and
//! grants nothing until they have had time to.

use std::collections::VecDeque;

use hustings_core::{Listed, Term};

use super::Message::Lock;
use crate::world::{Group, World};

#[derive(Clone, Copy, Debug)]
pub(in crate::world) enum Message {
    /// To the leader of this term: the sender wants the lock, or holds it already.
    Request {
        term: Term,
        held: bool,
    },
    Granted,
    Unlock,
    /// The new leader's own timer: every holder has had time to speak.
    Open(Term),
}

impl Message {
    pub fn describe(self) -> (&'static str, Option<String>) {
        match self {
            Self::Request { held, .. } => ("request", held.then(|| "held".into())),
            Self::Granted | Self::Open(_) => ("granted", None),
            Self::Unlock => ("unlock", None),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Client {
    #[default]
    Idle,
    Waiting,
    Holding,
}

#[derive(Default)]
struct Table {
    term: Term,
    closed: bool,
    /// More than one only when two sides of a partition have met.
    holders: Group,
    queue: VecDeque<usize>,
}

#[derive(Default)]
pub(super) struct State {
    client: Client,
    table: Table,
}

impl World {
    fn lock(&mut self, index: usize) -> &mut State {
        &mut self.uses.members[index].lock
    }

    /// A member's table, emptied if it is of an earlier term.
    fn table(&mut self, index: usize, term: Term) -> &mut Table {
        let table = &mut self.lock(index).table;
        if table.term < term {
            *table = Table { term, ..Table::default() };
        }
        table
    }

    pub(super) fn ask_for_lock(&mut self, index: usize) {
        if self.lock(index).client == Client::Idle {
            self.lock(index).client = Client::Waiting;
            self.remind_of_lock(index);
        }
    }

    pub(super) fn give_lock_back(&mut self, index: usize) {
        if std::mem::take(&mut self.lock(index).client) == Client::Holding {
            self.say(index, "gives the lock back".into());
        }
        if let Some((leader, _)) = self.known_leader(index) {
            self.send_use(index, leader, Lock(Message::Unlock));
        }
    }

    /// Tells the leader that this member holds the lock or waits for it, if it does.
    pub(super) fn remind_of_lock(&mut self, index: usize) {
        let client = self.lock(index).client;
        if let Some((leader, term)) = self.known_leader(index).filter(|_| client != Client::Idle) {
            let held = client == Client::Holding;
            self.send_use(index, leader, Lock(Message::Request { term, held }));
        }
    }

    pub(super) fn take_over_lock(&mut self, index: usize, term: Term) {
        self.table(index, term).closed = true;
        self.set_timer(index, Lock(Message::Open(term)));
    }

    pub(super) fn hear_lock(&mut self, from: usize, to: usize, message: Message) {
        let sender = self.hosts[from].id;
        match message {
            Message::Request { term, held: true } => {
                let table = self.table(to, term);
                table.holders = table.holders | Group::of(from);
                self.say(to, format!("learns that {sender} holds the lock"));
            }
            Message::Request { term, held: false } => {
                let table = self.table(to, term);
                table.holders = table.holders & !Group::of(from);
                if !table.queue.contains(&from) {
                    table.queue.push_back(from);
                }
                if table.closed || !table.holders.is_empty() {
                    self.say(to, format!("puts {sender} in the queue for the lock"));
                }
            }
            Message::Unlock => {
                let table = &mut self.lock(to).table;
                table.holders = table.holders & !Group::of(from);
                table.queue.retain(|&waiter| waiter != from);
            }
            Message::Open(term) => {
                let table = &mut self.lock(to).table;
                table.closed &= table.term != term;
            }
            Message::Granted => return self.take_lock(to),
        }
        let leads = self.held_term(to).is_some();
        let table = &mut self.lock(to).table;
        let free = leads && !table.closed && table.holders.is_empty();
        if let Some(next) = table.queue.pop_front_if(|_| free) {
            table.holders = Group::of(next);
            self.send_use(to, next, Lock(Message::Granted));
        }
    }

    fn take_lock(&mut self, index: usize) {
        if self.lock(index).client != Client::Waiting {
            return;
        }
        let holds = |&other: &usize| self.uses.members[other].lock.client == Client::Holding;
        let others = self.ids(self.everyone().iter().filter(holds).collect());
        self.lock(index).client = Client::Holding;
        let text = match &others[..] {
            [] => "holds the lock, alone".into(),
            others => format!("holds the lock, at the same time as {}", Listed(others)),
        };
        self.say(index, text);
    }
}
