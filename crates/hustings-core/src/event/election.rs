//! The story of elections, a line a step.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use super::Level;
use crate::{Cause, DiskState, Force, Listed, MemberId, Reason, Term};

/// A step in the protocol.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "`Display` below says what each step and field means")]
pub enum ElectionEvent {
    Started { quiet_ms: u64 },
    AwaitingVoters { missing: Vec<MemberId> },
    Formed { voters: Vec<MemberId> },
    Joined,
    MemberUp { member: MemberId },
    MemberDown { member: MemberId },
    SettingsDiffer { member: MemberId, settings: Vec<String> },
    Eligibility { reason: Option<Reason> },
    LeaderLost { leader: MemberId, how: Loss },
    ElectionStarted,
    SentElection { to: Vec<MemberId> },
    PassedOn { to: MemberId, ids: Vec<MemberId> },
    DroppedBallot { member: MemberId },
    GotOk { from: MemberId },
    NoAnswer { from: Vec<MemberId> },
    NoResult,
    Nominated,
    Standing { for_term: Term },
    Defeated { for_term: Term },
    Elected,
    AwaitingLeaders { members: Vec<MemberId>, at_most_ms: Option<u64> },
    Leading,
    NewLeader { leader: MemberId },
    NearMiss { gap_ms: u64, safe_lease_ms: u64 },
    Resigning { cause: Cause },
    Resigned { released: bool },
    Damped { member: MemberId, flaps: u32, wait_ms: u64 },
    BackingOff { wait_ms: u64 },
    VotersChanged { voters: Vec<MemberId> },
    Shooting { member: MemberId },
    Shot { member: MemberId, off: bool },
    Disk { state: DiskState },
    Forced { force: Force },
    // Only the textbook engine tells of these.
    WaitingToElect { wait_ms: u64 },
    Recovered,
    ReceivedElection { from: MemberId },
    SentOk { to: MemberId },
    Announcing,
    OutranksCoordinator { coordinator: MemberId },
    StaleTerm { coordinator: MemberId, stale: Term },
}

/// How a member learnt that the leader was gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// No renewal came for a lease.
    Silence,
    /// It released the lease.
    Release,
    /// Its warden sent its last will.
    Will,
}

impl ElectionEvent {
    /// How much it matters.
    #[must_use]
    pub const fn level(&self) -> Level {
        match self {
            Self::Resigned { released: false }
            | Self::Shot { off: false, .. }
            | Self::Disk { state: DiskState::Stalled | DiskState::Failing } => Level::Error,
            Self::AwaitingVoters { .. }
            | Self::Formed { .. }
            | Self::MemberDown { .. }
            | Self::SettingsDiffer { .. }
            | Self::LeaderLost { how: Loss::Silence | Loss::Will, .. }
            | Self::NearMiss { .. }
            | Self::Resigning { cause: Cause::LeaseLost }
            | Self::Damped { .. }
            | Self::BackingOff { .. }
            | Self::Shooting { .. }
            | Self::Forced { .. } => Level::Warn,
            _ => Level::Info,
        }
    }
}

