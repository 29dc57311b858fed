//! The diagram as SVG: times on the left, members in the middle, notes on the right.

use std::collections::{BTreeMap, BTreeSet};

use super::canvas::{
    BLUE, Canvas, FAINT, GREEN, INK, LETTER, MUTED, ORANGE, PINK, Point, RED, SKY, Set, real,
};
use super::timeline::{LINE, Timeline};
use super::{Scene, cargo, span_text};
use crate::script::KINDS;
use crate::{NoteKind, Span, SpanState};

const MARGIN: f64 = 20.0;
/// Where the times end.
const AXIS: f64 = 90.0;
const TOP: f64 = 92.0;

struct Picture<'a> {
    scene: &'a Scene<'a>,
    timeline: Timeline<'a>,
    canvas: Canvas,
    /// The distance between two members.
    pitch: f64,
    /// Where the members' part ends.
    edge: f64,
}

pub(super) fn draw(scene: &Scene<'_>) -> String {
    let members = real(scene.trace.members.len());
    let pitch = (520.0 / members).clamp(64.0, 120.0);
    let (timeline, edge) = (Timeline::new(scene, TOP), AXIS + pitch * members + 50.0);
    let longest = timeline.lines.iter().map(|(.., line)| line.chars().count()).max();
    let title = &scene.trace.title;
    let width = (edge + LETTER * real(longest.unwrap_or(0)))
        .max(8.5 * real(title.chars().count()).min(150.0))
        .max(560.0)
        + 2.0 * MARGIN;
    let mut picture = Picture { scene, timeline, canvas: Canvas::default(), pitch, edge };
    picture.canvas.text((MARGIN, 24.0), title, INK, Set::Title);
    picture.axis();
    picture.members();
    // A paused leader still leads, so the narrow bar goes on top.
    for leading in [false, true] {
        let spans = scene.spans.iter().filter(|it| (it.state == SpanState::Leading) == leading);
        spans.for_each(|span| picture.bar(span));
    }
    picture.flights();
    picture.notes();
    picture.labels();
    let height = picture.legend(width);
    picture.canvas.finish(title, (width, height))
}

fn colour(kind: &str) -> &'static str {
    match kind {
        "election" => BLUE,
        "ok" => ORANGE,
        "coordinator" => GREEN,
        "acquire" => PINK,
        "grant" => SKY,
        "refuse" | "refused" => RED,
        "release" | "farewell" | "will" | "unlock" | "adjust" => INK,
        "granted" | "stored" | "time" => "#8c5a2b",
        "inquire" | "inform" | "petition" | "request" | "write" | "poll" => "#7b5ea7",
        _ => "#9aa5b1",
    }
}

