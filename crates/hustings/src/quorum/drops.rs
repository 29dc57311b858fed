//! Counts dropped packets, and tells of them at a limited rate.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use hustings_core::{Dropped, HostEvent, Instant, MemberId};

use crate::Packets;

/// Each kind of drop is told of at most this often.
const GAP: Duration = Duration::from_secs(10);
/// A problem stays in the status for this long, or two leases, after its last sign.
const MEMORY: Duration = Duration::from_secs(3);

/// Something that an operator must mend, as packets show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    WrongKey(Option<MemberId>),
    OtherVersion(Option<MemberId>),
    Clash(MemberId),
    WrongAddress,
    Unlisted,
}

impl Problem {
    fn words(self) -> String {
        let whose = |member: Option<MemberId>| {
            member.map_or("some packets".into(), |id| format!("packets from member {id}'s address"))
        };
        match self {
            Self::WrongKey(member) => format!(
                "{} are sealed with another key; give every member the same key file",
                whose(member)
            ),
            Self::OtherVersion(member) => {
                format!("{} have another wire format; run the same version", whose(member))
            }
            Self::Clash(member) => HostEvent::IdClash { member }.to_string(),
            Self::WrongAddress => {
                "packets for another member arrive here; check the ids and addresses".into()
            }
            Self::Unlisted => {
                "a member that is not in this file has the key; list it here and reload, or stop it"
                    .into()
            }
        }
    }
}

#[derive(Default)]
pub struct Drops {
    pub packets: Packets,
    /// For each kind: when it may next be told of, and how many have been since the last time.
    told: BTreeMap<&'static str, (Instant, u64)>,
    problems: BTreeMap<Problem, Instant>,
}

impl Drops {
    /// Counts a packet that the seal refused. `owner` is the member whose address it came from.
    pub fn refused(
        &mut self,
        dropped: &Dropped,
        source: Option<SocketAddr>,
        owner: impl FnOnce() -> Option<MemberId>,
        now: Instant,
    ) -> Option<HostEvent> {
        let packets = &mut self.packets;
        let (kind, counter, problem) = match *dropped {
            Dropped::Junk => ("junk", &mut packets.junk, None),
            Dropped::Replayed(_) => ("replayed", &mut packets.replayed, None),
            Dropped::Foreign => ("foreign", &mut packets.foreign, Some(Problem::WrongKey(owner()))),
            Dropped::Version(_) => {
                ("version", &mut packets.other_version, Some(Problem::OtherVersion(owner())))
            }
            Dropped::Misaddressed { .. } => {
                ("misaddressed", &mut packets.misaddressed, Some(Problem::WrongAddress))
            }
            // Every start of a member brings a few of these, so only a clash is news.
            Dropped::Unproven { from, clash, .. } => {
                packets.unproven += 1;
                let last = clash.then(|| self.problems.insert(Problem::Clash(from), now))?;
                let news = last.is_none_or(|last| now.since(last) > GAP);
                return news.then_some(HostEvent::IdClash { member: from });
            }
        };
        *counter += 1;
        self.problems.extend(problem.map(|problem| (problem, now)));
        self.tell(kind, source, || dropped.to_string(), now)
    }

    /// Counts a sound packet of a member that this one has no address for.
    pub fn unlisted(
        &mut self,
        from: MemberId,
        source: Option<SocketAddr>,
        now: Instant,
    ) -> Option<HostEvent> {
        self.packets.unlisted += 1;
        self.problems.insert(Problem::Unlisted, now);
        self.tell("unlisted", source, || format!("member {from} is not listed here"), now)
    }

    fn tell(
        &mut self,
        kind: &'static str,
        source: Option<SocketAddr>,
        why: impl FnOnce() -> String,
        now: Instant,
    ) -> Option<HostEvent> {
        let (next, count) = self.told.entry(kind).or_default();
        *count += 1;
        (now >= *next).then(|| {
            *next = now + GAP;
            let source = source.map_or("HTTP".into(), |source| source.to_string());
            HostEvent::PacketsDropped { count: std::mem::take(count), source, why: why() }
        })
    }

    pub fn problems(&self, now: Instant, lease: Duration) -> Vec<String> {
        let recent = self.problems.iter().filter(|&(_, &at)| now.since(at) < MEMORY.max(lease * 2));
        recent.map(|(problem, _)| problem.words()).collect()
    }
}
