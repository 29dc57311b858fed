//! What a member knows of one other, first-hand.

use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use super::twins::ReplacedBoot;
use crate::context::Context;
use crate::damping::Flaps;
use crate::supplement::DutyState;
use crate::{
    Boot, Bug, ElectionEvent, ForReceiver, Instant, Listing, MemberId, Phase, Presence, Rank,
    Reason, Term, Ticket,
};

/// How long a member's last report and our answer to it took together (R14).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Delay {
    /// A lease could be kept over this link, or nothing is known against that.
    Short,
    /// It could not.
    Long,
    /// More than a lease: what the member asks for is over by the time that it arrives.
    Stale,
}

impl Delay {
    fn of(context: &Context, round_trip: Duration) -> Self {
        if round_trip <= context.longest_round_trip || context.bug(Bug::SlowUnnoticed) {
            Self::Short
        } else if round_trip <= context.lease() {
            Self::Long
        } else {
            Self::Stale
        }
    }
}

/// Another member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Peer {
    pub listing: Listing,
    /// Its place among the listed members; `None` for a voter that the file no longer lists.
    pub place: Option<usize>,
    /// Whether it votes or is wanted to. Such members exchange presence with every other.
    pub central: bool,
    /// Its latest report, however old.
    pub last: Option<Presence>,
    serial: u64,
    /// While it counts as alive: when it stops doing so.
    pub(super) alive_until: Option<Instant>,
    hears_us: bool,
    pub delay: Delay,
    /// Its clock when it sent its latest report, and ours when that arrived.
    sent_and_heard: Option<(Instant, Instant)>,
    /// This member or another hears a second boot under this id (R13).
    pub has_other_boot: bool,
    /// The packets that still come from a boot that this one has replaced.
    pub(super) replaced: Option<ReplacedBoot>,
    /// It reports that this member has a twin.
    pub sees_our_twin: bool,
    /// What it said of its duties when an operator vouched here that they are gone.
    pub vouched: Option<DutyState>,
    /// When it last heard us, or came back and could not have yet.
    pub contact: Instant,
    /// A boot that is known to have ended.
    departed: Option<Boot>,
    /// Since when it has been eligible without a break, or when that will begin to count.
    pub steady_since: Option<Instant>,
    /// It has been slow, so being eligible does not count until then.
    held_until: Instant,
    pub flaps: Flaps,
}

impl Peer {
    pub(super) fn new(listing: Listing, now: Instant) -> Self {
        Self {
            listing,
            place: None,
            central: false,
            last: None,
            serial: 0,
            alive_until: None,
            hears_us: false,
            delay: Delay::Short,
            sent_and_heard: None,
            has_other_boot: false,
            replaced: None,
            sees_our_twin: false,
            vouched: None,
            contact: now,
            departed: None,
            steady_since: None,
            held_until: now,
            flaps: Flaps::default(),
        }
    }

    pub const fn id(&self) -> MemberId {
        self.listing.id
    }

    pub fn rank(&self) -> Rank {
        let priority = self.last.as_ref().map_or(self.listing.priority, |last| last.priority);
        Rank { priority, id: self.id() }
    }

    /// Its report, if that is fresh.
    pub fn alive(&self) -> Option<&Presence> {
        self.last.as_ref().filter(|_| self.alive_until.is_some())
    }

    /// Its report, if that is fresh and it hears us too, however late.
    pub fn answering(&self) -> Option<&Presence> {
        self.alive().filter(|_| self.hears_us)
    }

    /// Its report, if it answers in good time.
    pub fn timely(&self) -> Option<&Presence> {
        self.answering().filter(|_| self.delay == Delay::Short)
    }

    /// Its report, if it answers in good time and has no twin.
    pub fn reachable(&self) -> Option<&Presence> {
        self.timely().filter(|it| !self.is_twin() && it.reason != Some(Reason::Twin))
    }

    /// Whether the last round trip measured with this `boot` of it took more than a lease.
    pub fn is_stale(&self, boot: Boot) -> bool {
        self.delay == Delay::Stale && self.last.as_ref().is_some_and(|last| last.boot == boot)
    }

    /// Whether this `boot` of it last said that it does not hear us.
    pub fn is_deaf(&self, boot: Boot) -> bool {
        !self.hears_us && self.last.as_ref().is_some_and(|last| last.boot == boot)
    }

    /// It was handed the lead and did not take it, which counts as a flap.
    pub fn note_failed_take_back(&mut self, context: &Context) {
        if self.steady_since.is_some() {
            self.flaps.record(&context.settings, context.now);
            self.hold_back(context);
            self.steady_since = Some(self.held_until);
        }
    }

    /// A link at its limit is good and bad by turns, and a short `preempt` would not outlast a good
    /// spell. So the wait for a take-back is made up to four leases, or one that doubles from a lease.
    fn hold_back(&mut self, context: &Context) {
        let lease = context.lease();
        let wait = self.flaps.stretch(&context.settings, context.now, lease).max(lease * 4);
        let preempt = context.settings.timing.preempt.unwrap_or_default();
        let usual = self.flaps.stretch(&context.settings, context.now, preempt);
        self.held_until = context.now + wait.saturating_sub(usual);
    }

    /// Whether two running members have its id. While it is quiet, the other boot may only be the
    /// one before it.
    pub fn is_twin(&self) -> bool {
        self.has_other_boot && self.alive().is_some_and(|it| it.phase != Phase::Quiet)
    }

    /// It has no duties of any lower term, and never will. A boot speaks for no other that may still run.
    pub fn idle_under(&self) -> Term {
        let alone = !self.has_other_boot && self.replaced.is_none();
        self.last.as_ref().filter(|_| alone).map_or(Term(0), |last| last.idle_under)
    }