impl Picture<'_> {
    fn x(&self, column: usize) -> f64 {
        AXIS + self.pitch * (real(column) + 0.5)
    }

    fn axis(&mut self) {
        let heading = if self.scene.counts_delays() { "delays" } else { "time" };
        self.canvas.text((AXIS - 8.0, TOP - 30.0), heading, MUTED, Set::Right);
        let mut last = f64::MIN;
        for (&at_us, &y) in &self.timeline.heights {
            if y - last >= 1.5 * LINE && (!self.scene.counts_delays() || at_us % 1000 == 0) {
                self.canvas.text((AXIS - 8.0, y), &self.scene.time(at_us), MUTED, Set::Right);
                self.canvas.line(&[(AXIS, y), (self.edge, y)], FAINT, 0.7, false);
                last = y;
            }
        }
        for &y in &self.timeline.breaks {
            self.canvas.line(&[(AXIS - 30.0, y - 8.0), (AXIS - 30.0, y + 10.0)], MUTED, 1.0, true);
        }
    }

    fn members(&mut self) {
        for (column, id) in self.scene.trace.members.iter().enumerate() {
            let (x, name) = (self.x(column), id.to_string());
            let half = 9.0 + LETTER * real(name.len()) / 2.0;
            self.canvas.line(
                &[(x, TOP - 20.0), (x, self.timeline.bottom + 10.0)],
                MUTED,
                1.0,
                false,
            );
            self.canvas.bar((x - half, TOP - 42.0), (2.0 * half, 24.0), INK);
            self.canvas.text((x, TOP - 30.0), &name, "#fff", Set::BoldMiddle);
        }
    }

    fn bar(&mut self, span: &Span) {
        let (half, colour) = match span.state {
            SpanState::Leading => (4.0, GREEN),
            SpanState::Down => (8.0, "#cbd2d9"),
            SpanState::Paused => (8.0, "#f5d78e"),
        };
        let (x, y) = (self.x(self.scene.column(span.member)), self.timeline.y(span.from_us));
        let height = (self.timeline.y(span.to_us) - y).max(3.0);
        self.canvas.bar((x - half, y), (2.0 * half, height), colour);
    }

    /// Names each bar near its top, unless it is too short to have room.
    fn labels(&mut self) {
        let mut free = vec![0.0; self.scene.trace.members.len()];
        for span in &self.scene.spans {
            let column = self.scene.column(span.member);
            // Arrows leave from the very top of a bar that begins in the picture.
            let below = if span.from_us > self.scene.from_us { 24.0 } else { 10.0 };
            let (top, bottom) = (self.timeline.y(span.from_us), self.timeline.y(span.to_us));
            let y = (top + below).min(top.midpoint(bottom)).max(free[column]);
            if y < bottom || span.to_us == self.scene.to_us {
                let text = span_text(span);
                let x = self.x(column) + 11.0 + LETTER * real(text.len()) / 2.0;
                self.canvas.tag((x, y), &text, INK);
                free[column] = y + LINE;
            }
        }
    }

    /// Messages that travel together are drawn a little apart.
    fn flights(&mut self) {
        let (mut together, mut tags) = (BTreeMap::new(), Vec::new());
        let mut tagged = BTreeSet::new();
        for flight in &self.scene.flights {
            let route = (flight.from, flight.to, flight.sent_us, flight.due_us);
            let place = *together.entry(route).and_modify(|place| *place += 1).or_insert(0_u32);
            let shift = 5.0 * f64::from(place.min(4));
            let end = |id, at_us| (self.x(self.scene.column(id)), self.timeline.y(at_us) + shift);
            let (from, to) = (end(flight.from, flight.sent_us), end(flight.to, flight.due_us));
            // Half a column from the sender, where no member's line is.
            let part = self.pitch / 2.0 / (to.0 - from.0).abs().max(self.pitch);
            let at =
                (from.0 + part * (to.0 - from.0), from.1 + part * (to.1 - from.1) + 2.0 * shift);
            // A broadcast's arrows leave in a fan, so one label on each side serves them all.
            let fan = |text: &String| (flight.from, flight.sent_us, to.0 > from.0, text.clone());
            let text = cargo(flight).filter(|text| tagged.insert(fan(text)));
            tags.extend(text.map(|text| (at, text, colour(flight.kind))));
            arrow(&mut self.canvas, from, to, colour(flight.kind), flight.lost);
        }
        for (at, text, colour) in tags {
            self.canvas.tag(at, &text, colour);
        }
    }

    fn notes(&mut self) {
        for (y, note, line) in &self.timeline.lines {
            let (colour, set) = match note.kind {
                NoteKind::Fault => (INK, Set::Bold),
                NoteKind::Breach => (RED, Set::Bold),
                NoteKind::Check => ("#00785a", Set::Left),
                NoteKind::Event | NoteKind::Remark => (MUTED, Set::Left),
            };
            self.canvas.text((self.edge + MARGIN, *y), line, colour, set);
        }
        // A rule leads from the instant of each fault to its words, which may stand lower.
        for lines in self.timeline.lines.chunk_by(|a, b| std::ptr::eq(a.1, b.1)) {
            let (text_y, note, _) = lines[0];
            if matches!(note.kind, NoteKind::Fault | NoteKind::Breach) {
                let y = self.timeline.y(note.at_us);
                let rule = [(AXIS, y), (self.edge, y), (self.edge + 16.0, text_y)];
                self.canvas.line(&rule, MUTED, 0.8, true);
            }
        }
    }

    /// Lists the kinds that were drawn, with their counts, and gives the picture's height.
    fn legend(&mut self, width: f64) -> f64 {
        let (flights, delivered_only) = (&self.scene.flights, self.scene.trace.delivered_only);
        let counted = || flights.iter().filter(|flight| !(flight.lost && delivered_only));
        let sent = |kind| counted().filter(|flight| flight.kind == kind).count();
        let kinds = KINDS.map(|kind| (kind.to_uppercase(), sent(kind), colour(kind), false));
        let share = if delivered_only { "besides these" } else { "of these" };
        let lost = [(true, "to a dead member"), (false, "lost")].map(|(dead, fate)| {
            let count = flights.iter().filter(|it| it.lost && it.dead == dead).count();
            (format!("{share}, {fate}"), count, MUTED, true)
        });
        let (mut x, mut y) = (MARGIN, self.timeline.bottom + 40.0);
        for (name, count, colour, lost) in kinds.into_iter().chain(lost).filter(|it| it.1 > 0) {
            let text = format!("{name}: {count}");
            let length = 56.0 + 7.6 * real(text.len());
            if x + length > width {
                (x, y) = (MARGIN, y + 1.5 * LINE);
            }
            arrow(&mut self.canvas, (x, y), (x + if lost { 40.0 } else { 32.0 }, y), colour, lost);
            self.canvas.text((x + 38.0, y), &text, INK, Set::Left);
            x += length;
        }
        let shortened = !self.timeline.breaks.is_empty();
        let scale =
            shortened.then_some("Dashes between two times mark a wait that is not to scale.");
        for text in scale.into_iter().chain(self.scene.caveat.as_deref()) {
            y += 1.5 * LINE;
            self.canvas.text((MARGIN, y), text, MUTED, Set::Left);
        }
        y + MARGIN
    }
}

/// A lost message is dashed, and ends in a cross just short of its receiver.
fn arrow(canvas: &mut Canvas, from: Point, to: Point, colour: &str, lost: bool) {
    let length = (to.0 - from.0).hypot(to.1 - from.1).max(1.0);
    let (dx, dy) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
    let back = |by: f64, aside: f64| (to.0 - dx * by - dy * aside, to.1 - dy * by + dx * aside);
    if lost {
        let (x, y) = back(14.0, 0.0);
        canvas.line(&[from, (x, y)], colour, 1.3, true);
        canvas.line(&[(x - 4.0, y - 4.0), (x + 4.0, y + 4.0)], colour, 1.8, false);
        canvas.line(&[(x - 4.0, y + 4.0), (x + 4.0, y - 4.0)], colour, 1.8, false);
    } else {
        canvas.line(&[from, back(8.0, 0.0)], colour, 1.3, false);
        canvas.polygon(&[to, back(9.0, 3.5), back(9.0, -3.5)], colour);
    }
}
