//! Bugs that tests plant, to show that the checkers catch them.
//!
//! Without the `planted` feature none can be chosen, and their branches compile to nothing.

use serde::{Deserialize, Serialize};

/// A way to break the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bug {
    /// R2: the leader acts for the whole lease.
    NoDriftMargin,
    /// R2: `t0` is read when the answers arrive.
    LateStart,
    /// R2: answers from different rounds are added up.
    MixedRounds,
    /// R3: Acquire is granted whatever its term.
    NoTermCheck,
    /// R4: a leader renews after its lease has lapsed, and starts its duties again.
    LapsedRenews,
    /// R5: Release is sent before the duties are gone.
    EarlyRelease,
    /// R5: Release drops any grant to the same member.
    ReleaseById,
    /// R5: a candidate that has lost and released still counts answers.
    AnswersAfterRelease,
    /// Tickets carry no boot nonce.
    NoBootNonce,
    /// R7: no wait after starting.
    NoQuiet,
    /// R7: a member votes for itself during the wait.
    NoQuietForSelf,
    /// R1: a voter grants no more than its own lease, but acknowledges what was asked.
    UnannouncedLease,
    /// R4: a grant sets `promised` to its term, even if that is lower.
    PromisedIsTerm,
    /// R8: terms above the synced ceiling are granted.
    NoCeiling,
    /// R9: a member with no state joins without asking.
    NoInquiry,
    /// R9: a blank member writes a ceiling.
    CeilingWhileBlank,
    /// R9: a blank member asks before the wait of R7 has ended.
    EarlyInquiry,
    /// R9: answers count however late they are.
    EndlessInquiry,
    /// R4: a Renew with a higher term overrides a live grant.
    RenewOverrides,
    /// M2: an Acquire with an older stamp is granted.
    NoStampRefusal,
    /// M3: the leader changes the voters without restamping them first.
    NoRestamp,
    /// M4: the leader changes the voters again before the last change has committed.
    NoCommit,
    /// A winner does not wait out an earlier leader's stop time.
    NoStopTime,
    /// A winner goes ahead although its shot failed.
    FailedShotCounts,
    /// A member of a pair shoots with no exchange since it started.
    UnarmedShot,
    /// The textbook engine: a coordinator takes no notice of a lower one.
    IgnoresLowerCoordinator,
    /// The textbook engine: a follower never gives its coordinator up.
    NeverSuspects,
    /// R11: a leader that hears of a later term stops in order, with its grace.
    GraceWhenReplaced,
    /// R12: a winner goes ahead after the stop time, though it hears that duties still run.
    PresumedOverKnown,
    /// R13: members that share an id are taken for one.
    TwinsUnnoticed,
    /// R14: a member counts as in reach however late its messages are.
    SlowUnnoticed,
    /// A leader takes a longer stop time before the voters have granted it.
    UngrantedOverrun,
}

impl Bug {
    /// The bugs of the textbook engine.
    pub const TEXTBOOK: [Self; 2] = [Self::IgnoresLowerCoordinator, Self::NeverSuspects];

    /// Every bug.
    pub const ALL: [Self; 30] = [
        Self::NoDriftMargin,
        Self::LateStart,
        Self::MixedRounds,
        Self::NoTermCheck,
        Self::LapsedRenews,
        Self::EarlyRelease,
        Self::ReleaseById,
        Self::AnswersAfterRelease,
        Self::NoBootNonce,
        Self::NoQuiet,
        Self::NoQuietForSelf,
        Self::UnannouncedLease,
        Self::PromisedIsTerm,
        Self::NoCeiling,
        Self::NoInquiry,
        Self::CeilingWhileBlank,
        Self::EarlyInquiry,
        Self::EndlessInquiry,
        Self::RenewOverrides,
        Self::NoStampRefusal,
        Self::NoRestamp,
        Self::NoCommit,
        Self::NoStopTime,
        Self::FailedShotCounts,
        Self::UnarmedShot,
        Self::GraceWhenReplaced,
        Self::PresumedOverKnown,
        Self::TwinsUnnoticed,
        Self::SlowUnnoticed,
        Self::UngrantedOverrun,
    ];
}

/// The bug that a test has planted; by default none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Planted(Option<Bug>);

impl Planted {
    /// Plants `bug`.
    #[cfg(feature = "planted")]
    #[must_use]
    pub const fn new(bug: Bug) -> Self {
        Self(Some(bug))
    }

    #[inline]
    pub(crate) fn is(self, bug: Bug) -> bool {
        cfg!(feature = "planted") && self.0 == Some(bug)
    }
}
