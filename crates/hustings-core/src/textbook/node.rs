//! One member of a textbook cluster.
//!
//! Terms only count elections. Rank alone decides who leads.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use super::{Kind, MAX_TERM, Message, MessageError, Settings};
use crate::{
    Algorithm, Ballot, Bug, ElectionEvent, Field, Instant, MemberId, Nominator, Planted, Seat,
    State, Step, Term,
};

/// Something for the node's driver to do. Outputs take effect in the order given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send a message. It may be lost.
    Send {
        /// The receiver.
        to: MemberId,
        /// The message.
        message: Message,
    },
    /// From now on this member acts as the coordinator of this term, or not at all.
    Lead(Option<Term>),
    /// A line of the story.
    Event {
        /// The election under way, or else the last that was decided.
        term: Term,
        /// What happened.
        event: ElectionEvent,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// It knows no coordinator, and starts an election at this time.
    Waiting { until: Instant },
    /// It takes part in the election of this term.
    Electing(Term),
    /// It gives the coordinator up at this time, unless it hears from it.
    Following { until: Instant },
    /// It is the coordinator.
    Leading { next_heartbeat: Instant },
}

/// One member of a textbook cluster. To crash it, drop it.
#[derive(Clone, Debug)]
pub struct Node {
    pub(super) settings: Settings,
    pub(super) nominator: Nominator,
    pub(super) phase: Phase,
    /// The last election that it knows to have been decided.
    pub(super) term: Term,
    /// Who won that.
    pub(super) winner: Option<MemberId>,
    /// When it learnt so.
    decided_at: Option<Instant>,
    seats: Vec<Seat>,
    own: usize,
    random: fastrand::Rng,
    pub(super) planted: Planted,
    now: Instant,
    pub(super) outputs: VecDeque<Output>,
}

impl Node {
    /// A member at its first start: it waits by its id, and then holds an election unless it has
    /// heard a higher coordinator. `seed` decides how soon it notices a silence.
    ///
    /// `settings` must have passed [`Settings::check`]. A member that they do not list is added
    /// at the end of the ring.
    #[must_use]
    pub fn start(settings: Settings, seed: u64, now: Instant) -> Self {
        let wait = settings.start_wait();
        let mut node = Self::new(settings, Term(0), seed, now, wait);
        node.tell(ElectionEvent::WaitingToElect { wait_ms: crate::millis(wait) });
        node
    }

    /// A member back from a crash: it holds an election at once. `term` is what
    /// [`Node::decided_term`] last gave, or 0 if that is lost.
    #[must_use]
    pub fn recover(settings: Settings, term: Term, seed: u64, now: Instant) -> Self {
        let wait = settings.waits().answer / 8;
        let mut node = Self::new(settings, term, seed, now, wait);
        node.tell(ElectionEvent::Recovered);
        let Settings { id, members, algorithm, .. } = &node.settings;
        if *algorithm == Algorithm::Bully
            && !members.iter().any(|&it| node.settings.outranks(it, *id))
        {
            // It has nobody to ask, so no answer would tell it of the elections that it missed.
            // A coordinator answers a heartbeat from above, and the election starts on that.
            node.send_heartbeats();
        } else {
            node.start_election();
        }
        node
    }

    fn new(mut settings: Settings, term: Term, seed: u64, now: Instant, wait: Duration) -> Self {
        let own = settings.members.iter().position(|&id| id == settings.id).unwrap_or_else(|| {
            settings.members.push(settings.id);
            settings.members.len() - 1
        });
        Self {
            nominator: Nominator::new(settings.algorithm),
            phase: Phase::Waiting { until: now + wait },
            term,
            winner: None,
            decided_at: None,
            seats: settings.variant.seats(&settings.members),
            own,
            random: fastrand::Rng::with_seed(seed ^ u64::from(settings.id.0)),
            planted: Planted::default(),
            now,
            outputs: VecDeque::new(),
            settings,
        }
    }

    /// The same node with a bug that a test has planted.
    #[must_use]
    pub fn with_planted(self, planted: Planted) -> Self {
        Self { planted, ..self }
    }

