//! Two plots side by side. Both axes are logarithmic, so a power of N shows as a slope.

use hustings_core::Algorithm;

use super::{Results, Row};
use crate::diagram::canvas::{BLUE, Canvas, FAINT, GREEN, INK, MUTED, ORANGE, Point, Set, real};

const WIDTH: f64 = 330.0;
const HEIGHT: f64 = 280.0;
const TOP: f64 = 76.0;
const BOTTOM: f64 = TOP + HEIGHT;

pub(super) fn draw(results: &Results) -> String {
    let mut canvas = Canvas::default();
    canvas.text((20.0, 24.0), &results.title, INK, Set::Title);
    panel(&mut canvas, 90.0, "Messages", &results.rows, |row| row.count.messages.total);
    panel(&mut canvas, 500.0, "Time, in message delays", &results.rows, |row| row.count.delays);
    for (algorithm, x) in Algorithm::ALL.into_iter().zip([270.0, 390.0, 510.0]) {
        let y = BOTTOM + 66.0;
        curve(&mut canvas, algorithm, &[(x, y), (x + 36.0, y)]);
        canvas.text((x + 46.0, y), algorithm.name(), INK, Set::Left);
    }
    canvas.finish(&results.title, (860.0, BOTTOM + 90.0))
}

fn panel(canvas: &mut Canvas, left: f64, name: &str, rows: &[Row], value: fn(&Row) -> u64) {
    let log = |number: u64| real(number.max(1)).log10();
    let size = |row: Option<&Row>| log(row.map_or(1, |row| row.nodes.into()));
    let (fewest, most) = (size(rows.first()), size(rows.last()));
    let decades = rows.iter().map(value).max().unwrap_or(0).max(1).ilog10() + 1;
    let x = |row: &Row| left + WIDTH * (size(Some(row)) - fewest) / (most - fewest).max(1e-6);
    let y = |number| BOTTOM - HEIGHT * log(number) / f64::from(decades);

    canvas.text((left, TOP - 18.0), name, INK, Set::Bold);
    for mark in (0..=decades).map(|decade| 10_u64.pow(decade)) {
        canvas.line(&[(left, y(mark)), (left + WIDTH, y(mark))], FAINT, 1.0, false);
        canvas.text((left - 10.0, y(mark)), &mark.to_string(), MUTED, Set::Right);
    }
    let mut last = f64::MIN;
    for row in rows {
        if x(row) - last >= 30.0 {
            last = x(row);
            canvas.line(&[(last, TOP), (last, BOTTOM)], FAINT, 1.0, false);
            canvas.text((last, BOTTOM + 14.0), &row.nodes.to_string(), MUTED, Set::Middle);
        }
    }
    canvas.text((left + WIDTH / 2.0, BOTTOM + 34.0), "members", MUTED, Set::Middle);
    for algorithm in Algorithm::ALL {
        let own = rows.iter().filter(|row| row.algorithm == algorithm);
        curve(canvas, algorithm, &own.map(|row| (x(row), y(value(row)))).collect::<Vec<_>>());
    }
}

/// The two rings often cost the same, so the later is drawn thin and dashed over the earlier.
fn curve(canvas: &mut Canvas, algorithm: Algorithm, points: &[Point]) {
    let (colour, width, dashed) = match algorithm {
        Algorithm::Bully => (BLUE, 2.0, false),
        Algorithm::Ring => (ORANGE, 3.5, false),
        Algorithm::ChangRoberts => (GREEN, 2.0, true),
    };
    canvas.line(points, colour, width, dashed);
    for &point in points {
        canvas.dot(point, colour);
    }
}
