//! What members say to each other.
//!
//! The wire format is postcard, which is not self-describing: within a wire version, variants are
//! only ever appended, and no field moves. What messages have gained since is in `supplement`.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use crate::supplement::{ForReceiver, Supplement};
use crate::{Ballot, Boot, MemberId, Profile, Reason, Roster, Stamp, Term, Ticket, Voters};

/// One message between members.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Message {
    /// How the sender is, sent each heartbeat and on each change.
    Presence {
        /// Orders the reports of one boot.
        serial: u64,
        /// The receiver's boot and phase as the sender last heard them, if it hears it.
        echo: Option<(Boot, Phase)>,
        /// The report.
        presence: Box<Presence>,
        /// What concerns the receiver alone.
        #[serde(skip)]
        for_receiver: ForReceiver,
    },
    /// A step of nomination.
    Ballot {
        /// The latest leadership that the sender knew of; ballots from before it are stale.
        after: Term,
        /// The step.
        ballot: Ballot,
    },
    /// Asks for a new lease (R3).
    Acquire {
        /// The round.
        ask: Ask,
        /// The last leader's Release, in case the receiver has missed it (R10).
        release: Option<Ticket>,
    },
    /// Asks to go on leading (R4). It is also the leader's heartbeat.
    Renew(Ask),
    /// A yes to Acquire or Renew.
    Grant(Grant),
    /// A no to Acquire or Renew.
    Refuse(Refusal),
    /// The ticket is abandoned and its duties are gone (R5).
    Release {
        /// The ticket.
        ticket: Ticket,
        /// Who should lead next.
        heir: Option<Heir>,
    },
    /// The sender is shutting down, and has no duties.
    Farewell(Boot),
    /// The ticket's node has died and its duties are gone: Release and Farewell in one (R6).
    Will(Ticket),
    /// A blank member asks what it may have promised (R9). The number is a fresh nonce.
    Inquire(u64),
    /// The answer to that.
    Inform(Information),
    /// An operator's request, passed on to the leader.
    Petition {
        /// The leadership that it is meant for.
        ticket: Ticket,
        /// The request.
        petition: Petition,
    },
}

impl Message {
    /// The name of its kind, for counts and diagrams.
    #[must_use]
    pub const fn kind(&self) -> &'static str {
        match self {
            Self::Presence { .. } => "presence",
            Self::Ballot { ballot, .. } => ballot.kind(),
            Self::Acquire { .. } => "acquire",
            Self::Renew(_) => "renew",
            Self::Grant(Grant { dues: Some(_), .. }) => "grant",
            Self::Grant(_) => "renewed",
            Self::Refuse(_) => "refuse",
            Self::Release { .. } => "release",
            Self::Farewell(_) => "farewell",
            Self::Will(_) => "will",
            Self::Inquire(_) => "inquire",
            Self::Inform(_) => "inform",
            Self::Petition { .. } => "petition",
        }
    }

    /// Whether it is of the traffic that flows while nothing happens.
    #[must_use]
    pub const fn is_routine(&self) -> bool {
        matches!(
            self,
            Self::Presence { .. } | Self::Renew(_) | Self::Grant(Grant { dues: None, .. })
        )
    }
}

/// One round of asking for the lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ask {
    /// The candidacy.
    pub ticket: Ticket,
    /// Numbers the ticket's rounds.
    pub round: u64,
    /// The lease wanted.
    pub lease: Duration,
    /// How long past the lease the duties may live.
    pub stop_time: Duration,
    /// The set that this round counts against (M1).
    pub voters: Voters,
}

/// A voter's yes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grant {
    /// The candidacy.
    pub ticket: Ticket,
    /// The round answered.
    pub round: u64,
    /// The lease granted (R1).
    pub lease: Duration,
    /// The stamp on the voter's disk (M4).
    pub stamp: Stamp,
    /// In answer to Acquire, what earlier leaders still owe.
    pub dues: Option<Dues>,
}

