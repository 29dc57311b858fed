//! Cuts the flow of events and messages into elections, and keeps the latest.

use std::collections::{HashMap, VecDeque};

use hustings::Direction;
use hustings_core::{Listed, MemberId};

use super::message::Message;
use crate::page::{Cut, Election, Flight, Look, Ms, Note, Recording, Scene};

const KEPT: usize = 30;
/// The most notes and message records of one election.
const MAX_SIZE: usize = 6000;
/// The most of all that are over. A record takes some 160 bytes, so this sets the dashboard's size.
const MAX_TOTAL: usize = 2 * MAX_SIZE;
/// An election is over when all is decided and nothing has happened for this long.
const QUIET: Ms = 400.0;
/// The messages and events that make an election of what has happened since the last fault.
const OPENERS: [&str; 9] = [
    "election",
    "coordinator",
    "acquire",
    "release",
    "will",
    "leader_lost",
    "election_started",
    "standing",
    "resigning",
];

const FAULTS: [&str; 4] = ["lab", "lost", "crashed", "recovered"];

#[derive(Default)]
struct Episode {
    id: u64,
    opening: Scene,
    notes: Vec<Note>,
    sent: Vec<(Ms, Cut, Message)>,
    received: HashMap<(Cut, Message), Vec<Ms>>,
    size: usize,
    start: Ms,
    last: Ms,
    /// Until then it is only a fault that may lead to an election.
    begun: bool,
    unseen: Vec<MemberId>,
    /// When it was found to be over.
    closed: Option<Ms>,
}

#[derive(Default)]
pub struct Elections {
    past: VecDeque<Episode>,
    current: Option<Episode>,
    /// The scene when nothing was going on.
    calm: Scene,
    count: u64,
}

impl Elections {
    fn episode(&mut self, at: Ms, kind: &str) -> Option<&mut Episode> {
        let opens = OPENERS.contains(&kind);
        // A stream may be late. What happened before an election was closed still belongs to it.
        let late = |past: &Episode| past.closed.is_some_and(|closed| at <= closed);
        let episode = if self.past.back().is_some_and(late) {
            self.past.iter_mut().find(|past| late(past)).filter(|past| at >= past.start - QUIET)?
        } else {
            if self.current.is_none() && (opens || FAULTS.contains(&kind)) {
                let (id, opening) = (self.count, self.calm.clone());
                self.current =
                    Some(Episode { id, opening, start: at, last: at, ..Episode::default() });
            }
            self.current.as_mut()?
        };
        episode.begun |= opens;
        episode.start = episode.start.min(at);
        // A stream that comes and goes keeps no election open.
        if kind != "lost" {
            episode.last = episode.last.max(at);
        }
        episode.size += 1;
        (episode.size <= MAX_SIZE).then_some(episode)
    }

    pub fn note(&mut self, note: &Note) {
        if note.kind != "tuned"
            && let Some(episode) = self.episode(note.at, &note.kind)
        {
            episode.notes.push(note.clone());
        }
    }

    pub fn traffic(&mut self, at: Ms, (member, peer): Cut, direction: Direction, message: Message) {
        let Some(episode) = self.episode(at, message.kind()) else { return };
        match direction {
            Direction::Received => {
                episode.received.entry(((peer, member), message)).or_default().push(at);
            }
            Direction::Sent | Direction::Blocked => {
                episode.sent.push((at, (member, peer), message));
            }
        }
    }

    /// Ends the current election if it is over, and forgets the oldest.
    pub fn tick(&mut self, now: Ms, scene: Scene) {
        self.close(now, scene);
        let records = |past: &Episode| past.size.min(MAX_SIZE);
        while self.past.len() > KEPT || self.past.iter().map(records).sum::<usize>() > MAX_TOTAL {
            self.past.pop_front();
        }
    }

    fn close(&mut self, now: Ms, scene: Scene) {
        let Some(episode) = &mut self.current else {
            self.calm = scene;
            return;
        };
        episode.unseen = scene.ids(|member| member.look == Look::Lost);
        let decided = episode.begun
            && !scene.leaders().is_empty()
            && scene.members.iter().all(|member| member.look != Look::Candidate);
        let patience = if decided { QUIET } else { QUIET + 2.0 * scene.lease_ms };
        if now - episode.last < patience && episode.size <= MAX_SIZE {
            return;
        }
        episode.closed = Some(now);
        self.calm = scene;
        if let Some(episode) = self.current.take().filter(|episode| episode.begun) {
            self.past.push_back(episode);
            self.count += 1;
        }
    }

    fn all(&self) -> impl Iterator<Item = &Episode> {
        self.past.iter().chain(&self.current).filter(|episode| episode.begun)
    }

    pub fn list(&self) -> Vec<Election> {
        self.all().map(Episode::entry).collect()
    }

