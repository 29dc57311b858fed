//! The simulator's runs, as the page asks for them: lessons, exercises, comparisons and a student's own.

mod compare;
mod election;
mod exercises;
mod own;
mod recording;
mod story;

use std::sync::OnceLock;

use exercises::{EXERCISES, Exercise};
use hustings_api::Plain;
use hustings_sim::{LESSONS, Lesson};
pub use own::{CPU_SECONDS, MAX_REQUEST, MEMORY_MIB, REFUSED, Request, record};
use recording::{Sent, recording};
use serde::Serialize;
use serde_json::json;

use crate::page::{Ms, Recording};

/// A recording, with what the page needs in order to teach from it.
#[derive(Debug, Serialize)]
pub struct Run {
    #[serde(flatten)]
    recording: Recording<Sent>,
    /// Whether each message takes one delay, which is recorded as a millisecond.
    lockstep: bool,
    /// A lesson's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<&'static str>,
    /// An exercise shows what happens up to this time, and asks for the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pause: Option<Ms>,
}

impl From<Recording<Sent>> for Run {
    fn from(recording: Recording<Sent>) -> Self {
        Self { recording, lockstep: false, script: None, pause: None }
    }
}

/// Why a request has no answer.
#[derive(Debug)]
pub enum Problem {
    Unknown(String),
    Invalid(String),
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// The JSON for a `GET` under `/api/`.
pub fn answer(path: &str, query: &str) -> Result<String, Problem> {
    let unknown = |what: &str, name: &str| {
        Problem::Unknown(format!(
            "there is no {what} \"{}\"; choose one from the list",
            Plain(name)
        ))
    };
    Ok(match path.split_once('/').unwrap_or((path, "")) {
        ("lessons", "") => {
            let entry = |it: &Lesson| json!({ "name": it.name, "title": it.title(), "topic": it.topic, "question": it.question });
            to_json(&LESSONS.iter().map(entry).collect::<Vec<_>>())
        }
        ("lessons", name) => to_json(lesson(name).ok_or_else(|| unknown("lesson", name))?),
        ("exercises", "") => {
            let entry =
                |it: &Exercise| json!({ "name": it.name, "title": it.title, "topic": it.topic() });
            to_json(&EXERCISES.iter().map(entry).collect::<Vec<_>>())
        }
        ("exercises", name) => {
            let exercise = EXERCISES.iter().find(|it| it.name == name);
            let exercise = exercise.ok_or_else(|| unknown("exercise", name))?;
            to_json(&exercise.run().map_err(Problem::Invalid)?)
        }
        ("compare", "") => to_json(&compare::compare(query).map_err(Problem::Invalid)?),
        _ => return Err(unknown("recording", path)),
    })
}

/// Each request that the static site answers, with its answer.
pub fn recorded() -> impl Iterator<Item = (String, String)> {
    let lists = ["lessons", "exercises"].map(String::from);
    let lessons = LESSONS.iter().map(|it| format!("lessons/{}", it.name));
    let exercises = EXERCISES.iter().map(|it| format!("exercises/{}", it.name));
    let comparisons = compare::recorded().map(|query| format!("compare?{query}"));
    lists.into_iter().chain(lessons).chain(exercises).chain(comparisons).map(|request| {
        let (path, query) = request.split_once('?').unwrap_or((&request, ""));
        let json = answer(path, query).expect("a built-in request has an answer");
        (request, json)
    })
}

/// A lesson always plays the same, so it is played once.
fn lesson(name: &str) -> Option<&'static Run> {
    static PLAYED: [OnceLock<Run>; LESSONS.len()] = [const { OnceLock::new() }; LESSONS.len()];
    let (lesson, played) = LESSONS.iter().zip(&PLAYED).find(|(lesson, _)| lesson.name == name)?;
    Some(played.get_or_init(|| {
        let mut recording = recording(&lesson.trace(None));
        // A lesson's expectations are there for its tests. The class has the narration.
        recording.notes.retain(|note| note.kind != "check");
        Run { script: Some(lesson.text), ..recording.into() }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lesson_opens_with_a_leader_and_its_lines_lead_to_those_who_lead_at_its_end() {
        for it in LESSONS {
            let (recording, trace) = (&lesson(it.name).unwrap().recording, it.trace(None));
            assert_eq!(recording.opening.leaders().len(), 1, "{}", it.name);
            for member in &recording.opening.members {
                let mut own = recording.notes.iter().filter(|note| note.member == Some(member.id));
                let look = own.rfind(|note| note.becomes.is_some()).and_then(|note| note.becomes);
                let leads = trace.spans.iter().any(|span| {
                    (span.member, span.state, span.to_us)
                        == (member.id, hustings_sim::SpanState::Leading, trace.end_us)
                });
                let is_shown = look.unwrap_or(member.look) == crate::page::Look::Leader;
                // A job that cannot be killed acts on, though its member has resigned.
                assert!(
                    is_shown == leads || it.name == "stuck-leader",
                    "{}: {}",
                    it.name,
                    member.id
                );
            }
        }
    }

    #[test]
    fn lessons_show_overlaps_and_shots_where_they_happen() {
        let timeline = |name| lesson(name).unwrap().recording.timeline.as_ref().unwrap();
        assert_ne!(timeline("split-brain").overlaps, []);
        assert_eq!(timeline("split-brain-quorum").overlaps, []);
        assert!(timeline("fencing").marks.iter().any(|mark| mark.text.starts_with("fenced by")));
        assert!(LESSONS.iter().all(|lesson| !timeline(lesson.name).reigns.is_empty()));
    }
}
