//! Faults and views for labs and tests.

use hustings_core::{Algorithm, MemberId, Message, Settings, Timing};
use serde::{Deserialize, Serialize};

/// Something done to a member on purpose. Only a member built as a [lab](crate::Builder::lab)
/// takes these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lab {
    /// Lose the host in silence: the duties stop, nothing is sent, and only the disk is kept.
    Crash,
    /// Start again after a crash. Cuts, tuning and health stay as they were.
    Recover,
    /// Drop the packets of these links too.
    Cut(Cut),
    /// Let the packets of these links through again.
    Mend(Cut),
    /// Mend every link.
    Heal,
    /// Override settings, also across a reload.
    Tune(Tuning),
}

/// Links whose packets a member drops.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    /// It sends nothing to these members.
    pub to: Vec<MemberId>,
    /// It takes nothing from these.
    pub from: Vec<MemberId>,
}

impl Cut {
    /// The links with `members`, both ways.
    pub fn both_ways(members: impl IntoIterator<Item = MemberId>) -> Self {
        let to: Vec<_> = members.into_iter().collect();
        Self { from: to.clone(), to }
    }

    pub(crate) fn add(&mut self, more: Self) {
        for (list, more) in [(&mut self.to, more.to), (&mut self.from, more.from)] {
            list.extend(more);
            list.sort_unstable();
            list.dedup();
        }
    }

    pub(crate) fn remove(&mut self, mended: &Self) {
        self.to.retain(|id| !mended.to.contains(id));
        self.from.retain(|id| !mended.from.contains(id));
    }
}

/// Settings that a lab overrides. What is `None` stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    /// How nominees are picked.
    pub algorithm: Option<Algorithm>,
    /// The lease and the other waits.
    pub timing: Option<Timing>,
    /// Off, a member's own vote elects it, so a partition gives two leaders.
    pub quorum: Option<bool>,
    /// On, nomination waits for members that are known to be down, as the textbooks do.
    pub textbook: Option<bool>,
}

impl Tuning {
    pub(crate) fn over(self, earlier: Self) -> Self {
        Self {
            algorithm: self.algorithm.or(earlier.algorithm),
            timing: self.timing.or(earlier.timing),
            quorum: self.quorum.or(earlier.quorum),
            textbook: self.textbook.or(earlier.textbook),
        }
    }

    pub(crate) fn apply(self, settings: &Settings) -> Settings {
        Settings {
            algorithm: self.algorithm.unwrap_or(settings.algorithm),
            timing: self.timing.unwrap_or(settings.timing),
            quorum: self.quorum.unwrap_or(settings.quorum),
            textbook: self.textbook.unwrap_or(settings.textbook),
            ..settings.clone()
        }
    }
}

/// One message that a member sent or received.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Which way it went.
    pub direction: Direction,
    /// The other member.
    pub peer: MemberId,
    /// The message. It knows its `kind()`, and whether it `is_routine()`.
    pub message: Message,
}

/// Which way a message went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// To the peer.
    Sent,
    /// From the peer.
    Received,
    /// It was for the peer, but a lab has cut that link.
    Blocked,
}
