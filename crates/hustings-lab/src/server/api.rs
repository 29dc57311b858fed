//! The requests under `/api/`. Commands answer in plain text, for people and for scripts.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use hustings_api::Plain;
use hustings_core::Listed;
use hyper::StatusCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use super::stream::Told;
use super::{Refusal, Reply, TEXT, flowing, not_found, whole};
use crate::Lab;
use crate::command::{Command, Query};
use crate::lab::Mode;
use crate::page::Look;
use crate::scenario::{Director, Scenario};

/// A waiting command sends an empty line this often, so that its connection is kept.
const KEEP_ALIVE: Duration = Duration::from_secs(4);

pub fn json(value: &impl Serialize) -> Reply {
    whole("application/json", serde_json::to_vec(value).unwrap_or_default())
}

pub fn bad(cause: impl std::fmt::Display) -> Refusal {
    (StatusCode::BAD_REQUEST, Plain(&cause.to_string()).to_string())
}

pub fn conflict(cause: impl Into<String>) -> Refusal {
    (StatusCode::CONFLICT, cause.into())
}

pub fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Refusal> {
    serde_urlencoded::from_str(query).map_err(bad)
}

pub fn get(lab: &Lab, path: &[&str]) -> Result<Reply, Refusal> {
    match *path {
        ["status"] => Ok(whole(TEXT, status(lab))),
        ["store"] => Ok(super::store::text(lab)),
        ["state"] => Ok(json(&Told::default().update(lab))),
        ["elections", id] => {
            let recording = id.parse().ok().and_then(|id| lab.board().elections.recording(id));
            recording
                .as_ref()
                .map(json)
                .ok_or((StatusCode::NOT_FOUND, "that election is no longer kept".into()))
        }
        _ => Err(not_found()),
    }
}

pub async fn post(lab: Arc<Lab>, path: &[&str], query: &str) -> Result<Reply, Refusal> {
    if lab.mode() == Mode::Monitor {
        let unseen = lab.scene().members.iter().all(|member| member.look == Look::Lost);
        let cause = if unseen {
            "no member answers"
        } else {
            "this is only a monitor, since the members do not run with --lab"
        };
        return Err((StatusCode::FORBIDDEN, cause.into()));
    }
    if let ["store", verb] = *path {
        return super::store::post(&lab, verb, query);
    }
    let query: Query = parse(query)?;
    let (lines, reader) = mpsc::channel(64);
    if let ["scenario", name] = *path {
        let scenario: Scenario = name.parse().map_err(bad)?;
        let stage = lab
            .stage
            .clone()
            .try_lock_owned()
            .map_err(|_| conflict("a scenario is running already"))?;
        tokio::spawn(async move {
            let director = Director::new(&lab, lines);
            let outcome = director.play(scenario).await;
            drop(stage);
            director.conclude(outcome).await;
        });
        return Ok(narrate(reader));
    }
    let command = Command::parse(path, &query, &lab.scene()).map_err(bad)?;
    let began = lab.now();
    // A task of its own finishes the command even if the client leaves.
    let (ran, outcome) = tokio::sync::oneshot::channel();
    let text = command.describe();
    tokio::spawn(async move {
        let outcome = command.run(&lab).await;
        let waits = query.wait && outcome.is_ok();
        if ran.send(outcome).is_ok() && waits {
            let director = Director::new(&lab, lines).since(began);
            director.conclude(director.settle(&command).await).await;
        }
    });
    outcome.await.map_err(|_| conflict("the dashboard is stopping"))?.map_err(conflict)?;
    Ok(if query.wait { narrate(reader) } else { whole(TEXT, text + "\n") })
}

fn narrate(lines: mpsc::Receiver<String>) -> Reply {
    let next = |mut lines: mpsc::Receiver<String>| async move {
        let line =
            tokio::time::timeout(KEEP_ALIVE, lines.recv()).await.unwrap_or(Some("\n".into()));
        Some((line?, lines))
    };
    flowing(TEXT, futures_util::stream::unfold(lines, next))
}

/// A table of the members, and a last line that says whether exactly one leads.
fn status(lab: &Lab) -> String {
    let scene = lab.scene();
    let mut text = "member  state      follows  term\n".to_owned();
    for member in &scene.members {
        let look = format!("{:?}", member.look).to_lowercase();
        let follows = member.follows.map_or("-".into(), |id| id.to_string());
        let why = Plain(member.why.as_deref().unwrap_or_default());
        let line = format!("{:<7} {look:<10} {follows:<8} {:<5} {why}", member.id, member.term);
        let _ = writeln!(text, "{}", line.trim_end());
    }
    for member in &scene.members {
        let cut: Vec<_> =
            scene.cuts.iter().filter(|cut| cut.0 == member.id).map(|cut| cut.1).collect();
        if !cut.is_empty() {
            let _ = writeln!(text, "cut: from {} to {}", member.id, Listed(&cut));
        }
    }
    for member in &scene.members {
        for mistake in &member.mistakes {
            let _ = writeln!(text, "{:<7} {}", member.id.0, Plain(mistake));
        }
    }
    let _ = match &scene.leaders()[..] {
        [] => writeln!(text, "failed: no member is seen to lead"),
        [leader] => writeln!(text, "ok: member {leader} leads"),
        leaders => writeln!(text, "failed: {} all lead", Listed(leaders)),
    };
    text
}
