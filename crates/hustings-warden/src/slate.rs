//! What the node, the warden and its forks share in memory, so that a renewal wakes nobody.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use hustings_core::{Deadline, Instant, Term};
use hustings_sys::SharedPage;

#[derive(Clone, Copy)]
enum Word {
    StopAt,
    KillAt,
    Due,
    JobAlive,
    OnDuty,
    Overrun,
    Demotion,
}

/// How far the `demote` hook of the latest leadership has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demotion {
    Due,
    RunsUntil(Instant),
    Done,
}

/// The page. It lasts as long as the node, through any number of wardens.
#[derive(Clone, Debug)]
pub struct Slate(Arc<SharedPage>);

impl Slate {
    pub fn new() -> io::Result<Self> {
        SharedPage::new().map(|page| Self(Arc::new(page)))
    }

    pub fn open(file: OwnedFd) -> io::Result<Self> {
        SharedPage::open(file).map(|page| Self(Arc::new(page)))
    }

    pub fn page(&self) -> &SharedPage {
        &self.0
    }

    fn word(&self, word: Word) -> &AtomicU64 {
        &self.0.words()[word as usize]
    }

    /// The deadline of the latest leadership. Only the node writes it.
    pub fn deadline(&self) -> Deadline {
        Deadline {
            stop_at: Instant(self.word(Word::StopAt).load(SeqCst)),
            kill_at: Instant(self.word(Word::KillAt).load(SeqCst)),
        }
    }

    pub fn set_deadline(&self, deadline: Deadline) {
        self.word(Word::KillAt).store(deadline.kill_at.0, SeqCst);
        self.word(Word::StopAt).store(deadline.stop_at.0, SeqCst);
    }

    /// How long past `kill_at` the voters let the latest leadership's duties live.
    pub fn overrun(&self) -> Duration {
        Duration::from_nanos(self.word(Word::Overrun).load(SeqCst))
    }

    pub fn set_overrun(&self, overrun: Duration) {
        self.word(Word::Overrun).store(Instant::from(overrun).0, SeqCst);
    }

    pub fn demotion(&self) -> Demotion {
        match self.word(Word::Demotion).load(SeqCst) {
            0 => Demotion::Due,
            1 => Demotion::Done,
            limit => Demotion::RunsUntil(Instant(limit)),
        }
    }

    pub fn set_demotion(&self, demotion: Demotion) {
        let word = match demotion {
            Demotion::Due => 0,
            Demotion::Done => 1,
            Demotion::RunsUntil(limit) => limit.0.max(2),
        };
        self.word(Word::Demotion).store(word, SeqCst);
    }

    /// When the warden should next wake. If that is long past, it is frozen.
    pub fn due(&self) -> Instant {
        Instant(self.word(Word::Due).load(SeqCst))
    }

    pub fn set_due(&self, due: Instant) {
        self.word(Word::Due).store(due.0, SeqCst);
    }

    pub fn due_by(&self, latest: Instant) {
        self.word(Word::Due).fetch_min(latest.0, SeqCst);
    }

    /// Whether a job was started whose whole tree nobody has seen gone.
    pub fn job_alive(&self) -> bool {
        self.word(Word::JobAlive).load(SeqCst) != 0
    }

    pub fn set_job_alive(&self, alive: bool) {
        self.word(Word::JobAlive).store(alive.into(), SeqCst);
    }

    /// The term of duties that were started, and that the warden has not seen gone.
    pub fn on_duty(&self) -> Option<Term> {
        self.word(Word::OnDuty).load(SeqCst).checked_sub(1).map(Term)
    }

    pub fn set_on_duty(&self, term: Option<Term>) {
        if term.is_some() {
            self.set_demotion(Demotion::Due);
        }
        self.word(Word::OnDuty).store(term.map_or(0, |term| term.plus(1).0), SeqCst);
    }
}
