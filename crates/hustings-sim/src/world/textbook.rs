//! The driver of a host that runs the textbook engine. It has no disk, warden or job.

use hustings_core::textbook::{Node, Output, Settings};
use hustings_core::{ElectionEvent, Instant, Leadership, Request, Term};

use super::host::Input;
use super::network::{Packet, Payload};
use super::{Life, World};
use crate::{Engine, NoteKind};

impl World {
    pub fn textbook_settings(&self, index: usize) -> Settings {
        let file = &self.hosts[index].settings;
        Settings {
            id: file.id,
            members: self.ring.clone(),
            algorithm: file.algorithm,
            timing: file.timing.into(),
            variant: self.variant,
        }
    }

    pub(super) fn boot_textbook(&mut self, index: usize) {
        let (settings, seed) = (self.textbook_settings(index), self.rng.u64(..));
        let host = &mut self.hosts[index];
        let now = host.clock.read(self.now);
        let node = match host.last_term {
            Some(term) => Node::recover(settings, term, seed, now),
            None => Node::start(settings, seed, now),
        };
        host.textbook = Some(Box::new(node.with_planted(host.settings.planted)));
        host.life = Life::Awake;
    }

    /// Restarts every member that is up, on another engine. What is on its way is ignored there.
    pub(super) fn switch_engine(&mut self, engine: Engine) {
        if std::mem::replace(&mut self.engine, engine) == engine {
            return;
        }
        self.judge.note_engine(engine);
        self.end_twin();
        let up = self.hosts_where(super::Host::is_up);
        for index in self.everyone().iter() {
            self.power_off(index);
            self.observe(index);
            self.hosts[index].last_term = (!up.has(index)).then_some(Term(0));
        }
        for index in up.iter() {
            self.boot(index);
            self.attend(index);
        }
    }

    pub(super) fn feed_textbook(&mut self, index: usize, input: Input) {
        let wanted = matches!(input, Input::Settings(_)).then(|| self.textbook_settings(index));
        let host = &mut self.hosts[index];
        let Some(node) = host.textbook.as_deref_mut() else { return };
        let now = host.clock.read(self.now);
        match input {
            Input::Packet(Packet { payload: Payload::Textbook(message), .. }) => {
                if let Err(why) = node.handle_message(now, message) {
                    self.note(NoteKind::Event, Some(index), || format!("refused: {why}"));
                }
            }
            Input::Request(Request::Election) => node.handle_election(now),
            Input::Request(Request::Shutdown) => self.end_node(index),
            Input::Suspicion => node.handle_suspicion(now),
            // It reads its settings only as it starts.
            Input::Settings(_) if wanted.as_ref() != Some(node.settings()) => {
                self.end_node(index);
                self.boot(index);
            }
            _ => {}
        }
    }

    pub(super) fn run_textbook_timers(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        let now = host.clock.read(self.now);
        if let Some(node) = host.textbook.as_deref_mut().filter(|_| host.life == Life::Awake) {
            node.handle_timeout(now);
            if node.poll_timeout().is_none_or(|due| due <= now) {
                self.break_contract(index, "asks to be woken at once, or never");
                self.power_off(index);
            }
        }
    }

    pub(super) fn pump_textbook(&mut self, index: usize) {
        while let Some(output) = self.hosts[index].textbook.as_mut().and_then(|it| it.poll_output())
        {
            match output {
                Output::Send { to, message } => self.send_to(index, to, Payload::Textbook(message)),
                Output::Lead(term) => {
                    let until = Instant(u64::MAX);
                    self.hosts[index].claim = term.map(|term| Leadership { term, until });
                    if let Some(term) = term {
                        self.judge.term = term;
                        self.notice_leader(index);
                        self.check_split(index);
                    }
                }
                Output::Event { term, event } => {
                    if event == ElectionEvent::ElectionStarted {
                        self.candidate = Some(index);
                    }
                    self.record_event(index, term, &event.into());
                }
            }
        }
    }
}
