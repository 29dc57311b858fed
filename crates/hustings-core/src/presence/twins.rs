//! R13: finding two running members that have one id.
//!
//! A member takes packets from only one process for each id. So when a host is cloned, each voter
//! may hear a different copy, and each copy may find a majority. Members therefore tell each other
//! which boot they hear for each voter, and each notices when a process that it has stopped
//! listening to goes on sending.

use super::{Peer, Peers};
use crate::context::Context;
use crate::{Boot, Bug, Instant, MAX_VOTERS, MemberId, Phase, Presence, Voters};

/// Never 0, which stands for no boot.
fn digest(boot: Boot) -> u32 {
    u32::try_from(boot.0 % u64::from(u32::MAX)).map_or(1, |digest| digest + 1)
}

/// A boot that a member no longer listens to, but that may still run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ReplacedBoot {
    first_heard: Instant,
    pub alive_until: Instant,
    /// They have come for long enough to be no burst of packets that the network had held back.
    runs: bool,
}

impl ReplacedBoot {
    /// One that was alive when another boot reported. If it still runs, it soon sends again.
    pub fn just_replaced(context: &mut Context, report: &Presence) -> Self {
        let alive_until = context.after(report.profile.heartbeat * 2);
        Self { first_heard: context.now, alive_until, runs: false }
    }
}

impl Peer {
    /// Notes a new packet from a boot that this one has replaced.
    pub fn hear_replaced_boot(&mut self, context: &mut Context) {
        let profile = self.last.as_ref().map_or(context.profile, |last| last.profile);
        let first_heard = self.replaced.map_or(context.now, |boot| boot.first_heard);
        let runs = context.now >= first_heard + profile.lease / 4;
        let alive_until = context.after(profile.patience());
        self.replaced = Some(ReplacedBoot { first_heard, alive_until, runs });
    }
}

impl Peers {
    /// The boots that this member hears in good time, for each of `voters`. A quiet one is left
    /// out, since others may not have noticed the end of the one before it.
    pub fn voter_boots(&self, voters: &Voters) -> [u32; MAX_VOTERS + 1] {
        let mut boots = [0; _];
        for (boot, &id) in boots.iter_mut().zip(voters.ids()) {
            let report = self.get(id).and_then(Peer::timely);
            *boot = report.filter(|it| it.phase != Phase::Quiet).map_or(0, |it| digest(it.boot));
        }
        boots
    }

    /// Whether another member hears a boot of voter `id` other than `boot`.
    fn others_hear_another_boot(&self, id: MemberId, boot: Boot) -> bool {
        let reports = self.iter().filter(|peer| peer.central).filter_map(Peer::timely);
        let mut heard = reports.filter_map(|report| {
            let index = report.voters.as_ref()?.ids().iter().position(|&voter| voter == id)?;
            Some(report.supplement.voter_boots[index])
        });
        heard.any(|heard| heard != 0 && heard != digest(boot))
    }

    /// Brings each member's `has_other_boot` up to date.
    pub fn find_twins(&mut self, context: &Context) {
        for index in 0..self.0.len() {
            let peer = &self.0[index];
            let report = peer.timely().filter(|_| peer.central);
            let other = peer.replaced.is_some_and(|boot| boot.runs)
                || report.is_some_and(|it| self.others_hear_another_boot(peer.id(), it.boot));
            if other != peer.has_other_boot && !context.bug(Bug::TwinsUnnoticed) {
                self.0[index].has_other_boot = other;
                self.0[index].note_eligibility(context);
            }
        }
    }

    /// Whether another member reports that this one has a twin.
    pub fn see_our_twin(&self) -> bool {
        self.iter().any(|peer| peer.sees_our_twin && peer.timely().is_some())
    }
}
