//! What a member knows of the others.

mod peer;
mod twins;

use alloc::vec::Vec;

pub(crate) use peer::{Delay, Peer};

use crate::context::Context;
use crate::{Listing, MemberId, Presence, Role, Roster, Ticket, Voters};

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
            let mut known =
                self.get(id).cloned().unwrap_or_else(|| Peer::new(listing, context.now));
            let place = found.map(|_| listed.iter().filter(|member| member.id < id).count());
            (known.listing, known.place) = (listing, place);
            known.central = listing.role.votes() || voters.contains(id);
            known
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
            any |= peer.replaced.take_if(|boot| context.reached(boot.alive_until)).is_some();
        }
        any
    }

    /// Bits for the contenders that are alive, and for those that are eligible.
    pub fn contenders(&self) -> (u128, u128) {
        self.iter().filter(|peer| !peer.central).fold((0, 0), |(alive, eligible), peer| {
            (alive | peer.bit(peer.alive().is_some()), eligible | peer.bit(peer.is_eligible()))
        })
    }

    /// Bits for the members that are heard to say that their duties may run.
    pub fn running(&self, released: impl Fn(Ticket) -> bool) -> u128 {
        self.iter().fold(0, |bits, peer| bits | peer.bit(peer.duties(&released).is_running()))
    }

    /// The bits of [`Peers::running`], as those with our own list of members report them.
    pub fn running_by_hearsay(&self, context: &Context) -> u128 {
        let reports = self.iter().filter_map(Peer::timely);
        let alike = reports.filter(|report| report.profile.members == context.profile.members);
        alike.fold(0, |bits, report| bits | report.supplement.others_running)
    }

    /// The bits of [`Peers::contenders`], as the voters with our own list of members report them.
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
