//! What the protocol's thread and the handles have in common.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use hustings_core::{Event, Health, Instant, Leadership, MemberId, State, Term};
use hustings_sys::Waker;

use super::{Command, Mailbox, Standing};
use crate::feed::Feed;
use crate::reply::{self, Answer};
use crate::signal::Signal;
use crate::{Reply, Traffic, lock, now};

const MAX_COMMANDS: usize = 4096;
const MAX_DELIVERIES: usize = 1024;
const EVENTS_KEPT: usize = 1024;
const MESSAGES_KEPT: usize = 4096;

const STATES: [State; 5] =
    [State::Starting, State::Follower, State::Candidate, State::Leader, State::Crashed];
const VERDICTS: [Health; 3] = [Health::Passing, Health::Pending, Health::Failing];
const NOBODY: u64 = u64::MAX;

/// What the protocol's thread and the handles have in common.
pub struct Shared {
    pub id: MemberId,
    /// Wakes the protocol's thread.
    pub waker: Arc<Waker>,
    pub commands: Mailbox<Command>,
    /// Packets that came by another way than UDP.
    pub deliveries: Mailbox<Vec<u8>>,
    pub events: Arc<Feed<Event>>,
    pub traffic: Arc<Feed<Traffic>>,
    /// Raised soon after the standing has changed, and when the member has stopped.
    pub changes: Signal,
    lead_term: AtomicU64,
    lead_until: AtomicU64,
    state: AtomicU8,
    leader: AtomicU64,
    term: AtomicU64,
    stuck_at: AtomicU64,
    health: AtomicU8,
    should_stop: AtomicBool,
    /// Those who wait for the member to stop; `None` once it has.
    farewells: Mutex<Option<Vec<Answer<()>>>>,
}

impl Shared {
    pub fn new(id: MemberId) -> io::Result<Arc<Self>> {
        let waker = Arc::new(Waker::new()?);
        Ok(Arc::new(Self {
            id,
            commands: Mailbox::new(MAX_COMMANDS, &waker),
            deliveries: Mailbox::new(MAX_DELIVERIES, &waker),
            waker,
            events: Feed::new(EVENTS_KEPT),
            traffic: Feed::new(MESSAGES_KEPT),
            changes: Signal::default(),
            lead_term: AtomicU64::new(0),
            lead_until: AtomicU64::new(0),
            state: AtomicU8::new(0),
            leader: AtomicU64::new(NOBODY),
            term: AtomicU64::new(0),
            stuck_at: AtomicU64::new((now() + super::LONGEST_SLEEP).0),
            health: AtomicU8::new(0),
            should_stop: AtomicBool::new(false),
            farewells: Mutex::new(Some(Vec::new())),
        }))
    }

    /// The deadline is cleared before the term changes, and a reader checks the term on both sides
    /// of it, so no reader pairs one term with another's deadline.
    pub(super) fn set_leadership(&self, leadership: Option<Leadership>) {
        let Leadership { term, until } =
            leadership.unwrap_or(Leadership { term: Term(0), until: Instant(0) });
        if self.lead_term.load(SeqCst) != term.0 {
            self.lead_until.store(0, SeqCst);
            self.lead_term.store(term.0, SeqCst);
        }
        self.lead_until.store(until.0, SeqCst);
    }

    #[inline]
    pub fn leadership(&self) -> Option<Leadership> {
        let term = self.lead_term.load(SeqCst);
        let until = Instant(self.lead_until.load(SeqCst));
        let holds = until.0 != 0 && self.lead_term.load(SeqCst) == term && now() < until;
        holds.then_some(Leadership { term: Term(term), until })
    }

    pub(super) fn set_standing(&self, standing: Standing) {
        self.term.store(standing.term.0, SeqCst);
        self.leader.store(standing.leader.map_or(NOBODY, |id| id.0.into()), SeqCst);
        self.state.store(position(&STATES, &standing.state), SeqCst);
    }

    pub fn standing(&self) -> Standing {
        Standing {
            state: STATES[usize::from(self.state.load(SeqCst))],
            leader: self.leader.load(SeqCst).try_into().ok().map(MemberId),
            term: Term(self.term.load(SeqCst)),
        }
    }

    pub(super) fn expect_turn_by(&self, stuck_at: Instant) {
        self.stuck_at.store(stuck_at.0, SeqCst);
    }

    pub fn is_responsive(&self) -> bool {
        now().0 < self.stuck_at.load(SeqCst)
    }

    /// Health and shutdown bypass the queue of commands, which could be full.
    pub fn set_health(&self, health: Health) {
        self.health.store(position(&VERDICTS, &health), SeqCst);
        self.waker.wake();
    }

    pub(super) fn health(&self) -> Health {
        VERDICTS[usize::from(self.health.load(SeqCst))]
    }

    pub fn ask_to_stop(&self) {
        self.should_stop.store(true, SeqCst);
        self.waker.wake();
    }

    pub(super) fn should_stop(&self) -> bool {
        self.should_stop.load(SeqCst)
    }

    pub fn stopped(&self) -> Reply<()> {
        let (answer, reply) = reply::pair();
        match &mut *lock(&self.farewells) {
            Some(farewells) => {
                farewells.retain(Answer::is_awaited);
                farewells.push(answer);
            }
            None => answer.give(Ok(())),
        }
        reply
    }

    pub fn has_stopped(&self) -> bool {
        lock(&self.farewells).is_none()
    }

    /// Tells everybody that the member has stopped.
    pub(super) fn close(&self) {
        self.set_standing(Standing { term: self.standing().term, ..Standing::STARTING });
        self.expect_turn_by(Instant(0));
        self.commands.close();
        self.deliveries.close();
        self.events.close();
        self.traffic.close();
        let farewells = lock(&self.farewells).take();
        self.changes.raise();
        farewells.into_iter().flatten().for_each(|answer| answer.give(Ok(())));
    }
}

fn position<T: PartialEq>(all: &[T], one: &T) -> u8 {
    (0..).zip(all).find(|&(_, each)| each == one).map_or(0, |(index, _)| index)
}
