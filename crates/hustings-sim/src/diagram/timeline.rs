//! Gives each instant a height. Elections take milliseconds and leases seconds, so bursts of
//! messages are drawn to scale and the waits between them are shortened.

use std::collections::BTreeMap;

use super::canvas::real;
use super::{COLUMNS, Scene, note_text};
use crate::Note;

/// The height of a typical message's flight.
const FLIGHT: f64 = 40.0;
/// The height of a run that is all to scale, since it has no arrows.
const WHOLE: f64 = 640.0;
/// The height of a line of text.
pub(super) const LINE: f64 = 16.0;

struct Scale {
    /// A typical flight, in microseconds.
    typical: f64,
    /// Its height.
    flight: f64,
    /// A wait longer than this many flights is shortened to the height of one.
    long: f64,
}

impl Scale {
    fn new(scene: &Scene<'_>) -> Self {
        let mut times: Vec<_> = scene.flights.iter().map(|it| it.due_us - it.sent_us).collect();
        times.sort_unstable();
        let whole = real(scene.to_us - scene.from_us).max(1.0);
        let (typical, flight, long) = match times.get(times.len() / 2) {
            _ if scene.counts_delays() && whole < 8000.0 => (1000.0, 1.5 * FLIGHT, f64::MAX),
            _ if scene.counts_delays() => (1000.0, FLIGHT, f64::MAX),
            Some(&median) => (real(median.max(1)), FLIGHT, 1.5),
            None => (whole, WHOLE, f64::MAX),
        };
        Self { typical, flight, long }
    }
}

pub(super) struct Timeline<'a> {
    /// The height of each instant at which something is drawn.
    pub heights: BTreeMap<u64, f64>,
    /// The middle of each shortened wait.
    pub breaks: Vec<f64>,
    /// Each line of each note, with its height.
    pub lines: Vec<(f64, &'a Note, String)>,
    pub bottom: f64,
}

impl<'a> Timeline<'a> {
    pub fn new(scene: &Scene<'a>, top: f64) -> Self {
        let Scale { typical, flight, long } = Scale::new(scene);
        let mut heights: BTreeMap<_, _> = (scene.flights.iter())
            .flat_map(|flight| [flight.sent_us, flight.due_us])
            .chain(scene.spans.iter().flat_map(|span| [span.from_us, span.to_us]))
            .chain(scene.notes.iter().map(|note| note.at_us))
            .chain([scene.from_us, scene.to_us])
            .chain(
                (scene.from_us..=scene.to_us).step_by(1000).take_while(|_| scene.counts_delays()),
            )
            .map(|at_us| (at_us, 0.0))
            .collect();
        let (mut breaks, mut lines) = (Vec::new(), Vec::new());
        let mut notes = scene.notes.iter().peekable();
        // `free` is the first height that no note has taken.
        let (mut y, mut free, mut last_us) = (top, top, scene.from_us);
        for (&at_us, height) in &mut heights {
            let (before, wait) = (y, real(at_us - last_us) / typical);
            y = if wait > long { (y + flight).max(free + LINE / 2.0) } else { y + flight * wait };
            if notes.peek().is_some_and(|note| note.at_us == at_us) {
                y = y.max(free);
                free = y;
            }
            while let Some(&note) = notes.next_if(|note| note.at_us == at_us) {
                for line in textwrap::wrap(&note_text(note), COLUMNS) {
                    lines.push((free, note, line.into_owned()));
                    free += LINE;
                }
            }
            breaks.extend((wait > long).then(|| before.midpoint(y)));
            (*height, last_us) = (y, at_us);
        }
        Self { heights, breaks, lines, bottom: y.max(free - LINE) }
    }

    /// The height of an instant of the scene.
    pub fn y(&self, at_us: u64) -> f64 {
        self.heights[&at_us]
    }
}
