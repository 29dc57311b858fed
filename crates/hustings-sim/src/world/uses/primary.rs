//! A primary with backups: the leader takes each write to one record, and copies it to the rest.
//!
//! There may also be a store outside the cluster, such as a shared disk, which every member reaches
//! whatever is cut. The primary then writes there first.

use hustings_core::Term;

use super::Message::Primary;
use crate::world::World;

/// Of two records, that of the later term is kept, and then that of the later write.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::world) struct Record {
    term: Term,
    writes: u64,
    value: String,
}

#[derive(Clone, Debug)]
pub(in crate::world) enum Message {
    /// From a client to the primary.
    Write(String),
    /// From the primary to a backup, or back from one that has a later record.
    Copy(Record),
    Stored(String),
    Refused(String),
}

impl Message {
    pub fn describe(&self) -> (&'static str, Option<String>) {
        let (kind, value) = match self {
            Self::Write(value) | Self::Copy(Record { value, .. }) => ("write", value),
            Self::Stored(value) => ("stored", value),
            Self::Refused(value) => ("refused", value),
        };
        (kind, Some(value.clone()))
    }
}

pub(super) struct Store {
    /// Whether it refuses a term below the latest that it has seen.
    fenced: bool,
    latest: Term,
    record: Option<String>,
}

impl Store {
    pub const fn new(fenced: bool) -> Self {
        Self { fenced, latest: Term(0), record: None }
    }

    /// What came of a write, in words; an error if it was refused.
    fn write(&mut self, value: &str, term: Term) -> Result<String, String> {
        let latest = self.latest;
        if self.fenced && term < latest {
            return Err(format!(
                "the store refuses {value}: term {term} is older than term {latest}"
            ));
        }
        self.latest = latest.max(term);
        let old = self.record.replace(value.into());
        let over = old.map_or_default(|old| format!(", over {old}"));
        Ok(format!("the store takes {value} in term {term}{over}"))
    }
}

impl World {
    pub(super) fn ask_to_write(&mut self, index: usize, value: &str) {
        match self.known_leader(index) {
            Some((leader, _)) => {
                self.send_use(index, leader, Primary(Message::Write(value.into())));
            }
            None => self.say(index, format!("knows no primary, so it cannot write {value}")),
        }
    }

    pub(super) fn read_record(&mut self, index: usize) {
        let record = self.uses.members[index].record.as_ref().map_or("nothing", |it| &it.value);
        self.say(index, format!("its copy has {record}"));
    }

    pub(super) fn copy_to_backups(&mut self, index: usize) {
        let Some(record) = self.uses.members[index].record.clone() else { return };
        for backup in self.others(index).iter() {
            self.send_use(index, backup, Primary(Message::Copy(record.clone())));
        }
    }

    pub(super) fn hear_primary(&mut self, from: usize, to: usize, message: Message) {
        let sender = self.hosts[from].id;
        match message {
            Message::Write(value) => {
                let answer =
                    if self.write(to, &value) { Message::Stored } else { Message::Refused };
                self.send_use(to, from, Primary(answer(value)));
            }
            Message::Copy(record) => self.hear_copy(from, to, record),
            Message::Stored(value) => self.say(to, format!("{sender} confirms {value}")),
            Message::Refused(value) => self.say(to, format!("{sender} refuses {value}")),
        }
    }

    fn hear_copy(&mut self, from: usize, to: usize, record: Record) {
        let own = self.uses.members[to].record.clone();
        match own {
            Some(own) if own == record => return,
            Some(own) if own > record => {
                return self.send_use(to, from, Primary(Message::Copy(own)));
            }
            Some(Record { value: old, .. }) if old != record.value => {
                let sender = self.hosts[from].id;
                self.say(to, format!("replaces {old} with {}, from {sender}", record.value));
            }
            _ => {}
        }
        self.uses.members[to].record = Some(record);
        if self.held_term(to).is_some() {
            self.copy_to_backups(to);
        }
    }

    /// Carries out a write as the primary. False if it is none, or the store refuses.
    fn write(&mut self, index: usize, value: &str) -> bool {
        let Some(term) = self.held_term(index) else { return false };
        if let Some(outcome) = self.uses.store.as_mut().map(|store| store.write(value, term)) {
            let refused = outcome.is_err();
            self.say(index, outcome.unwrap_or_else(|text| text));
            if refused {
                return false;
            }
        }
        let record = &mut self.uses.members[index].record;
        let (since, writes) = record.as_ref().map_or_default(|it| (it.term, it.writes));
        *record = Some(Record { term: term.max(since), writes: writes + 1, value: value.into() });
        self.copy_to_backups(index);
        true
    }
}
