//! All that the dashboard knows, merged from the members' streams. It does no I/O, and is bounded.

mod clock;
mod elections;
mod ledger;
mod message;
mod recent;
mod seat;

use std::collections::BTreeSet;

pub use clock::{Clock, boot_ms};
use elections::Elections;
use hustings::Direction;
use hustings_api::{Beat, Frame, LabTiming, Record, TextbookTraffic, View};
use hustings_core::Message::Will;
use hustings_core::{Algorithm, ElectionEvent, Event, Level, Listed, MemberId, Reason, State};
pub use ledger::{Ledger, Stamp};
use message::Message;
use recent::Recent;
use seat::Seat;

use crate::page::{Cut, Flight, Look, Ms, Note, Scene, Timeline};
use crate::store::Store;

const MAX_NOTES: usize = 1000;
const MAX_FLIGHTS: usize = 120;
/// A leader's heartbeats are shown at most this often.
const PULSE: Ms = 750.0;

pub struct Board {
    seats: Vec<Seat>,
    ledger: Ledger,
    pub elections: Elections,
    pub notes: Recent<Note>,
    pub flights: Recent<Flight>,
    pub store: Store,
    /// What the store's terms depend on: the switches, and whether any election has been held.
    era: Option<(Algorithm, [bool; 3])>,
    /// The start of the latest overlap that the log has told of.
    alarmed: Ms,
}

impl Board {
    /// Takes each member's id, and whether it votes.
    pub fn new(members: impl IntoIterator<Item = (MemberId, bool)>) -> Self {
        let mut seats: Vec<_> =
            members.into_iter().map(|(id, votes)| Seat::new(id, votes)).collect();
        seats.sort_by_key(|seat| seat.id);
        let (notes, flights) = (Recent::new(MAX_NOTES), Recent::new(MAX_FLIGHTS));
        let (ledger, elections) = (Ledger::default(), Elections::default());
        let store = Store::default();
        Self { seats, ledger, elections, notes, flights, store, era: None, alarmed: f64::MIN }
    }

    fn seat(&mut self, id: MemberId) -> &mut Seat {
        self.seats.iter_mut().find(|seat| seat.id == id).expect("a listed member")
    }

    /// Whether every member that has answered runs with `--lab`.
    pub fn is_lab(&self) -> bool {
        let mut seen = self.seats.iter().filter(|seat| seat.view.is_some()).peekable();
        seen.peek().is_some() && seen.all(|seat| seat.lab().is_some())
    }

    /// Whether an operator keeps this member from taking the lead back, by a pause or a handover.
    pub fn is_held_back(&self, id: MemberId) -> bool {
        let mut views = self.seats.iter().filter(|it| it.is_watched()).flat_map(|it| &it.view);
        let is_paused =
            |view: &View| view.own().is_some_and(|it| it.reason == Some(Reason::Paused));
        views.any(|view| view.status.pinned || (view.status.id == id && is_paused(view)))
    }

    /// A member's stream has opened with this status.
    pub fn found(&mut self, now: Ms, view: View, clock: Clock) {
        let id = view.status.id;
        let seat = self.seat(id);
        if seat.view.as_ref().is_some_and(|old| old.clock != view.clock) {
            seat.read = None;
        }
        let was_missed = seat.view.is_some() && seat.lost.is_some();
        (seat.clock, seat.lost) = (clock, None);
        self.ledger.switch(id, view.status.textbook);
        if self.ledger.unmark(id, now, "lost").is_some() && was_missed {
            self.remark(now, Some(id), Level::Info, format!("member {id} is in sight again"));
        }
        if view.status.state != State::Crashed {
            self.ledger.unmark(id, now, "crashed");
        }
        self.frame(now, id, Frame::Status(view.into()));
    }

    pub fn lose(&mut self, now: Ms, id: MemberId, cause: String) {
        let seat = self.seat(id);
        let text = format!("lost sight of member {id}: {cause}");
        if seat.lost.replace(cause).is_none() && seat.struck.is_none() {
            self.ledger.mark(Some(id), now, "lost", "out of sight".into());
            self.tell(Note {
                kind: "lost".into(),
                becomes: Some(Look::Lost),
                ..Note::new(now, Some(id), Level::Warn, text)
            });
        }
    }

    pub fn improve_clock(&mut self, now: Ms, id: MemberId, clock: Clock) {
        self.seat(id).clock.improve(clock, now);
    }

