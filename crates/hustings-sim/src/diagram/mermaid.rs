//! The diagram as Mermaid, which a Markdown page can hold.

use super::{COLUMNS, Scene, cargo, note_text, span_text};
use crate::SpanState;

pub(super) fn draw(scene: &Scene<'_>) -> String {
    let members = &scene.trace.members;
    let mut lines = vec!["sequenceDiagram".to_owned()];
    if !scene.trace.title.is_empty() {
        lines.push(format!("title {}", escape(&scene.trace.title)));
    }
    lines.extend(members.iter().map(|id| format!("participant m{id} as {id}")));
    let (first, last) = (members.first().copied(), members.last().copied());
    let all = format!("m{},m{}", first.unwrap_or_default(), last.unwrap_or_default());

    let mut timed = Vec::new();
    for note in &scene.notes {
        let unit = if scene.counts_delays() { "delay " } else { "" };
        let text = format!("({unit}{}) {}", scene.time(note.at_us), note_text(note));
        let text = textwrap::wrap(&text, COLUMNS)
            .iter()
            .map(|line| escape(line))
            .collect::<Vec<_>>()
            .join("<br/>");
        timed.push((note.at_us, format!("Note over {all}: {text}")));
    }
    for span in scene.spans.iter().filter(|span| span.to_us < scene.to_us) {
        let text = match span.state {
            SpanState::Leading => "stops leading",
            SpanState::Down => "up",
            SpanState::Paused => "no longer paused",
        };
        let at_us = span.to_us.max(span.from_us + 1);
        timed.push((at_us, format!("Note over m{}: {text}", span.member)));
    }
    for span in &scene.spans {
        timed.push((span.from_us, format!("Note over m{}: {}", span.member, span_text(span))));
    }
    for flight in &scene.flights {
        let (arrow, kind) = (if flight.lost { "--x" } else { "->>" }, flight.kind.to_uppercase());
        let cargo = cargo(flight).map_or_default(|text| format!(" {}", escape(&text)));
        timed.push((
            flight.sent_us,
            format!("m{}{arrow}m{}: {kind}{cargo}", flight.from, flight.to),
        ));
    }
    timed.sort_by_key(|&(at_us, _)| at_us);
    lines.extend(timed.into_iter().map(|(_, line)| line));
    lines.extend(scene.caveat.iter().map(|text| format!("Note over {all}: {text}")));
    lines.join("\n    ") + "\n"
}

/// Writes as a numbered entity whatever Mermaid, or the HTML that it makes, might act on.
fn escape(text: &str) -> String {
    let letter = |c: char| match c {
        _ if c.is_control() => " ".into(),
        _ if c.is_alphanumeric() || " .,-'?!()/=+".contains(c) => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    text.chars().map(letter).collect()
}
