//! What leaders are for: three small services that run on the members, under either engine.
//!
//! Each sends its own messages over the same network, to the member that its host takes for the
//! leader. So what goes wrong in an election goes wrong in them too.

mod clocks;
mod lock;
mod primary;

use hustings_core::Term;

use super::network::Payload;
use super::{Group, World};
use crate::NoteKind;
use crate::script::Use;

#[derive(Clone, Debug)]
pub(super) enum Message {
    Lock(lock::Message),
    Primary(primary::Message),
    Clocks(clocks::Message),
}

impl Message {
    /// The name of its kind, and what it carries.
    pub fn describe(&self) -> (&'static str, Option<String>) {
        match self {
            Self::Lock(message) => message.describe(),
            Self::Primary(message) => message.describe(),
            Self::Clocks(message) => message.describe(),
        }
    }
}

/// The services of the whole cluster. They start with the first line that uses one.
#[derive(Default)]
pub(super) struct Uses {
    members: Vec<Member>,
    store: Option<primary::Store>,
}

#[derive(Default)]
struct Member {
    /// The last leadership that it knew of, and the last that it held.
    known: Option<(usize, Term)>,
    held: Option<Term>,
    lock: lock::State,
    /// Its copy of the primary's record. This is on disk.
    record: Option<primary::Record>,
    clock: clocks::State,
}

impl World {
    pub(super) fn start_use(&mut self, action: &Use) {
        if self.uses.members.is_empty() {
            self.uses.members = (0..self.members().len())
                .map(|index| Member {
                    known: self.known_leader(index),
                    held: self.held_term(index),
                    clock: clocks::State::new(self.hosts[index].clock.read(self.now), self.now),
                    ..Member::default()
                })
                .collect();
        }
        let who = match action {
            Use::Store { fenced } => return self.uses.store = Some(primary::Store::new(*fenced)),
            Use::Sync => self.acting() & self.everyone(),
            Use::Lock(who)
            | Use::Unlock(who)
            | Use::Write(who, _)
            | Use::Read(who)
            | Use::Offset(who, _) => self.group(who),
        };
        if who.is_empty() {
            self.note(NoteKind::Event, None, || "nobody leads, so nothing happens".into());
        }
        for index in who.iter() {
            match action {
                Use::Offset(_, nanos) => self.set_time(index, *nanos),
                _ if !self.hosts[index].is_running() => {
                    self.say(index, "does not run, so it does nothing".into());
                }
                Use::Lock(_) => self.ask_for_lock(index),
                Use::Unlock(_) => self.give_lock_back(index),
                Use::Write(_, value) => self.ask_to_write(index, value),
                Use::Read(_) => self.read_record(index),
                Use::Sync => self.poll_clocks(index),
                Use::Store { .. } => {}
            }
        }
    }

    pub(super) fn hear_use(&mut self, from: usize, to: usize, message: Message) {
        match message {
            Message::Lock(message) => self.hear_lock(from, to, message),
            Message::Primary(message) => self.hear_primary(from, to, message),
            Message::Clocks(message) => self.hear_clocks(from, to, message),
        }
    }

    /// Tells a host's services of a new leader, or of its own death.
    #[inline]
    pub(super) fn attend_uses(&mut self, index: usize) {
        let Some(member) = self.uses.members.get_mut(index) else { return };
        if !self.hosts[index].is_up() {
            (member.known, member.held, member.lock) = (None, None, lock::State::default());
        }
        if !self.hosts[index].is_running() {
            return;
        }
        if let Some(term) = self.held_term(index)
            && self.uses.members[index].held.replace(term) != Some(term)
        {
            self.take_over_lock(index, term);
            self.copy_to_backups(index);
        }
        if let Some(known) = self.known_leader(index)
            && self.uses.members[index].known.replace(known) != Some(known)
        {
            self.remind_of_lock(index);
        }
    }

    /// The member that a host takes for the leader, and its term.
    fn known_leader(&self, index: usize) -> Option<(usize, Term)> {
        let host = &self.hosts[index];
        let leader = match (&host.textbook, &host.node) {
            (Some(node), _) => node.coordinator(),
            (None, node) => node.as_ref()?.status(host.clock.read(self.now)).leader,
        };
        self.index(leader?).zip(host.term())
    }

    /// The term in which a host acts as leader.
    fn held_term(&self, index: usize) -> Option<Term> {
        self.hosts[index].led_term().filter(|_| self.acting().has(index))
    }

    fn others(&self, index: usize) -> Group {
        self.everyone() & !Group::of(index)
    }

    fn say(&mut self, index: usize, text: String) {
        self.note(NoteKind::Event, Some(index), || text);
    }

    /// A member's message to itself needs no network.
    fn send_use(&mut self, from: usize, to: usize, message: Message) {
        if from == to {
            self.hear_use(from, to, message);
        } else {
            self.send(from, to, Payload::Use(message));
        }
    }

    /// Hands a member `message` after its wait for an answer.
    fn set_timer(&mut self, index: usize, message: Message) {
        let wait = self.hosts[index].settings.timing.waits().answer;
        self.send_later(index, super::nanos(wait), Payload::Use(message));
    }
}
