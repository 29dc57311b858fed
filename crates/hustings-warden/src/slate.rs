//! What the node, the warden and its forks share in memory, so that a renewal wakes nobody.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use hustings_core::{Deadline, Instant, Term};
use hustings_sys::SharedPage;

#[derive(Clone, Copy)]
enum Word {
    StopAt,
    KillAt,
    Due,
    JobAlive,
    OnDuty,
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
        self.word(Word::OnDuty).store(term.map_or(0, |term| term.plus(1).0), SeqCst);
    }
}