    /// Takes a frame, and says whether it is news.
    pub fn frame(&mut self, now: Ms, id: MemberId, frame: Frame) -> bool {
        match frame {
            Frame::Status(view) => {
                let beat = Beat::from(&*view);
                self.seat(id).view = Some(*view);
                self.beat(now, id, beat);
                true
            }
            Frame::Beat(beat) => {
                self.beat(now, id, beat);
                false
            }
            Frame::Record(record) => self.record(id, &record),
            Frame::Traffic(record) => {
                let at = self.seat(id).clock.at(hustings_core::Instant(record.boot_ns));
                let hustings::Traffic { direction, peer, message } = record.event;
                self.traffic(at, (id, peer), direction, Message::Safe(message))
            }
            Frame::Textbook(traffic) => {
                let TextbookTraffic { at_ns, direction, peer, message, .. } = *traffic;
                let at = self.seat(id).clock.at(at_ns);
                self.traffic(at, (id, peer), direction, Message::Textbook(message))
            }
        }
    }

    fn beat(&mut self, now: Ms, id: MemberId, beat: Beat) {
        let seat = self.seat(id);
        seat.beat = Some(beat);
        let (stamp, clock) = (seat.stamp(beat.now_ns), seat.clock);
        match beat.lead {
            Some(lead) => self.ledger.leads(stamp, now, lead.term, clock.at(lead.until_ns)),
            None if beat.state != State::Leader => self.ledger.follows(stamp),
            None => {}
        }
    }

    fn record(&mut self, id: MemberId, record: &Record) -> bool {
        let seat = self.seat(id);
        // A restart of the process begins the numbers again, but not the clock.
        if seat.read.is_some_and(|(at, seq)| record.seq <= seq && record.at_ns <= at) {
            return false;
        }
        let latest = seat.read.map_or(record.at_ns, |(at, _)| at.max(record.at_ns));
        seat.read = Some((latest, record.seq));
        let stamp = seat.stamp(record.at_ns);
        let mut note = Note::new(stamp.at, Some(id), record.level, record.message.clone());
        note.kind = "unknown".into();
        if let Some(event) = &record.event {
            self.ledger.event(stamp, record.term, event);
            note = Note::of(stamp.at, id, Some(record.term), event);
            if let Event::Election(ElectionEvent::Shot { member, off: true }) = event {
                self.ledger.strike(Some(*member), stamp.at, ledger::SHOT);
            }
        }
        // The messages of an election from before the dashboard began were not seen.
        if stamp.at >= 0.0 {
            self.elections.note(&note);
        }
        self.notes.push(note);
        true
    }

    fn traffic(&mut self, at: Ms, (id, peer): Cut, direction: Direction, message: Message) -> bool {
        let shown = match (direction, &message) {
            (Direction::Received, Message::Safe(Will(ticket))) => {
                // The warden repeats one datagram, in case it is lost.
                if self.seat(id).will.replace(*ticket) == Some(*ticket) {
                    return false;
                }
                Some((peer, id))
            }
            (Direction::Received, _) => None,
            (_, message) if matches!(message.kind(), "renew" | "heartbeat") => {
                let seat = self.seat(id);
                seat.pulse = if at - seat.pulse > PULSE { at } else { seat.pulse };
                (at - seat.pulse < seat.lease() / 20.0).then_some((id, peer))
            }
            _ => (!message.is_routine()).then_some((id, peer)),
        };
        if let Some(link) = shown {
            let takes = |seat: &Seat| {
                let up = seat.beat.is_none_or(|beat| beat.state != State::Crashed);
                let hears = seat.lab().is_none_or(|lab| !lab.cut_in.contains(&link.0));
                // Only in a lab is a member that is out of sight taken to be dead.
                let is_lost = seat.lost.is_some() && seat.lab().is_some();
                seat.id == link.1 && up && hears && !is_lost && seat.struck.is_none()
            };
            let arrives = direction != Direction::Blocked && self.seats.iter().any(takes);
            self.flights.push(message.flight(at, arrives.then_some(at), link));
        }
        if !message.is_routine() {
            self.elections.traffic(at, (id, peer), direction, message);
        }
        shown.is_some()
    }

    fn tell(&mut self, note: Note) {
        self.elections.note(&note);
        self.notes.push(note);
    }

    /// Adds a line to the log alone.
    pub fn remark(&mut self, now: Ms, member: Option<MemberId>, level: Level, text: String) {
        self.notes.push(Note::new(now, member, level, text));
    }

