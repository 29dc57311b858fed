//! What passes between the contender and its courier. The contender never waits here.

use std::time::Duration;

use hustings_core::{Heir, Instant, MemberId, Term, Timing};
use tokio::sync::{mpsc, watch};

use super::record::{Card, Holder, Notice, Record};

/// When this much news is unread, the courier waits.
const BACKLOG: usize = 256;
/// A card lasts a lease, and at least this long.
const CARD_LIFE: Duration = Duration::from_secs(2);
/// In a crowd it lasts this many times longer, to spare the arbiter.
const CROWD_FACTOR: u32 = 5;

/// The terms on which a member seeks the seat. Only the stop time changes in a leadership.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bid {
    pub timing: Timing,
    pub stop_time: Duration,
}

impl Bid {
    /// How long after its last renewal this member's duties may live.
    pub fn hold(&self) -> Duration {
        self.timing.lease + self.stop_time
    }

    /// The part of the stop time that the keeper of duties asked for.
    pub fn overrun(&self) -> Duration {
        self.stop_time.saturating_sub(self.timing.late_grace())
    }

    /// The same bid, with at least this overrun.
    pub fn allowing(self, overrun: Duration) -> Self {
        Self { stop_time: self.stop_time + overrun.saturating_sub(self.overrun()), ..self }
    }
}

/// How a leadership ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub term: Term,
    /// Whether its duties, and all earlier ones, are known to be gone.
    pub clean: bool,
    pub heir: Option<Heir>,
}

/// All that the contender wants just now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wish {
    pub lease: Duration,
    pub card: Card,
    /// Since when it wants the other members' cards watched. Each new want needs a whole reading.
    pub roster: Option<Instant>,
    /// Set while it seeks the seat.
    pub bid: Option<Bid>,
    /// The latest leadership known, and the hold that it declared.
    pub latest: (Term, Duration),
    pub heir: Option<MemberId>,
    pub crowded: bool,
    /// Whether another member says that its duties may still run (A7).
    pub blocked: bool,
    /// The latest leadership whose duties have started.
    pub started: Term,
    /// The overrun that those duties need, for as long as they run.
    pub overrun: Duration,
    /// The latest leadership whose lease has lapsed, and so is never renewed (R4).
    pub lapsed: Term,
    /// How the latest leadership ended, and who was its heir by then.
    pub verdict: Option<(Verdict, Option<MemberId>)>,
    pub leaving: bool,
}

impl Wish {
    pub fn first(card: Card, lease: Duration) -> Self {
        Self {
            lease,
            card,
            roster: None,
            bid: None,
            latest: (card.floor, Duration::ZERO),
            heir: None,
            crowded: false,
            blocked: false,
            started: Term::default(),
            overrun: Duration::ZERO,
            lapsed: Term::default(),
            verdict: None,
            leaving: false,
        }
    }

    /// How long this member's card lasts unless it is kept alive.
    pub fn card_life(&self) -> Duration {
        self.lease.max(CARD_LIFE) * if self.crowded { CROWD_FACTOR } else { 1 }
    }
}

/// One of the courier's tasks, each of which fails and recovers by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    Follow,
    Card,
    Roster,
    Seat,
}

/// The seat is this member's. The contender answers with a [`Verdict`], whatever it wishes by then.
#[derive(Clone, Debug)]
pub struct Win {
    pub record: Record,
    pub bid: Bid,
    /// Read before the request that won was sent (R2).
    pub sent: Instant,
    pub prior: Option<Record>,
    /// When all earlier duties are gone for certain.
    pub safe_at: Instant,
    pub errand: String,
}

#[derive(Clone, Debug)]
pub enum News {
    Working(Task),
    Failing(Task, String),
    Seen(Holder),
    /// Every card. Changes follow one by one.
    Roster(Vec<Card>),
    Card(Card),
    CardGone(MemberId),
    Won(Box<Win>),
    /// A renewal that was sent at this time has been granted.
    Renewed(Term, Instant),
    /// The record now has the hold of this bid, and the last will needs this errand.
    Redeclared(Term, Bid, String),
    /// The seat was taken away.
    Unseated(Term),
    /// Who was found to have the seat after that.
    Successor(Notice),
    /// The courier has tidied up and gone.
    Left,
}

/// The contender's end.
pub struct Line {
    pub wish: watch::Sender<Wish>,
    pub news: mpsc::Receiver<News>,
}

/// The courier's end.
pub struct Desk {
    wish: watch::Receiver<Wish>,
    news: mpsc::Sender<News>,
    wake: Box<dyn Fn() + Send>,
}

pub fn connect(first: &Wish, wake: impl Fn() + Send + 'static) -> (Line, Desk) {
    let (wishing, wish) = watch::channel(*first);
    let (news, hearing) = mpsc::channel(BACKLOG);
    (Line { wish: wishing, news: hearing }, Desk { wish, news, wake: Box::new(wake) })
}

impl Desk {
    pub fn wish(&self) -> Wish {
        *self.wish.borrow()
    }

    /// The first value that `pick` finds in the wish.
    pub async fn until<T>(&self, pick: impl Fn(&Wish) -> Option<T>) -> T {
        let mut wishes = self.wish.clone();
        loop {
            let wish = *wishes.borrow_and_update();
            if let Some(value) = pick(&wish) {
                return value;
            }
            if wishes.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    pub async fn when(&self, test: impl Fn(&Wish) -> bool) {
        self.until(|wish| test(wish).then_some(())).await;
    }

    pub async fn tell(&self, news: News) {
        if self.news.send(news).await.is_ok() {
            (self.wake)();
        }
    }

    /// Ends when the contender is dropped.
    pub async fn deserted(&self) {
        self.news.closed().await;
    }
}
