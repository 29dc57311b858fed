//! One member's part in one election. This file only dispatches; its siblings hold the roles.

mod campaign;
mod eligibility;
mod following;
mod herald;
mod pairing;
mod requests;
mod resigning;
mod status;
mod tenure;
mod voting;

use campaign::Campaign;
use eligibility::Keeper;
use herald::Herald;

use crate::context::Context;
use crate::damping::Backoff;
use crate::disk::Disk;
use crate::fence::Pair;
use crate::lease::{Candidate, Inquiry, Leader, Voter};
use crate::presence::Peers;
use crate::timing::millis;
use crate::{
    Boot, Denial, ElectionEvent, Health, Heir, Instant, MemberId, Message, Output, Petition,
    Report, Request, Settings, SettingsError, Stamp, Stored, Term, Ticket, Voters,
};

/// What a member holds or seeks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Tenure {
    None,
    Candidate(Candidate),
    Leader(Leader),
}

/// Where a member is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Life {
    Running,
    Stopping,
    Stopped,
}

/// One member's part in one election.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Node {
    context: Context,
    life: Life,
    disk: Disk,
    voter: Voter,
    /// The newest set known; while blank, the set that the file wants.
    voters: Voters,
    /// While blank, the search for what may have been promised.
    inquiry: Option<Inquiry>,
    /// An operator has said to form the cluster without every voter.
    forming: bool,
    /// The highest term heard of anywhere.
    highest: Term,
    /// An operator's floor for terms.
    floor: Term,
    peers: Peers,
    herald: Herald,
    /// The leader heard first-hand, and when it counts as silent.
    followed: Option<(Ticket, Instant)>,
    /// The last leader's Release, while it has no successor.
    released: Option<(Ticket, Option<Heir>)>,
    campaign: Campaign,
    tenure: Tenure,
    keeper: Keeper,
    /// The term in which it last started duties; 0 if it has not since this boot.
    last_led: Term,
    /// An operator has vouched that duties which the keeper could not stop are gone.
    vouched: bool,
    /// Another running member has this id (R13).
    has_twin: bool,
    health: Health,
    paused: bool,
    backoff: Backoff,
    pair: Pair,
    /// An operator's request for the leader, sent with each heartbeat until this instant.
    petition: Option<(Ticket, Petition, Instant)>,
}

fn wanted_voters(settings: &Settings) -> Result<Voters, SettingsError> {
    settings.check()?;
    Voters::new(settings.wanted_voters(), Stamp::default()).ok_or(SettingsError::NoVoter)
}

impl Node {
    /// Starts a member from what its disk holds. `boot` must be random; it also seeds back-off.
    ///
    /// # Errors
    /// If the settings break a limit.
    pub fn new(
        now: Instant,
        settings: Settings,
        stored: Option<Stored>,
        boot: Boot,
    ) -> Result<Self, SettingsError> {
        let wanted = wanted_voters(&settings)?;
        let voters = stored.map_or(wanted, |stored| stored.voters);
        let mut context = Context::new(now, settings, boot);
        let voter = Voter::new(&mut context, stored.as_ref());
        let quiet_until = voter.quiet_until().unwrap_or(now);
        context.tell(ElectionEvent::Started { quiet_ms: millis(quiet_until.since(now)) });
        let mut peers = Peers::default();
        peers.enrol(&mut context, &voters);
        let mut node = Self {
            life: Life::Running,
            disk: Disk::new(stored),
            inquiry: stored.is_none().then(|| Inquiry::new(now)),
            forming: false,
            highest: voter.promised.max(voters.stamp().term),
            floor: Term(0),
            herald: Herald::default(),
            followed: None,
            released: None,
            campaign: Campaign::new(&context, quiet_until),
            tenure: Tenure::None,
            keeper: Keeper::Starting,
            last_led: Term(0),
            vouched: false,
            has_twin: false,
            health: Health::default(),
            paused: stored.is_some_and(|stored| stored.paused),
            backoff: Backoff::default(),
            pair: Pair::default(),
            petition: None,
            context,
            voter,
            voters,
            peers,
        };
        node.advance();
        Ok(node)
    }