    /// The demo has killed or frozen a member's process or, with `None`, undone that.
    pub fn strike(&mut self, now: Ms, id: MemberId, look: Option<Look>, text: String) {
        for kind in ["killed", "frozen", "crashed"] {
            if kind != "crashed" || look == Some(Look::Killed) {
                self.ledger.unmark(id, now, kind);
            }
        }
        let before = std::mem::replace(&mut self.seat(id).struck, look);
        if let Some(look) = look {
            let (kind, fault) = if look == Look::Killed {
                ("killed", ledger::KILL)
            } else {
                ("frozen", ledger::FREEZE)
            };
            self.ledger.strike(Some(id), now, fault);
            self.ledger.mark(Some(id), now, kind, kind.into());
        }
        let back = if before == Some(Look::Frozen) { Look::Follower } else { Look::Starting };
        self.tell(Note {
            becomes: look.or(Some(back)),
            ..Note::new(now, Some(id), Level::Warn, text)
        });
    }

    /// A process of the demo's has ended. When it did so is not known, so nothing is timed by it.
    pub fn vanish(&mut self, now: Ms, id: MemberId, text: String) {
        if self.seat(id).struck.replace(Look::Killed) != Some(Look::Killed) {
            self.ledger.unmark(id, now, "lost");
            self.ledger.unmark(id, now, "frozen");
            self.ledger.mark(Some(id), now, "killed", "gone".into());
            self.tell(Note {
                becomes: Some(Look::Killed),
                ..Note::new(now, Some(id), Level::Error, text)
            });
        }
    }

    /// The lab is about to leave these links cut.
    pub fn rewire(&mut self, now: Ms, cuts: Vec<Cut>, text: String) {
        if !cuts.is_empty() {
            self.ledger.strike(None, now, ledger::CUT);
        }
        self.ledger.mark(None, now, "network", text.clone());
        self.tell(Note { cuts: Some(cuts), ..Note::new(now, None, Level::Warn, text) });
    }

    /// Ends elections, empties the store when terms start afresh, and puts each overlap in the log once.
    pub fn tick(&mut self, now: Ms) {
        let scene = self.scene(now);
        let is_new = scene.members.iter().all(|member| member.term.0 == 0);
        let era = Some((scene.algorithm, [scene.quorum, scene.classroom, is_new]));
        if std::mem::replace(&mut self.era, era) != era {
            self.store.empty();
        }
        self.elections.tick(now, scene);
        for overlap in self.timeline(now).overlaps {
            if overlap.certain && overlap.start > self.alarmed {
                self.alarmed = overlap.start;
                self.remark(
                    now,
                    None,
                    Level::Error,
                    format!("TWO LEADERS: {}", Listed(&overlap.members)),
                );
            }
        }
    }

    pub fn timeline(&self, now: Ms) -> Timeline {
        self.ledger.timeline(now, |id| self.seats.iter().any(|it| it.id == id && it.is_watched()))
    }

    pub fn scene(&self, now: Ms) -> Scene {
        let mut cuts = BTreeSet::new();
        for seat in self.seats.iter().filter(|seat| seat.is_watched()) {
            let Some(lab) = seat.lab() else { continue };
            cuts.extend(lab.cut_out.iter().map(|&to| (seat.id, to)));
            cuts.extend(lab.cut_in.iter().map(|&from| (from, seat.id)));
        }
        let told = self.seats.iter().filter(|seat| seat.view.is_some());
        let speaker = told.max_by_key(|seat| seat.is_watched());
        let status = speaker.and_then(|seat| seat.view.as_ref()).map(|view| &view.status);
        let member = |seat: &Seat| {
            let ended = seat.beat.is_some_and(|beat| self.ledger.has_ended(seat.id, beat.term));
            seat.member(now, ended)
        };
        Scene {
            members: self.seats.iter().map(member).collect(),
            cuts: cuts.into_iter().collect(),
            algorithm: status.map_or_default(|status| status.algorithm),
            quorum: self
                .seats
                .iter()
                .filter(|seat| seat.is_watched())
                .flat_map(|seat| &seat.view)
                .all(|view| view.status.quorum),
            classroom: speaker
                .and_then(Seat::lab)
                .is_some_and(|lab| lab.timing == LabTiming::Classroom),
            lease_ms: speaker.map_or(0.0, Seat::lease),
        }
    }
}
