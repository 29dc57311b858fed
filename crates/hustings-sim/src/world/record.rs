//! Writes the trace. A world with no record skips all of this.

use hustings_core::{Event, Level, MemberId, Settings, Term};

use super::network::Payload;
use super::{Life, World, nanos};
use crate::script::Setup;
use crate::{Engine, Flight, Note, NoteKind, Span, SpanState, Trace};

pub(crate) struct Record {
    trace: Trace,
    /// The true time at which the story begins.
    origin: u64,
    /// How many flights were recorded before that.
    forgotten: usize,
    /// How many of the trace's flights are routine.
    routine: usize,
    open: Vec<Span>,
    /// The messages of each kind since the mark.
    sent: Vec<(&'static str, u64)>,
    /// How many leaderships and notes came before the mark.
    pub leaderships: u64,
    notes: usize,
}

impl Record {
    pub fn new(setup: &Setup, file: &Settings) -> Self {
        let quorum = setup.engine == Engine::Safe;
        let trace = Trace {
            title: setup.title.clone(),
            algorithm: file.algorithm,
            engine: setup.engine,
            variant: setup.variant,
            members: setup.ring.clone(),
            voters: file.wanted_voters().filter(|_| quorum).collect(),
            quorum,
            lease_ms: nanos(file.timing.lease) / 1_000_000,
            ..Trace::default()
        };
        Self {
            trace,
            origin: 0,
            forgotten: 0,
            routine: 0,
            open: Vec::new(),
            sent: Vec::new(),
            leaderships: 0,
            notes: 0,
        }
    }

    pub const fn micros(&self, at: u64) -> u64 {
        (at - self.origin) / 1000
    }

    pub fn sent(&self, kind: &str) -> u64 {
        self.sent.iter().find(|&&(known, _)| known == kind).map_or(0, |&(_, count)| count)
    }

    pub fn has_said(&self, ids: &[MemberId], text: &str) -> bool {
        let text = text.to_lowercase();
        self.trace.notes[self.notes..].iter().any(|note| {
            note.member.is_some_and(|id| ids.contains(&id))
                && note.text.to_lowercase().contains(&text)
        })
    }

    pub fn finish(mut self, now: u64) -> Trace {
        let to_us = self.micros(now);
        self.trace.end_us = to_us;
        self.trace.spans.extend(self.open.into_iter().map(|span| Span { to_us, ..span }));
        self.trace.spans.sort_by_key(|span| span.from_us);
        self.trace
    }

    fn set_span(&mut self, now: u64, span: Span, holds: bool) {
        let same = |open: &Span| (open.member, open.state) == (span.member, span.state);
        let open = self.open.iter().position(same);
        let at_us = self.micros(now);
        if let Some(index) = open.filter(|&it| !holds || self.open[it].term != span.term) {
            let ended = Span { to_us: at_us, ..self.open.remove(index) };
            if self.trace.spans.len() < Trace::LIMIT {
                self.trace.spans.push(ended);
            }
        }
        if holds && !self.open.iter().any(same) {
            self.open.push(Span { from_us: at_us, ..span });
        }
    }
}

impl World {
    pub fn note(&mut self, kind: NoteKind, host: Option<usize>, text: impl FnOnce() -> String) {
        if let Some(record) = &mut self.record {
            let host = host.map(|index| &self.hosts[index]);
            let term = host.and_then(super::Host::term);
            let (at_us, member) = (record.micros(self.now), host.map(|host| host.id));
            record.trace.note(Note { member, term, ..Note::new(at_us, kind, text()) });
        }
    }

    pub(super) fn record_event(&mut self, index: usize, term: Term, event: &Event) {
        if let Some(record) = self.record.as_mut().filter(|_| event.level() > Level::Debug) {
            let at_us = record.micros(self.now);
            record.trace.note(Note::event(at_us, self.hosts[index].id, Some(term), event.clone()));
        }
    }

    /// Adds the cuts that are now in force to the last note.
    pub(super) fn record_cuts(&mut self) {
        let Some(note) = self.record.as_mut().and_then(|it| it.trace.notes.last_mut()) else {
            return;
        };
        let hosts = 0..self.ids.len();
        let pairs = hosts.clone().flat_map(|from| hosts.clone().map(move |to| (from, to)));
        let cut = pairs.filter(|&(from, to)| from != to && !self.net.reaches(from, to));
        note.cuts = Some(cut.map(|(from, to)| (self.ids[from], self.ids[to])).collect());
    }

    #[inline]
    pub(super) fn record_flight(
        &mut self,
        from: usize,
        to: usize,
        payload: &Payload,
        due: u64,
        lost: bool,
    ) -> Option<usize> {
        let record = self.record.as_mut()?;
        let (kind, routine) = (payload.kind(), payload.is_routine());
        match record.sent.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, count)) => *count += 1,
            None => record.sent.push((kind, 1)),
        }
        let length = record.trace.messages.len();
        if Trace::LIMIT == if routine { record.routine } else { length - record.routine } {
            record.trace.truncated = true;
            return None;
        }
        record.routine += usize::from(routine);
        let (sent_us, due_us) = (record.micros(self.now), record.micros(due));
        let (from, to, (ids, detail)) = (self.hosts[from].id, self.hosts[to].id, payload.cargo());
        let flight =
            Flight { kind, from, to, sent_us, due_us, lost, dead: false, routine, ids, detail };
        record.trace.messages.push(flight);
        Some(record.forgotten + length)
    }

    pub(super) fn record_arrival(&mut self, flight: usize, lost: bool, dead: bool) {
        if let Some(record) = &mut self.record
            && let Some(index) = flight.checked_sub(record.forgotten)
        {
            let due_us = record.micros(self.now);
            let flight = &mut record.trace.messages[index];
            (flight.due_us, flight.lost, flight.dead) = (due_us, lost, dead);
        }
    }

    /// Notes what a host is doing now, for the trace and for the checker of progress.
    #[inline]
    pub(super) fn observe(&mut self, index: usize) {
        let host = &self.hosts[index];
        self.judge.note_serving(self.now, index, host.keeper.is_serving() && host.is_running());
        // A twin has no line of its own in the trace.
        let Some(record) = self.record.as_mut().filter(|_| index < self.ids.len()) else { return };
        let frozen = matches!(host.life, Life::Paused | Life::Suspended);
        for (state, term, holds) in [
            (SpanState::Leading, host.led_term(), host.is_working()),
            (SpanState::Down, None, !host.is_up()),
            (SpanState::Paused, None, frozen),
        ] {
            let span = Span { member: host.id, state, term, from_us: 0, to_us: 0 };
            record.set_span(self.now, span, holds);
        }
    }

    pub(super) fn mark(&mut self) {
        if let Some(record) = &mut self.record {
            record.sent.clear();
            (record.leaderships, record.notes) = (self.tally.leaderships, record.trace.notes.len());
        }
    }

    /// Forgets the story so far, but for the script's own words and any breach.
    pub(super) fn begin_record(&mut self) {
        let Some(record) = &mut self.record else { return };
        let trace = &mut record.trace;
        record.forgotten += trace.messages.len();
        (record.origin, record.routine, trace.truncated) = (self.now, 0, false);
        trace.messages.clear();
        trace.spans.clear();
        trace.notes.retain(|note| matches!(note.kind, NoteKind::Remark | NoteKind::Breach));
        trace.notes.iter_mut().for_each(|note| note.at_us = 0);
        record.open.iter_mut().for_each(|span| span.from_us = 0);
        self.mark();
    }
}
