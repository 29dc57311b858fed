//! Two voters that can power each other off. With the other known to be off, one vote elects.
//!
//! A member may shoot only if, since it started, the other has answered it while holding no licence
//! and no shot under way, with the same two members in its file and on its disk. From then on the
//! other can lead without this member only by ending this very process. So the survivor knows every
//! term that the other has used, and the shot never shoot back.

use super::Shot;
use crate::context::Context;
use crate::presence::Peer;
use crate::{Boot, Bug, Instant, MemberId, Presence, Term};

/// How a member stands when the other falls silent, which sets how soon it shoots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stance {
    /// It has won, and the other is up but will not stop its duties.
    Blocked,
    /// It leads, or did last.
    Incumbent,
    /// The other leads, or nobody does and this member ranks higher.
    Next,
    /// Nobody leads, and the other ranks higher.
    Last,
    /// It could not lead, so it has no reason to shoot.
    Bystander,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pair {
    pub armed: bool,
    /// The other is off or has stopped, and has not been heard since.
    pub licence: bool,
    shot: Shot,
    /// The highest `promised` heard from the other, and the boot that said it if only one did.
    /// A restart never lowers `promised`, so no later boot has been heard.
    latest: Option<(Term, Option<Boot>)>,
    /// When this node last woke from a long sleep. Silence until then proves nothing.
    pub awake_since: Instant,
    /// The voters are not on disk yet, so a restart could bring back a majority of other members.
    pub unsynced: bool,
}

impl Pair {
    /// Whether the other must not take itself as armed.
    pub const fn is_loaded(&self) -> bool {
        self.licence || self.shot.is_under_way() || self.unsynced
    }

    /// `agrees` is whether the other hears this member, and has the same members and voters.
    pub fn hear(&mut self, presence: &Presence, agrees: bool) {
        self.licence = false;
        self.armed |= agrees && !presence.licence;
        self.latest = match self.latest {
            Some((promised, _)) if promised > presence.promised => self.latest,
            Some((promised, boot)) if promised == presence.promised => {
                Some((promised, boot.filter(|&boot| boot == presence.boot)))
            }
            _ => Some((presence.promised, Some(presence.boot))),
        };
    }

    /// The other has stopped cleanly, which is as good as a shot.
    pub fn note_farewell(&mut self, boot: Boot) {
        self.licence |= self.armed && self.latest.is_some_and(|(_, latest)| latest == Some(boot));
    }

    pub fn note_shot(&mut self, context: &mut Context, other: MemberId, shot: u64, off: bool) {
        self.licence |= self.shot.note_result(context, other, shot, off);
    }

    pub fn advance(&mut self, context: &mut Context, other: &Peer, stance: Stance) {
        self.shot.watch_deadline(context);
        let delay = context.settings.timing.fence_delay;
        let patience = other.last.as_ref().map_or(context.profile, |last| last.profile).patience();
        let lost_at = other.contact.max(self.awake_since) + patience;
        let due = match stance {
            Stance::Blocked => Some(context.now),
            Stance::Incumbent => Some(lost_at),
            Stance::Next => Some(lost_at + delay),
            Stance::Last => Some(lost_at + delay + delay),
            Stance::Bystander => None,
        };
        let may = (self.armed || context.bug(Bug::UnarmedShot)) && !self.licence;
        if may && due.is_some_and(|due| context.reached(due)) {
            self.shot.pursue(context, other.id(), context.now + context.lease());
        } else {
            self.shot.hold_fire(context);
        }
    }

    /// The cluster is no fenced pair, or this member is leaving it.
    pub fn stand_down(&mut self, context: &mut Context) {
        self.shot.hold_fire(context);
        *self = Self { unsynced: self.unsynced, ..Self::default() };
    }
}
