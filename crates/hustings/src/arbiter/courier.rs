//! Carries out the contender's wishes, and tries again whenever the arbiter fails.

use std::time::Duration;

use hustings_core::{Instant, Loss, Term, Ticket, Timing, millis};
use tokio::select;
use tokio::time::{Instant as Pace, sleep, sleep_until};

use super::backend::{Backend, LULL, Vacancy};
use super::desk::{Bid, Desk, News, Task, Win, Wish};
use super::errand::Errand;
use super::net::Result;
use super::now;
use super::record::{Notice, Record};
use crate::config::Arbiter;

/// The first and the longest wait before a task that failed is tried again.
const RETRY: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(5));

pub struct Courier<B> {
    pub arbiter: Arbiter,
    pub backend: B,
    pub desk: Desk,
}

impl<B: Backend> Courier<B> {
    /// Runs until the member has left, or the contender is dropped.
    pub async fn run(&self) {
        let work = async {
            select! {
                never = self.persist(Task::Follow, || self.backend.follow(&self.desk)) => match never {},
                never = self.persist(Task::Card, || self.show_card()) => match never {},
                never = self.watch_roster() => match never {},
                () = self.campaign() => {}
            }
            let card = self.desk.wish().card;
            // A card that cannot be taken down runs out.
            let _ = self.backend.leave(card.id, card.boot).await;
            self.desk.tell(News::Left).await;
        };
        select! {
            () = work => {}
            () = self.desk.deserted() => {}
        }
    }