    /// Takes a message from another member.
    ///
    /// # Errors
    /// It names a stranger, or is past a limit.
    pub fn handle_message(&mut self, now: Instant, message: Message) -> Result<(), MessageError> {
        message.check(&self.settings)?;
        self.now = now;
        let Message { kind, from, term, .. } = message;
        self.set_open(from, true);
        // No lap of the last election carried an id above its winner's.
        let above_winner = |&id| self.winner.is_some_and(|it| self.settings.outranks(id, it));
        let is_new = !self.is_straggler(term) || message.ids.iter().any(above_winner);
        let Some(ballot) = message.into_ballot(&self.settings) else {
            self.hear_heartbeat(from, term);
            return Ok(());
        };
        let electing = matches!(self.phase, Phase::Electing(_));
        let from_above = self.settings.outranks(from, self.settings.id);
        match ballot {
            // Only a higher member can tell this one to step down.
            Ballot::Ok if !from_above => return Ok(()),
            Ballot::Ok if electing => self.join(term),
            _ if kind == Kind::Election => {
                if electing || is_new {
                    self.join(term);
                }
                self.tell(ElectionEvent::ReceivedElection { from });
            }
            _ => {}
        }
        let term = if kind == Kind::Coordinator { term } else { self.term() };
        self.nominate(term, |it, field, steps| it.handle_ballot(from, ballot, field, steps));
        Ok(())
    }

    /// Starts an election now, unless this member is in one.
    pub fn handle_election(&mut self, now: Instant) {
        self.now = now;
        if !matches!(self.phase, Phase::Electing(_)) {
            self.start_election();
        }
    }

    /// Gives the coordinator up now, as its silence would, and starts an election.
    pub fn handle_suspicion(&mut self, now: Instant) {
        self.now = now;
        let (Phase::Following { .. }, Some(leader)) = (self.phase, self.winner) else {
            return self.handle_election(now);
        };
        self.join(Term(0));
        self.tell(ElectionEvent::LeaderLost { leader, how: crate::Loss::Silence });
        self.set_open(leader, !self.settings.variant.best_case);
        self.start_election();
    }

