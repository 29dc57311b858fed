//! What a member knows of the others, first-hand.

use alloc::vec::Vec;

use crate::context::Context;
use crate::damping::Flaps;
use crate::{
    Boot, ElectionEvent, Instant, Listing, MemberId, Presence, Rank, Role, Roster, Voters,
};

/// Another member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    alive_until: Option<Instant>,
    hears_us: bool,
    /// When it last heard us, or came back and could not have yet.
    pub contact: Instant,
    /// A boot that is known to have ended.
    departed: Option<Boot>,
    /// Since when it has been eligible without a break.
    pub steady_since: Option<Instant>,
    pub flaps: Flaps,
}

impl Peer {
    fn new(listing: Listing, now: Instant) -> Self {
        Self {
            listing,
            place: None,
            central: false,
            last: None,
            serial: 0,
            alive_until: None,
            hears_us: false,
            contact: now,
            departed: None,
            steady_since: None,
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

    /// Its report, if that is fresh and it hears us too.
    pub fn reachable(&self) -> Option<&Presence> {
        self.alive().filter(|_| self.hears_us)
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
    ) -> Option<bool> {
        let same_boot = self.last.as_ref().is_some_and(|last| last.boot == presence.boot);
        if self.has_departed(presence.boot) || (same_boot && serial <= self.serial) {
            return None;
        }

        let returned = self.alive_until.is_none() || !same_boot;
        let news = returned || self.hears_us != hears_us || self.last.as_ref() != Some(presence);
        self.serial = serial;
        self.alive_until = Some(context.after(presence.profile.patience()));
        if hears_us || returned {
            self.contact = context.now;
        }
        if !news {
            return Some(false);
        }
        if returned && self.central {
            context.tell(ElectionEvent::MemberUp { member: self.id() });
        }
        if self.last.as_ref().is_none_or(|last| last.profile != presence.profile) {
            let settings = context.profile.differences(&presence.profile);
            if !settings.is_empty() {
                context.tell(ElectionEvent::SettingsDiffer { member: self.id(), settings });
            }
        }
        self.hears_us = hears_us;
        self.last = Some(*presence);
        self.note_eligibility(context);
        Some(true)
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

    fn go_down(&mut self, context: &mut Context) {
        if self.alive_until.take().is_some() && self.central {
            context.tell(ElectionEvent::MemberDown { member: self.id() });
        }
        self.note_eligibility(context);
    }

    fn note_eligibility(&mut self, context: &Context) {
        if self.reachable().is_some_and(|presence| presence.reason.is_none()) {
            self.steady_since.get_or_insert(context.now);
        } else if self.steady_since.take().is_some() {
            self.flaps.record(&context.settings, context.now);
        }
    }
}

/// Every other member that is listed or votes, in the order of their ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Peers(Vec<Peer>);

impl Peers {
    /// Brings the table in line with the file and the voters in force.
    pub fn enrol(&mut self, context: &mut Context, voters: &Voters) {
        let listed = &context.settings.members;
        let mut ids: Vec<_> =
            listed.iter().map(|member| member.id).chain(voters.ids().iter().copied()).collect();
        ids.push(context.id());
        ids.sort_unstable();
        ids.dedup();
        context.roster = Roster::of(&ids);
        let peers = ids.into_iter().filter(|&id| id != context.id()).map(|id| {
            let found = context.settings.listing(id);
            let listing =
                found.copied().unwrap_or(Listing { role: Role::Witness, ..Listing::new(id) });
            let known = self.get(id).cloned().unwrap_or_else(|| Peer::new(listing, context.now));
            let place = found.map(|_| listed.iter().filter(|member| member.id < id).count());
            Peer { listing, place, central: listing.role.votes() || voters.contains(id), ..known }
        });
        self.0 = peers.collect();
    }

    fn index(&self, id: MemberId) -> Option<usize> {
        self.0.binary_search_by_key(&id, Peer::id).ok()
    }

    pub fn get(&self, id: MemberId) -> Option<&Peer> {
        self.index(id).map(|index| &self.0[index])
    }

    pub fn get_mut(&mut self, id: MemberId) -> Option<&mut Peer> {
        self.index(id).map(|index| &mut self.0[index])
    }

    pub fn iter(&self) -> core::slice::Iter<'_, Peer> {
        self.0.iter()
    }

    pub fn reachable(&self, id: MemberId) -> Option<&Presence> {
        self.get(id)?.reachable()
    }

    /// The highest eligible member.
    pub fn best(&self) -> Option<&Peer> {
        self.iter().filter(|peer| peer.is_eligible()).max_by_key(|peer| peer.rank())
    }

    /// Everyone: the likeliest next leader first, then the voters that it needs, then the rest.
    pub fn by_urgency(&self, heir: Option<MemberId>) -> Vec<MemberId> {
        let first = heir.or_else(|| self.best().map(Peer::id));
        let mut peers: Vec<_> = self.iter().collect();
        peers.sort_by_key(|peer| {
            core::cmp::Reverse((
                Some(peer.id()) == first,
                peer.central,
                peer.is_eligible(),
                peer.rank(),
            ))
        });
        peers.into_iter().map(Peer::id).collect()
    }

    /// Marks the silent as down. Gives whether there were any.
    pub fn expire(&mut self, context: &mut Context) -> bool {
        let mut any = false;
        for peer in &mut self.0 {
            if peer.alive_until.is_some_and(|until| context.reached(until)) {
                peer.go_down(context);
                any = true;
            }
        }
        any
    }

    /// Bits for the contenders that are alive, and for those that are eligible.
    pub fn contenders(&self) -> (u128, u128) {
        self.iter().filter(|peer| !peer.central).fold((0, 0), |(alive, eligible), peer| {
            let bit = |set: bool| peer.place.map_or(0, |place| u128::from(set) << place);
            (alive | bit(peer.alive().is_some()), eligible | bit(peer.is_eligible()))
        })
    }

    /// The same bits, as the voters with our own list of members report them.
    pub fn hearsay(&self, context: &Context) -> (u128, u128) {
        let reports = self.iter().filter(|peer| peer.central).filter_map(Peer::alive);
        reports.filter(|report| report.profile.members == context.profile.members).fold(
            (0, 0),
            |(alive, eligible), report| {
                (alive | report.contenders_alive, eligible | report.contenders_eligible)
            },
        )
    }
}

impl Peer {
    /// Whether `bits` from [`Peers::hearsay`] name this member.
    pub fn is_among(&self, bits: u128) -> bool {
        self.place.is_some_and(|place| bits >> place & 1 == 1)
    }
}