    async fn persist<F>(&self, task: Task, attempt: impl Fn() -> F) -> !
    where
        F: Future<Output = Result<!>>,
    {
        let mut wait = RETRY.0;
        loop {
            let began = Pace::now();
            let Err(fault) = attempt().await;
            self.desk.tell(News::Failing(task, fault.to_string())).await;
            let longest = self.desk.wish().lease.clamp(RETRY.0, RETRY.1);
            wait = if began.elapsed() > longest * 10 { RETRY.0 } else { longest.min(wait * 2) };
            // Members that failed together do not return together.
            sleep(wait.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
    }

    async fn show_card(&self) -> Result<!> {
        let mut first = true;
        loop {
            let wish = self.desk.wish();
            let (card, life) = (wish.card, wish.card_life());
            self.backend.show(&card, life).await?;
            if std::mem::take(&mut first) {
                self.desk.tell(News::Working(Task::Card)).await;
            }
            select! {
                () = sleep(life / 3) => {}
                // The change may come of a failover, which must not queue behind this write.
                () = self.desk.when(|wish| wish.card != card) => sleep(LULL / 5).await,
            }
        }
    }

    async fn watch_roster(&self) -> ! {
        loop {
            let wanted = self.desk.until(|wish| wish.roster).await;
            select! {
                never = self.persist(Task::Roster, || self.backend.roster(&self.desk)) => match never {},
                () = self.desk.when(|wish| wish.roster != Some(wanted)) => {}
            }
            self.desk.tell(News::Working(Task::Roster)).await;
        }
    }

    /// Seeks and holds the seat whenever that is wished, until the member leaves.
    async fn campaign(&self) {
        let mut yielded = Term::default();
        let next = |wish: &Wish| (wish.leaving || wish.bid.is_some()).then_some(wish.bid);
        while let Some(bid) = self.desk.until(next).await {
            let outcome = self.contend(bid, &mut yielded).await;
            self.backend.withdraw().await;
            let (news, rest) = match outcome {
                Ok(rest) => (News::Working(Task::Seat), rest),
                Err(fault) => (News::Failing(Task::Seat, fault.to_string()), true),
            };
            self.desk.tell(news).await;
            if rest {
                select! {
                    () = sleep(bid.timing.lease / 2) => {}
                    () = self.desk.when(|wish| wish.bid != Some(bid)) => {}
                }
            }
            if self.desk.wish().bid.is_none() {
                self.desk.tell(News::Working(Task::Seat)).await;
            }
        }
    }

    /// One try for the seat, to the end of the leadership. Gives whether it made way for another.
    async fn contend(&self, bid: Bid, yielded: &mut Term) -> Result<bool> {
        let card = self.desk.wish().card;
        let vacancy = select! {
            vacancy = self.backend.turn(&card, &bid) => vacancy?,
            () = self.desk.when(|wish| wish.bid != Some(bid)) => return Ok(false),
        };
        // The member that was handed the lead gets one chance to take it.
        if let Some(Record { ticket, heir: Some(heir), .. }) = vacancy.prior
            && heir.id != card.id
            && std::mem::replace(yielded, ticket.term) != ticket.term
        {
            return Ok(true);
        }
        if let Some((record, safe_at)) = self.take(bid, vacancy).await? {
            self.hold(bid, record, safe_at).await?;
        }
        Ok(false)
    }

    /// Gives the record that it wrote, and when all earlier duties are gone.
    async fn take(&self, bid: Bid, vacancy: Vacancy) -> Result<Option<(Record, Instant)>> {
        let wish = self.desk.wish();
        let (latest, latest_hold) = wish.latest;
        // A record older than a leadership that was seen has come from a backup.
        let prior = vacancy.prior.filter(|prior| prior.ticket.term >= latest);
        // A3: only a clean end spares the wait.
        let debt = match prior {
            Some(Record { ended: Some(_), .. }) => None,
            Some(prior) => Some(prior.hold()),
            None => vacancy.prior.iter().map(Record::hold).chain([bid.hold(), latest_hold]).max(),
        };
        let sent = now();
        let safe_at = debt.map_or(sent, |debt| vacancy.since + Timing::beyond(debt));
        let safe_at = safe_at.max(vacancy.not_before);
        // A4.
        let above = prior.map_or(latest, |prior| prior.ticket.term).max(wish.card.floor);
        let term = vacancy.term.max(above.plus(1));
        // If this member falls while it waits, the debt passes on with its own.
        let owed = debt.unwrap_or_default().min(safe_at.since(sent));
        let hold_ms = whole_millis(bid.hold().max(owed).max(vacancy.not_before.since(sent)));
        let ticket = Ticket { term, id: wish.card.id, boot: wish.card.boot };
        let record = Record { ticket, hold_ms, ended: None, heir: None };
        let first =
            Notice { waiting: Some(safe_at > sent || wish.blocked), ..notice(&record, &wish) };
        if !self.backend.take(&record, &first).await? {
            return Ok(None);
        }
        let errand = Errand::write(&self.arbiter, record, self.backend.claim());
        let win = Win { record, bid, sent, prior, safe_at, errand };
        self.desk.tell(News::Won(Box::new(win))).await;
        Ok(Some((record, safe_at)))
    }

    /// A2: brings the record's hold up to what the duties have come to need, and down once the wait
    /// for earlier ones is over. It tries again at each renewal until the arbiter has taken it.
    async fn redeclare(&self, bid: Bid, record: &mut Record, unsure: &mut bool) {
        let bid = bid.allowing(self.desk.wish().overrun);
        let wanted = Record { hold_ms: whole_millis(bid.hold()), ..*record };
        if wanted == *record && !*unsure {
            return;
        }
        *unsure = !matches!(self.backend.redeclare(&wanted, bid.timing.lease / 6).await, Ok(true));
        if !*unsure {
            *record = wanted;
            let errand = Errand::write(&self.arbiter, wanted, self.backend.claim());
            self.desk.tell(News::Redeclared(wanted.ticket.term, bid, errand)).await;
        }
    }

    /// Renews the seat until the contender's verdict, and then lets it go.
    async fn hold(&self, bid: Bid, mut record: Record, safe_at: Instant) -> Result<()> {
        let term = record.ticket.term;
        let ending = |wish: &Wish| wish.verdict.filter(|(verdict, _)| verdict.term == term);
        let over = |wish: &Wish| wish.lapsed >= term || ending(wish).is_some();
        let (lease, heartbeat) = (bid.timing.lease, bid.timing.renewal_interval());
        select! {
            () = sleep(LULL.min(heartbeat)) => {}
            () = self.desk.when(over) => {}
        }
        let (mut failing, mut named, mut unsure) = (true, None, false);
        while !over(&self.desk.wish()) {
            let posted = notice(&record, &self.desk.wish());
            // R2: the lease counts from before the request, however late the answer comes.
            let (sent, due) = (now(), Pace::now() + heartbeat);
            match self.backend.renew(&posted, lease / 3).await {
                Ok(true) => {
                    named = posted.heir;
                    self.desk.tell(News::Renewed(term, sent)).await;
                    if std::mem::take(&mut failing) {
                        self.desk.tell(News::Working(Task::Seat)).await;
                    }
                    if sent >= safe_at && !posted.is_waiting() {
                        self.redeclare(bid, &mut record, &mut unsure).await;
                    }
                }
                Ok(false) => {
                    self.desk.tell(News::Unseated(term)).await;
                    // After a pause of this host, its watch may take long to be found dead.
                    if let Ok(Some(successor)) = self.backend.read_notice().await {
                        self.desk.tell(News::Successor(successor)).await;
                    }
                    break;
                }
                Err(fault) => {
                    failing = true;
                    self.desk.tell(News::Failing(Task::Seat, fault.to_string())).await;
                }
            }
            select! {
                () = sleep_until(due) => {}
                () = self.desk.when(|wish| over(wish) || notice(&record, wish) != posted) => {}
            }
        }
        let (verdict, heir) = self.desk.until(ending).await;
        let wish = self.desk.wish();
        if heir != named && wish.lapsed < term {
            // An heir that does not hear of it in time is passed over, and no harm is done.
            let _ = self.backend.renew(&Notice { heir, ..notice(&record, &wish) }, lease / 3).await;
        }
        let mut outcome = Ok(());
        if verdict.clean {
            // R5: the duties are gone. A second try finds another of the arbiter's endpoints.
            let ended = Record { ended: Some(Loss::Release), heir: verdict.heir, ..record };
            if self.backend.release(&record, &ended).await.is_ok() {
                return Ok(());
            }
            outcome = self.backend.release(&record, &ended).await;
        }
        self.backend.abandon();
        outcome
    }
}

fn notice(record: &Record, wish: &Wish) -> Notice {
    Notice {
        ticket: record.ticket,
        hold_ms: record.hold_ms,
        priority: wish.card.priority,
        heir: wish.heir,
        crowded: wish.crowded,
        waiting: Some(wish.started < record.ticket.term),
    }
}

/// Rounded up.
fn whole_millis(span: Duration) -> u64 {
    millis(span + Duration::from_nanos(999_999))
}