    /// What it is heard to say of its duties now, unless their ticket is known to be `released`.
    /// A stale report says nothing of now, unless the duties were already overdue.
    pub fn duties(&self, released: impl Fn(Ticket) -> bool) -> DutyState {
        let Some(report) = self.alive() else { return DutyState::Gone };
        match report.supplement.duties {
            DutyState::Unknown | DutyState::Running { overdue: false, .. }
                if self.delay == Delay::Stale =>
            {
                DutyState::Gone
            }
            DutyState::Running { term, .. }
                if released(Ticket { term, id: self.id(), boot: report.boot }) =>
            {
                DutyState::Gone
            }
            duties => duties,
        }
    }

    /// What goes with a report to this member.
    pub fn for_receiver(&self, now: Instant) -> ForReceiver {
        ForReceiver {
            sent: Some(now),
            echo: self.sent_and_heard.map(|(sent, heard)| sent + now.since(heard)),
            twin: self.is_twin(),
            vouched: self.vouched,
        }
    }

    pub const fn is_eligible(&self) -> bool {
        self.steady_since.is_some()
    }

    pub fn has_departed(&self, boot: Boot) -> bool {
        self.departed == Some(boot)
    }

    /// Whether the last boot heard has ended.
    pub fn is_gone(&self) -> bool {
        self.departed.is_some()
            && self.last.as_ref().is_none_or(|last| self.has_departed(last.boot))
    }

    /// Whether a boot that heard this member's has ended since, and left no duties.
    pub fn has_stopped(&self) -> bool {
        self.hears_us && self.is_gone()
    }

    /// Takes a report. Gives `None` if it is stale, else whether it holds any news.
    pub fn hear(
        &mut self,
        context: &mut Context,
        serial: u64,
        hears_us: bool,
        presence: &Presence,
        for_us: &ForReceiver,
    ) -> Option<bool> {
        let same_boot = self.last.as_ref().is_some_and(|last| last.boot == presence.boot);
        if self.has_departed(presence.boot) || (same_boot && serial <= self.serial) {
            return None;
        }

        if !same_boot && self.alive_until.is_some() {
            self.replaced = Some(ReplacedBoot::just_replaced(context, presence));
        }
        let returned = self.alive_until.is_none() || !same_boot;
        let echo = for_us.echo.filter(|_| hears_us);
        // A report that shows no round trip is no sign that a stale link has caught up.
        let unmeasured = if self.is_stale(presence.boot) { Delay::Stale } else { Delay::Short };
        let delay = echo.map_or(unmeasured, |echo| Delay::of(context, context.now.since(echo)));
        let news = returned
            || (self.hears_us, self.delay, self.sees_our_twin) != (hears_us, delay, for_us.twin)
            || self.last.as_ref() != Some(presence);
        self.serial = serial;
        self.sent_and_heard = for_us.sent.map(|sent| (sent, context.now));
        self.alive_until = Some(context.after(presence.profile.patience()));
        if hears_us || returned {
            self.contact = context.now;
        }
        if delay > Delay::Short || presence.reason == Some(Reason::Slow) {
            self.hold_back(context);
        }
        if !news {
            return Some(false);
        }
        if returned && self.central {
            context.tell(ElectionEvent::MemberUp { member: self.id() });
        }
        let settings_of = |it: &Presence| (it.profile, it.supplement.summary);
        if self.last.as_ref().map(settings_of) != Some(settings_of(presence)) {
            let settings = self.differences(context, presence);
            if !settings.is_empty() {
                context.tell(ElectionEvent::SettingsDiffer { member: self.id(), settings });
            }
        }
        (self.hears_us, self.delay, self.sees_our_twin) = (hears_us, delay, for_us.twin);
        self.vouched.take_if(|vouched| !same_boot || *vouched != presence.supplement.duties);
        self.last = Some(*presence);
        self.note_eligibility(context);
        Some(true)
    }

    /// The names of the settings in which its `report` differs from this member's. A witness needs
    /// no duties.
    pub fn differences(&self, context: &Context, report: &Presence) -> Vec<String> {
        let own = context.settings.listing(context.id());
        let both_lead = self.listing.role.leads() && own.is_some_and(|own| own.role.leads());
        let summaries =
            context.settings.duties.zip(report.supplement.summary).filter(|_| both_lead);
        let mut names = context.profile.differences(&report.profile);
        names.extend(summaries.into_iter().flat_map(|(a, b)| a.differences(b)).map(String::from));
        names
    }

    /// Notes that `boot` has ended. Gives whether that is the boot last heard, and news.
    pub fn depart(&mut self, context: &mut Context, boot: Boot) -> bool {
        let current =
            self.last.as_ref().is_some_and(|last| last.boot == boot) && !self.has_departed(boot);
        if current {
            self.departed = Some(boot);
            self.go_down(context);
        }
        current
    }

    pub(super) fn go_down(&mut self, context: &mut Context) {
        if self.alive_until.take().is_some() && self.central {
            context.tell(ElectionEvent::MemberDown { member: self.id() });
        }
        self.note_eligibility(context);
    }

    pub fn note_eligibility(&mut self, context: &Context) {
        if self.reachable().is_some_and(|presence| presence.reason.is_none()) {
            self.steady_since.get_or_insert(context.now.max(self.held_until));
        } else if self.steady_since.take().is_some() {
            self.flaps.record(&context.settings, context.now);
        }
    }

    /// Whether `bits` from [`super::Peers`] name this member.
    pub fn is_among(&self, bits: u128) -> bool {
        bits & self.bit(true) != 0
    }

    /// Its bit among the listed members, if `set`.
    pub(super) fn bit(&self, set: bool) -> u128 {
        self.place.map_or(0, |place| u128::from(set) << place)
    }
}
