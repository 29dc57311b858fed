//! Cuts the flow of events and messages into elections, and keeps the latest.

use std::collections::{HashMap, VecDeque};

use hustings::{Direction, Traffic};
use hustings_core::{Listed, MemberId, Message};

use crate::page::{Cut, Election, Flight, Look, Ms, Note, Recording, Scene};

const KEPT: usize = 30;
/// The most notes and message records of one election.
const MAX_SIZE: usize = 6000;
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

#[derive(Default)]
struct Episode {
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
}

#[derive(Default)]
pub struct Elections {
    past: VecDeque<(Election, Recording)>,
    current: Option<Episode>,
    /// The scene when nothing was going on.
    calm: Scene,
    count: u64,
}

impl Elections {
    fn episode(&mut self, at: Ms, kind: &str) -> Option<&mut Episode> {
        let opens = OPENERS.contains(&kind);
        if self.current.is_none()
            && (opens || ["lab", "lost", "crashed", "recovered"].contains(&kind))
        {
            let opening = self.calm.clone();
            self.current = Some(Episode { opening, start: at, last: at, ..Episode::default() });
        }
        let episode = self.current.as_mut()?;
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

    pub fn traffic(&mut self, at: Ms, member: MemberId, traffic: Traffic) {
        let Traffic { direction, peer, message } = traffic;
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

    /// Ends the current election if it is over.
    pub fn tick(&mut self, now: Ms, scene: Scene) {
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
        if episode.begun {
            if self.past.len() == KEPT {
                self.past.pop_front();
            }
            self.past.push_back((episode.entry(self.count, false), episode.recording(false)));
            self.count += 1;
        }
        (self.current, self.calm) = (None, scene);
    }

    fn open(&self) -> Option<&Episode> {
        self.current.as_ref().filter(|episode| episode.begun)
    }

    pub fn list(&self) -> Vec<Election> {
        let past = self.past.iter().map(|(entry, _)| entry.clone());
        past.chain(self.open().map(|episode| episode.entry(self.count, true))).collect()
    }

    pub fn recording(&self, id: u64) -> Option<Recording> {
        let past = self.past.iter().find(|(entry, _)| entry.id == id);
        let open = || self.open().filter(|_| id == self.count).map(|it| it.recording(true));
        past.map(|(_, recording)| recording.clone()).or_else(open)
    }
}

impl Episode {
    fn entry(&self, id: u64, open: bool) -> Election {
        Election { id, start: self.start, title: self.title(open), size: self.size, open }
    }

    fn title(&self, open: bool) -> String {
        let outcome = |kind| self.notes.iter().rfind(|note| note.kind == kind);
        match outcome("leading").and_then(|note| note.member.zip(note.term)) {
            Some((member, term)) => format!("Member {member} wins term {term}"),
            None if open => "Under way".into(),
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
                flights.push(Flight::new(at, Some(arrived), *link, message));
            }
        }
        for ((link, message), times) in sent {
            flights.extend(times.into_iter().map(|at| Flight::new(at, None, link, message)));
        }
        flights.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.to.cmp(&b.to)));
        flights
    }

    fn recording(&self, open: bool) -> Recording {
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
            title: self.title(open),
            summary: "Real messages, without the heartbeats. Long waits are drawn short.".into(),
            opening: self.opening.clone(),
            notes,
            flights: self.flights(),
            timeline: None,
            caveat,
        }
    }
}