    /// Takes a message. One from a member that is neither listed nor a voter is ignored.
    pub fn handle_message(&mut self, now: Instant, from: MemberId, message: Message) {
        if !self.wake(now) || self.peers.get(from).is_none() {
            return;
        }
        match message {
            Message::Presence { serial, echo, presence, for_receiver } => {
                if !self.hear_presence(from, serial, echo, &presence, &for_receiver) {
                    return;
                }
            }
            Message::Ballot { after, ballot } => self.hear_ballot(from, after, ballot),
            Message::Acquire { ask, release } => self.hear_acquire(from, &ask, release),
            Message::Renew(ask) => self.hear_renew(from, &ask),
            Message::Grant(grant) => self.hear_answer(from, Ok(grant)),
            Message::Refuse(refusal) => self.hear_answer(from, Err(refusal)),
            Message::Release { ticket, heir } => self.hear_release(ticket, heir),
            Message::Farewell(boot) => self.hear_farewell(from, boot),
            Message::Will(ticket) => self.hear_will(ticket),
            Message::Inquire(nonce) => self.hear_inquiry(from, nonce),
            Message::Inform(answer) => self.hear_information(from, answer),
            Message::Petition { ticket, petition } => self.hear_petition(ticket, petition),
        }
        self.advance();
    }

    /// Notes that the link to a member has just come up, and greets it at once.
    pub fn handle_contact(&mut self, now: Instant, from: MemberId) {
        if self.wake(now) {
            self.greet(from);
        }
    }

    /// Notes a new packet from a process that another has since replaced as member `from` (R13).
    pub fn handle_other_boot(&mut self, now: Instant, from: MemberId) {
        self.handle(now, |node| node.hear_other_boot(from));
    }

    /// Acts on whatever has come due.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.wake(now);
    }

    /// Answers [`Output::Store`]: the write is synced, or it failed.
    pub fn handle_stored(&mut self, now: Instant, ok: bool) {
        self.handle(now, |node| node.disk.handle_stored(&mut node.context, ok));
    }

    /// Takes news from the keeper of duties. A member never stands before [`Report::Ready`].
    pub fn handle_report(&mut self, now: Instant, report: Report) {
        self.handle(now, move |node| node.hear_keeper(&report));
    }

    /// Takes the verdict of the health check.
    pub fn handle_health(&mut self, now: Instant, health: Health) {
        self.handle(now, |node| node.health = health);
    }

    /// Carries out a request.
    ///
    /// # Errors
    /// Why it was not carried out.
    pub fn handle_request(&mut self, now: Instant, request: Request) -> Result<(), Denial> {
        self.handle(now, |node| node.carry_out(request)).unwrap_or(Ok(()))
    }

    /// Takes new settings for the same member. The voters then change a step at a time (M5).
    ///
    /// # Errors
    /// If the settings break a limit; the old ones then stay.
    pub fn handle_settings(
        &mut self,
        now: Instant,
        settings: Settings,
    ) -> Result<(), SettingsError> {
        let wanted = wanted_voters(&settings)?;
        self.handle(now, |node| {
            if settings.algorithm != node.context.settings.algorithm {
                node.campaign.leave_election(settings.algorithm);
            }
            if settings.timing.lease < node.context.lease() {
                node.voter.remember_lease(&node.context);
            }
            node.context.set_settings(settings);
            if node.inquiry.is_some() {
                node.voters = wanted;
            }
            node.peers.enrol(&mut node.context, &node.voters);
            node.herald.beat_now();
        });
        Ok(())
    }

    /// The next thing for the driver to do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.context.outputs.pop_front()
    }

    /// When `handle_timeout` is next due; `None` once the node has stopped.
    #[must_use]
    pub fn poll_timeout(&self) -> Option<Instant> {
        (self.life != Life::Stopped).then_some(self.context.wake)
    }

    /// The term of the latest leadership known; 0 before the first.
    #[must_use]
    pub const fn term(&self) -> Term {
        self.context.won
    }

    /// Whether all that should be on disk is, such as a pause or a floor.
    #[must_use]
    pub fn is_synced(&self) -> bool {
        self.disk.synced().is_some() && self.disk.is_idle()
    }

    fn handle<T>(&mut self, now: Instant, input: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.wake(now).then(|| {
            let outcome = input(self);
            self.advance();
            outcome
        })
    }

    /// Moves the clock, and does what is overdue before any input is looked at. Gives whether the
    /// node still runs.
    fn wake(&mut self, now: Instant) -> bool {
        self.context.now = self.context.now.max(now);
        if self.life != Life::Stopped && now >= self.context.wake {
            if now > self.context.wake + self.context.profile.patience() / 2 {
                self.pair.awake_since = now;
            }
            self.advance();
        }
        self.life != Life::Stopped
    }

    /// Takes every step that the state and the time allow, and finds when to wake next.
    fn advance(&mut self) {
        self.context.wake = Instant(u64::MAX);
        self.voter.advance(&mut self.context);
        self.advance_following();
        self.advance_inquiry();
        self.advance_pair();
        self.advance_tenure();
        if self.life == Life::Stopping && self.tenure == Tenure::None && !self.must_stay() {
            return self.stop();
        }
        self.advance_backoff();
        self.advance_campaign();
        self.advance_disk();
        self.advance_herald();
    }
}