/// The earlier leaders whose duties a voter does not know to be gone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dues {
    /// Their tickets.
    pub tickets: Vec<Ticket>,
    /// Who may hold those that the voter has forgotten.
    pub forgotten: Forgotten,
    /// The time until all their stop times have passed.
    pub wait: Duration,
}

/// Who may have led under a ticket that a voter has forgotten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Forgotten {
    /// It has forgotten none.
    #[default]
    Nobody,
    /// Any member, also one that no file lists any more.
    Anyone,
    /// A member of one roster.
    Among {
        /// The roster that the voter's disk held when it started.
        roster: Roster,
        /// But for these, which have stopped since.
        stopped: Vec<MemberId>,
    },
}

/// A voter's no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Refusal {
    /// The candidacy.
    pub ticket: Ticket,
    /// The highest term that the voter has granted.
    pub promised: Term,
    /// The time left of its live grant to another ticket.
    pub left: Duration,
    /// Its voters.
    pub voters: Voters,
}

/// The successor that a leader names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Heir {
    /// The member.
    pub id: MemberId,
    /// Whether an operator chose it, so that no higher member takes the lead back.
    pub pinned: bool,
}

/// The answer to a blank member (R9).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Information {
    /// The nonce of the question.
    pub nonce: u64,
    /// The highest term that the sender has granted.
    pub promised: Term,
    /// The longest stop time that it may have granted.
    pub stop_time: Duration,
    /// Its voters in force (M6) or, if it is blank, those that it wants.
    pub voters: Voters,
    /// Whether it is blank too.
    pub blank: bool,
    /// Whether an operator has just told it to form the cluster without every voter.
    pub forced: bool,
    /// The longest lease that it grants now, or that a live grant of its was given for.
    #[serde(skip)]
    pub longest_lease: Duration,
}

/// An operator's request that only the leader can carry out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Petition {
    /// Hand over to this member.
    Handover(MemberId),
    /// Take this member as powered off.
    Vouch(MemberId),
}

/// Whether a member votes yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    /// It has just started, and answers nothing (R7).
    Quiet,
    /// It has no state, and grants nothing (R9).
    Blank,
    /// It votes.
    Voting,
}

/// How a member is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Presence {
    pub(crate) boot: Boot,
    pub(crate) priority: i32,
    /// Why it cannot lead, if it cannot.
    #[serde(serialize_with = "reason_in_format_1")]
    pub(crate) reason: Option<Reason>,
    pub(crate) phase: Phase,
    pub(crate) grant: Option<Ticket>,
    /// The leader that it hears first-hand, or its own ticket if it leads.
    pub(crate) leader: Option<Ticket>,
    /// The last leader's Release, for those who missed it.
    pub(crate) released: Option<(Ticket, Option<Heir>)>,
    /// It leads, and every earlier leader is accounted for.
    pub(crate) settled: bool,
    /// In a fenced pair: it holds a licence, or has a shot under way.
    pub(crate) licence: bool,
    pub(crate) promised: Term,
    /// The latest term that it knows to have been won.
    pub(crate) won: Term,
    /// It has no duties of any lower term, and never will.
    pub(crate) idle_under: Term,
    pub(crate) floor: Term,
    pub(crate) stop_time: Duration,
    /// The voters in force, unless it is blank.
    pub(crate) voters: Option<Voters>,
    pub(crate) profile: Profile,
    /// The contenders that it hears, for other contenders, who hear only voters. A bit for each
    /// listed member, in the order of their ids.
    pub(crate) contenders_alive: u128,
    /// Those of them that are eligible.
    pub(crate) contenders_eligible: u128,
    #[serde(skip)]
    pub(crate) supplement: Supplement,
}

#[expect(clippy::ref_option, clippy::trivially_copy_pass_by_ref, reason = "serde's signature")]
fn reason_in_format_1<S: Serializer>(reason: &Option<Reason>, to: S) -> Result<S::Ok, S::Error> {
    reason.map(Reason::in_format_1).serialize(to)
}