    pub fn recording(&self, id: u64) -> Option<Recording> {
        self.all().find(|episode| episode.id == id).map(Episode::recording)
    }
}

impl Episode {
    fn entry(&self) -> Election {
        let Self { id, start, size, .. } = *self;
        Election { id, start, title: self.title(), size, open: self.closed.is_none() }
    }

    fn title(&self) -> String {
        let outcome = |kind| self.notes.iter().rfind(|note| note.kind == kind);
        match outcome("leading").and_then(|note| note.member.zip(note.term)) {
            Some((member, term)) => format!("Member {member} wins term {term}"),
            None if self.closed.is_none() => "Under way".into(),
            None if self.opening.leaders().is_empty() || outcome("resigning").is_some() => {
                "No winner".into()
            }
            None => "No change of leader".into(),
        }
    }

    /// Joins each message sent to the nearest like one received.
    fn flights(&self) -> Vec<Flight> {
        let mut flights = Vec::new();
        let mut sent: HashMap<_, Vec<Ms>> = HashMap::new();
        for (at, link, message) in &self.sent {
            sent.entry((*link, message)).or_default().push(*at);
        }
        for ((link, message), arrivals) in &self.received {
            let times = sent.entry((*link, message)).or_default();
            for &arrived in arrivals {
                let distance = |index: &usize| (times[*index] - arrived).abs();
                let nearest = (0..times.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
                // A last will is sent by the warden, which has no stream.
                let at = nearest.map_or(arrived, |index| times.swap_remove(index).min(arrived));
                flights.push(message.flight(at, Some(arrived), *link));
            }
        }
        for ((link, message), times) in sent {
            flights.extend(times.into_iter().map(|at| message.flight(at, None, link)));
        }
        flights.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.to.cmp(&b.to)));
        flights
    }

    fn recording(&self) -> Recording {
        let mut notes = self.notes.clone();
        notes.sort_by(|a, b| a.at.total_cmp(&b.at));
        let skew = self.opening.members.iter().filter_map(|member| member.skew_ms).reduce(f64::max);
        let caveats = [
            (self.size > MAX_SIZE).then(|| format!("Only the first {MAX_SIZE} records are kept.")),
            (!self.unseen.is_empty())
                .then(|| format!("What {} sent or received was not seen.", Listed(&self.unseen))),
            skew.map(|skew| format!("Times on different lines may be off by {skew:.1} ms.")),
        ];
        let caveat = caveats.into_iter().flatten().reduce(|all, next| format!("{all} {next}"));
        Recording {
            title: self.title(),
            summary: "Real messages, without heartbeats or copies. Long waits are drawn short."
                .into(),
            opening: self.opening.clone(),
            notes,
            flights: self.flights(),
            timeline: None,
            caveat,
        }
    }
}

#[cfg(test)]
mod tests {
    use hustings_core::Ballot;

    use super::*;

    fn ballot(elections: &mut Elections, at: Ms, member: u32, direction: Direction, peer: u32) {
        let after = hustings_core::Term(0);
        let message = hustings_core::Message::Ballot { after, ballot: Ballot::Election };
        let ends = (MemberId(member), MemberId(peer));
        elections.traffic(at, ends, direction, Message::Safe(message));
    }

    #[test]
    fn a_late_record_joins_its_own_election_and_an_unanswered_send_is_lost() {
        let mut elections = Elections::default();
        ballot(&mut elections, 10.0, 1, Direction::Sent, 2);
        ballot(&mut elections, 11.0, 1, Direction::Sent, 3);
        elections.tick(1000.0, Scene::default());
        ballot(&mut elections, 1001.0, 1, Direction::Sent, 2);
        ballot(&mut elections, 12.0, 2, Direction::Received, 1);
        let arrivals = |id| -> Vec<_> {
            elections.recording(id).unwrap().flights.iter().map(|it| it.arrived).collect()
        };
        assert_eq!((arrivals(0), arrivals(1)), (vec![Some(12.0), None], vec![None]));
    }

    #[test]
    fn elections_are_bounded_in_number_and_size() {
        for (size, kept) in [(1, KEPT), (1000, 12), (MAX_SIZE + 1, 2)] {
            let mut elections = Elections::default();
            for turn in 0..40 {
                let at = f64::from(turn) * 1000.0;
                (0..size).for_each(|_| ballot(&mut elections, at, 1, Direction::Sent, 2));
                elections.tick(at + 900.0, Scene::default());
            }
            let last = elections.recording(39).unwrap();
            assert_eq!((elections.list().len(), last.flights.len()), (kept, size.min(MAX_SIZE)));
            assert_eq!(last.caveat.is_some(), size > MAX_SIZE);
        }
    }
}