    /// Acts on the waits that have run out.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.now = now;
        if self.nominator.poll_timeout().is_some_and(|due| due <= now) {
            self.nominate(self.term(), Nominator::handle_timeout);
        }
        match self.phase {
            Phase::Following { .. } if self.planted.is(Bug::NeverSuspects) => {
                self.phase = Phase::Following { until: now + self.settings.timing.timeout };
            }
            Phase::Waiting { until } | Phase::Following { until } if until <= now => {
                self.handle_suspicion(now);
            }
            Phase::Leading { next_heartbeat } if next_heartbeat <= now => {
                self.send_heartbeats();
                self.phase =
                    Phase::Leading { next_heartbeat: now + self.settings.timing.heartbeat };
            }
            _ => {}
        }
    }

    /// When `handle_timeout` is next due.
    #[must_use]
    pub fn poll_timeout(&self) -> Option<Instant> {
        let own = match self.phase {
            Phase::Waiting { until } | Phase::Following { until } => Some(until),
            Phase::Leading { next_heartbeat } => Some(next_heartbeat),
            Phase::Electing(_) => None,
        };
        own.into_iter().chain(self.nominator.poll_timeout()).min()
    }

    /// The next thing to do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// What it was told about its cluster.
    #[must_use]
    pub const fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Its part.
    #[must_use]
    pub const fn state(&self) -> State {
        match self.phase {
            Phase::Waiting { .. } => State::Starting,
            Phase::Electing(_) => State::Candidate,
            Phase::Following { .. } => State::Follower,
            Phase::Leading { .. } => State::Leader,
        }
    }

    /// Whom it takes for the coordinator, perhaps itself. During an election, nobody.
    #[must_use]
    pub fn coordinator(&self) -> Option<MemberId> {
        self.winner.filter(|_| matches!(self.state(), State::Follower | State::Leader))
    }

    /// The number of the election under way, or else of the last that was decided.
    #[must_use]
    pub const fn term(&self) -> Term {
        if let Phase::Electing(term) = self.phase { term } else { self.term }
    }

    /// The number of the last election that was decided; 0 before the first.
    #[must_use]
    pub const fn decided_term(&self) -> Term {
        self.term
    }

    /// Whether a message of `term` was sent before its sender knew the last result. Otherwise a
    /// term that is not new comes from a member that has been away.
    pub(super) fn is_straggler(&self, term: Term) -> bool {
        let waits = self.settings.waits();
        // Other starters' laps go on after the first result, and may have dead members to skip.
        let is_lap = self.settings.algorithm != Algorithm::Bully && term == self.term;
        let wait = if is_lap { waits.result } else { waits.answer };
        term <= self.term && self.decided_at.is_some_and(|at| self.now < at + wait)
    }

    pub(super) fn tell(&mut self, event: ElectionEvent) {
        self.outputs.push_back(Output::Event { term: self.term(), event });
    }

    fn set_open(&mut self, id: MemberId, open: bool) {
        self.seats.iter_mut().filter(|seat| seat.rank.id == id).for_each(|seat| seat.open = open);
    }

    /// Takes part in the next election, whose term is `at_least`.
    pub(super) fn join(&mut self, at_least: Term) {
        if !matches!(self.phase, Phase::Electing(_)) {
            self.nominator.leave();
        }
        self.enter(at_least);
    }

    fn enter(&mut self, at_least: Term) {
        let term = at_least.max(self.term()).max(self.term.plus(1)).min(MAX_TERM);
        self.set_phase(Phase::Electing(term));
    }

    pub(super) fn start_election(&mut self) {
        self.join(Term(0));
        self.nominate(self.term(), Nominator::start);
    }

    fn set_phase(&mut self, phase: Phase) {
        let led = self.state() == State::Leader;
        self.phase = phase;
        if led && self.state() != State::Leader {
            self.outputs.push_back(Output::Lead(None));
        }
    }

    /// Runs one step of the algorithm, as part of the election numbered `term`.
    fn nominate(
        &mut self,
        mut term: Term,
        step: impl FnOnce(&mut Nominator, &Field<'_>, &mut Vec<Step>),
    ) {
        let waits = self.settings.waits();
        let field = Field { seats: &self.seats, own: self.own, waits, now: self.now };
        let mut steps = Vec::new();
        step(&mut self.nominator, &field, &mut steps);
        let mut disputed = false;
        for step in steps {
            match step {
                Step::Send(to, ballot) => {
                    if ballot == Ballot::Ok {
                        self.tell(ElectionEvent::SentOk { to });
                    }
                    let message = Message::from_ballot(ballot, self.settings.id, term);
                    self.outputs.push_back(Output::Send { to, message });
                }
                Step::Tell(ElectionEvent::ElectionStarted) => {
                    self.enter(term);
                    term = self.term();
                    self.tell(ElectionEvent::ElectionStarted);
                }
                Step::Tell(event) => self.tell(event),
                Step::Decided(winner) => disputed = !self.decide(winner, term),
            }
        }
        if disputed {
            self.start_election();
        }
    }

    /// Takes the result of an election. False if another must be held.
    fn decide(&mut self, winner: MemberId, term: Term) -> bool {
        let Settings { id, algorithm, .. } = self.settings;
        if self.settings.outranks(id, winner) {
            self.join(term.plus(1));
            self.tell(ElectionEvent::OutranksCoordinator { coordinator: winner });
            return false;
        }
        if term <= self.term && self.term < MAX_TERM && self.winner.is_some_and(|it| it != winner) {
            // The winner has missed an election. It is told so once; if it repeats itself, it leads.
            self.winner = Some(winner);
            self.join(Term(0));
            self.tell(ElectionEvent::StaleTerm { coordinator: winner, stale: term });
            return false;
        }
        if self.accept(winner, term) && winner == id && algorithm == Algorithm::Bully {
            self.tell(ElectionEvent::Announcing);
        }
        true
    }

    /// Takes `winner` for the coordinator. False if that is no news.
    pub(super) fn accept(&mut self, winner: MemberId, term: Term) -> bool {
        let news = self.coordinator() != Some(winner) || term > self.term;
        let Settings { id, timing, .. } = self.settings;
        (self.term, self.winner) = (self.term.max(term), Some(winner));
        if winner != id {
            let spread = timing.timeout / 20 * self.random.u32(..=1000) / 1000;
            self.set_phase(Phase::Following { until: self.now + timing.timeout + spread });
        }
        if !news {
            return false;
        }
        self.decided_at = Some(self.now);
        self.seats.iter_mut().for_each(|seat| seat.open = true);
        if winner == id {
            self.set_phase(Phase::Leading { next_heartbeat: self.now + timing.heartbeat });
            self.tell(ElectionEvent::Nominated);
            self.outputs.push_back(Output::Lead(Some(self.term)));
        } else {
            self.tell(ElectionEvent::NewLeader { leader: winner });
        }
        true
    }
}
