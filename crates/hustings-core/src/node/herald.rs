//! Telling the others how this member is: each heartbeat, and soon after each change.

use alloc::boxed::Box;
use core::time::Duration;

use super::{Node, Tenure};
use crate::context::Context;
use crate::lease::Leader;
use crate::presence::Peer;
use crate::supplement::Supplement;
use crate::{ElectionEvent, Instant, MemberId, Message, Presence, Reason, Term};

/// News that can wait does so for this long, so that changes are told once and the hosts have
/// nothing else to do while a successor's job starts.
const LULL: Duration = Duration::from_millis(3);

pub(super) fn lull(context: &Context) -> Duration {
    LULL.min(context.heartbeat() / 2)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Herald {
    told: Option<Presence>,
    due: Instant,
    /// The last beat was prompted by the leader's, and the next will likely be.
    in_step: bool,
    idle_under: Term,
}

impl Herald {
    pub fn beat_now(&mut self) {
        self.due = Instant::default();
    }

    pub fn beat_soon(&mut self, context: &Context) {
        self.due = self.due.min(context.now + lull(context));
    }

    /// Beats now if it is about time, so that presence shares the packets and the wake-ups of a
    /// renewal.
    pub fn beat_along(&mut self, context: &Context) {
        if self.due <= context.now + context.heartbeat() / 2 {
            self.beat_now();
            self.in_step = true;
        }
    }
}

fn report(context: &mut Context, to: &Peer, presence: &Presence) {
    let (serial, echo) = (context.serial(), to.alive().map(|theirs| (theirs.boot, theirs.phase)));
    let (presence, for_receiver) = (Box::new(*presence), to.for_receiver(context.now));
    context.send(to.id(), Message::Presence { serial, echo, presence, for_receiver });
}

impl Node {
    /// Sends one member this one's presence at once.
    pub(super) fn greet(&mut self, id: MemberId) {
        let presence = self.presence();
        if let Some(peer) = self.peers.get(id).filter(|peer| self.talks_with(peer)) {
            report(&mut self.context, peer, &presence);
        }
    }

    pub(super) fn advance_herald(&mut self) {
        if self.is_idle() {
            // With no ticket now, any that this member wins later has a higher term (P2).
            self.herald.idle_under = self.context.won;
        }
        let presence = self.presence();
        if self.herald.told.is_none_or(|told| told.phase != presence.phase) {
            self.herald.beat_now();
        } else if self.herald.told != Some(presence) {
            self.herald.beat_soon(&self.context);
        }
        if !self.context.reached(self.herald.due) {
            return;
        }
        let told =
            self.herald.told.replace(presence).map_or(Some(Reason::Starting), |told| told.reason);
        if told != presence.reason && presence.reason != Some(Reason::Blank) {
            self.context.tell(ElectionEvent::Eligibility { reason: presence.reason });
        }
        self.repeat_petition();
        let heartbeat = self.context.heartbeat();
        let slack =
            if core::mem::take(&mut self.herald.in_step) { heartbeat / 4 } else { Duration::ZERO };
        self.herald.due = self.context.after(heartbeat + slack);
        for peer in self.peers.iter() {
            if self.talks_with(peer) {
                report(&mut self.context, peer, &presence);
            }
        }
    }

    /// Whether this member votes or is wanted to.
    pub(super) fn is_central(&self) -> bool {
        let id = self.context.id();
        self.voters.contains(id)
            || self.context.settings.listing(id).is_some_and(|own| own.role.votes())
    }

    /// Contenders talk only with voters and the leader, so traffic grows as members times voters.
    pub(super) fn talks_with(&self, peer: &Peer) -> bool {
        peer.central
            || self.office().is_some()
            || self.followed.is_some_and(|(ticket, _)| ticket.id == peer.id())
            // Its renewals may be ignored as stale, and only a new round trip can end that (R14).
            || peer.alive().is_some_and(|it| it.leader.is_some_and(|leader| leader.id == peer.id()))
            || self.is_central()
    }

    /// The stop time that voters should have on disk for this member.
    pub(super) fn announced_stop_time(&self) -> Duration {
        let declared = match &self.tenure {
            Tenure::None => Duration::ZERO,
            Tenure::Candidate(candidate) => candidate.rounds.bid.stop_time,
            Tenure::Leader(leader) => leader.rounds.bid.stop_time,
        };
        declared.max(self.stop_time())
    }

    fn presence(&self) -> Presence {
        let (contenders_alive, contenders_eligible) = self.peers.contenders();
        Presence {
            boot: self.context.boot,
            priority: self.rank().priority,
            reason: self.reason(),
            phase: self.phase(),
            grant: self.voter.grant(),
            leader: self.first_hand_leader(),
            released: self.released,
            settled: self.office().is_some_and(Leader::is_acting),
            licence: self.pair.is_loaded(),
            promised: self.voter.promised,
            won: self.context.won,
            idle_under: self.herald.idle_under,
            floor: self.floor,
            stop_time: self.announced_stop_time(),
            voters: (!self.is_blank()).then_some(self.voters),
            profile: self.context.profile,
            contenders_alive,
            contenders_eligible,
            supplement: Supplement {
                duties: self.duties(),
                others_running: self.peers.running(|ticket| self.voter.is_released(ticket)),
                stored_stop_time: self.disk.longest_stop_time(&self.context),
                voter_boots: self.peers.voter_boots(&self.voters),
                summary: self.context.settings.duties,
            },
        }
    }
}