impl fmt::Display for ElectionEvent {
    #[expect(clippy::too_many_lines, reason = "one arm for each event")]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started { quiet_ms } => {
                write!(f, "started; voting in {quiet_ms} ms, when any earlier promise has run out")
            }
            Self::AwaitingVoters { missing } => {
                write!(f, "no state yet; waiting for {} before joining", Listed(missing))
            }
            Self::Formed { voters } => write!(
                f,
                "no voter has any state: formed a new cluster of {}, whose terms start afresh",
                Listed(voters)
            ),
            Self::Joined => f.write_str("joined the cluster"),
            Self::MemberUp { member } => write!(f, "{member} is up"),
            Self::MemberDown { member } => write!(f, "{member} is down"),
            Self::SettingsDiffer { member, settings } => {
                write!(f, "{member} has other settings: {}", settings.join(", "))
            }
            Self::Eligibility { reason: None } => f.write_str("this member may lead"),
            Self::Eligibility { reason: Some(reason) } => {
                write!(f, "this member cannot lead: {reason}")
            }
            Self::LeaderLost { leader, how: Loss::Silence } => {
                write!(f, "coordinator {leader} appears dead")
            }
            Self::LeaderLost { leader, how: Loss::Release } => {
                write!(f, "coordinator {leader} stepped down")
            }
            Self::LeaderLost { leader, how: Loss::Will } => {
                write!(f, "coordinator {leader} is dead, says its last will")
            }
            Self::ElectionStarted => f.write_str("starting election"),
            Self::SentElection { to } => write!(f, "sent ELECTION to {}", Listed(to)),
            Self::PassedOn { to, ids } => write!(f, "sent ELECTION with {} to {to}", Listed(ids)),
            Self::DroppedBallot { member } => {
                write!(f, "dropped ELECTION for {member}, having passed on a better id")
            }
            Self::GotOk { from } => write!(f, "got OK from {from}, stepping down"),
            Self::NoAnswer { from } => write!(f, "no answer from {}", Listed(from)),
            Self::NoResult => f.write_str("no COORDINATOR came"),
            Self::WaitingToElect { wait_ms } => {
                write!(f, "started; waiting {wait_ms} ms for a coordinator")
            }
            Self::Recovered => f.write_str("recovered"),
            Self::ReceivedElection { from } => write!(f, "received ELECTION from {from}"),
            Self::SentOk { to } => write!(f, "sent OK to {to}"),
            Self::Announcing => f.write_str("broadcasting COORDINATOR"),
            Self::OutranksCoordinator { coordinator } => {
                write!(f, "{coordinator} acts as coordinator, but I outrank it")
            }
            Self::StaleTerm { coordinator, stale } => {
                write!(f, "{coordinator} claims term {stale}, which another has won")
            }
            Self::Nominated => f.write_str("I win"),
            Self::Standing { for_term } => write!(f, "asking the voters for term {for_term}"),
            Self::Defeated { for_term } => write!(f, "no majority for term {for_term}"),
            Self::Elected => f.write_str("won the lease"),
            Self::AwaitingLeaders { members, at_most_ms: Some(ms) } if members.is_empty() => {
                write!(f, "waiting {ms} ms, in case a member that is no longer listed was leading")
            }
            Self::AwaitingLeaders { members, at_most_ms: Some(ms) } => {
                write!(f, "waiting up to {ms} ms for the duties of {} to be gone", Listed(members))
            }
            Self::AwaitingLeaders { members, .. } => {
                write!(f, "waiting for {} to be accounted for or powered off", Listed(members))
            }
            Self::Leading => f.write_str("I am the coordinator"),
            Self::NewLeader { leader } => write!(f, "{leader} is the new coordinator"),
            Self::NearMiss { gap_ms, safe_lease_ms } => write!(
                f,
                "near miss: the lease went {gap_ms} ms without renewal; a lease of {safe_lease_ms} ms would be safe"
            ),
            Self::Resigning { cause } => write!(f, "giving up the lead: {cause}"),
            Self::Resigned { released: true } => {
                f.write_str("the duties are gone; released the lease")
            }
            Self::Resigned { released: false } => f.write_str(
                "the duties may still run; nobody starts them while this member is heard to say so",
            ),
            Self::Damped { member, flaps, wait_ms } => write!(
                f,
                "{member} is flapping ({flaps} times); it must be steady for {wait_ms} ms to take the lead back"
            ),
            Self::BackingOff { wait_ms } => {
                write!(f, "backing off for {wait_ms} ms, unless no other member can lead")
            }
            Self::VotersChanged { voters } => write!(f, "the voters are now {}", Listed(voters)),
            Self::Shooting { member } => write!(f, "fencing {member}"),
            Self::Shot { member, off: true } => write!(f, "{member} is confirmed off"),
            Self::Shot { member, off: false } => write!(
                f,
                "could not fence {member}; once it is off, run `hustings force vouch {member}`"
            ),
            Self::Disk { state: DiskState::Ok } => f.write_str("the disk takes writes again"),
            Self::Disk { state: DiskState::Stalled } => {
                f.write_str("the disk is stalled; promising nothing beyond what it holds")
            }
            Self::Disk { state: DiskState::Failing } => {
                f.write_str("the disk refuses writes; promising nothing beyond what it holds")
            }
            Self::Forced { force: Force::Form } => {
                f.write_str("forced: forming the cluster without every voter")
            }
            Self::Forced { force: Force::Voters(ids) } => {
                write!(f, "forced: the voters are {} alone", Listed(ids))
            }
            Self::Forced { force: Force::Floor(term) } => {
                write!(f, "forced: later terms are above {term}")
            }
            Self::Forced { force: Force::Vouch(member) } => {
                write!(f, "forced: the duties of {member} are taken as gone")
            }
        }
    }
}
