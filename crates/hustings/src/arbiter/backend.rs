//! What the courier needs of an arbiter.

use std::time::Duration;

use hustings_core::{Boot, Instant, MemberId, Term};
use serde_json::Value;

use super::desk::{Bid, Desk};
use super::net::Result;
use super::record::{Card, Notice, Record};
use crate::config;

/// News of a change of leader waits this long, to leave the arbiter and the hosts to the heir.
pub const LULL: Duration = Duration::from_millis(50);
/// The most members whose cards are read.
pub const MAX_CONTENDERS: u16 = 10_000;

/// The seat is free, and it is this member's turn.
#[derive(Clone, Copy, Debug)]
pub struct Vacancy {
    pub prior: Option<Record>,
    /// No earlier leader sent a renewal after this that was granted.
    pub since: Instant,
    /// Until then another program may still lead, since the seat was taken from under it.
    pub not_before: Instant,
    /// A number from the arbiter's own count of changes, above that of every earlier vacancy.
    pub term: Term,
}

/// An arbiter. The courier's tasks share it on one thread, and every request has a time limit.
pub trait Backend: Send + 'static {
    /// Reports who holds the seat, and each change. Fails within a lease if its watch stalls.
    async fn follow(&self, desk: &Desk) -> Result<!>;

    /// Reports every card, and each change.
    async fn roster(&self, desk: &Desk) -> Result<!>;

    /// Puts up this member's card, to last for `life`.
    async fn show(&self, card: &Card, life: Duration) -> Result<()>;

    /// Takes down the card of this boot.
    async fn leave(&self, id: MemberId, boot: Boot) -> Result<()>;

    /// Waits for the seat to be free. It may be dropped at any point; `withdraw` then follows.
    async fn turn(&self, card: &Card, bid: &Bid) -> Result<Vacancy>;

    /// Takes the seat and writes `record`, if nobody else has since `turn`.
    async fn take(&self, record: &Record, notice: &Notice) -> Result<bool>;

    /// Renews the seat and posts `notice`. True means that this member still held the seat at
    /// some time during the call.
    async fn renew(&self, notice: &Notice, limit: Duration) -> Result<bool>;

    /// Writes `record` anew, if this member still holds the seat.
    async fn redeclare(&self, record: &Record, limit: Duration) -> Result<bool>;

    /// Reads the notice of whoever has the seat.
    async fn read_notice(&self) -> Result<Option<Notice>>;

    /// Replaces `held` with `ended` and frees the seat. It touches no other leadership.
    async fn release(&self, held: &Record, ended: &Record) -> Result<()>;

    /// Gives up its place in the queue, and what is left of a seat that it has released.
    async fn withdraw(&self) {}

    /// Forgets the seat, and leaves it to run out.
    fn abandon(&self) {}

    /// Fills in what was found at the start, so that a last will goes to the same place.
    fn pin(&self, _settings: &mut config::Backend) {}

    /// What another process needs, besides the settings, to release the seat.
    fn claim(&self) -> Value {
        Value::Null
    }

    /// Takes over a claim.
    fn adopt(&self, _claim: Value) {}
}
