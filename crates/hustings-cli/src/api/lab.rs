//! The faults and switches that `--lab` allows.

use hustings::{Cut, Lab, Tuning};
use hustings_api::LabTiming;
use hustings_core::{Algorithm, Denial, Timing};
use hyper::{StatusCode, Uri};
use serde::Deserialize;

use super::control::Nothing;
use super::reply::{Ids, Refusal, query};
use crate::daemon::{Member, patiently};

pub const PATHS: [&str; 5] = ["/crash", "/recover", "/cut", "/heal", "/settings"];

/// Changes to a lab member's settings. What is `None` stays as it is.
#[derive(Clone, Copy)]
pub struct Switches {
    pub algorithm: Option<Algorithm>,
    pub timing: Option<LabTiming>,
    pub quorum: Option<bool>,
}

impl Switches {
    pub async fn apply(self, member: &Member) -> Result<(), hustings::Error> {
        let Self { algorithm, timing, quorum } = self;
        if algorithm.is_none() && timing.is_none() && quorum.is_none() {
            return Ok(());
        }
        let textbook = timing.map(|timing| timing == LabTiming::Classroom);
        let file = member.setup().config.timing;
        let timing = textbook.map(|slow| if slow { Timing::classroom() } else { file });
        patiently(member.elector.lab(Lab::Tune(Tuning { algorithm, timing, quorum, textbook })))
            .await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    algorithm: Option<String>,
    timing: Option<LabTiming>,
    quorum: Option<Position>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Position {
    #[serde(alias = "true")]
    On,
    #[serde(alias = "false")]
    Off,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Links {
    members: Option<Ids>,
    #[serde(default)]
    direction: Direction,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Direction {
    #[default]
    Both,
    In,
    Out,
}

impl Links {
    /// With no members named, the links to all the others.
    fn of(self, member: &Member) -> Result<Cut, hustings::Error> {
        let setup = member.setup();
        let all = || setup.config.members.iter().map(|listed| listed.id).collect();
        let mut ids = self.members.map_or_else(all, |ids| ids.0);
        if let Some(unknown) = ids.iter().find(|id| setup.config.member(**id).is_none()) {
            return Err(hustings::Error::Denied(Denial::UnknownMember(*unknown)));
        }
        ids.retain(|id| *id != setup.id);
        let unless = |other| if self.direction == other { Vec::new() } else { ids.clone() };
        Ok(Cut { to: unless(Direction::In), from: unless(Direction::Out) })
    }
}

pub async fn answer(member: &Member, uri: &Uri) -> Result<(), Refusal> {
    let fault = match uri.path() {
        "/crash" => query(uri).map(|Nothing {}| Lab::Crash)?,
        "/recover" => query(uri).map(|Nothing {}| Lab::Recover)?,
        "/cut" => Lab::Cut(query::<Links>(uri)?.of(member)?),
        "/heal" => Lab::Mend(query::<Links>(uri)?.of(member)?),
        _ => {
            let Settings { algorithm, timing, quorum } = query(uri)?;
            let algorithm = algorithm.map(|name| name.parse()).transpose();
            let algorithm =
                algorithm.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))?;
            let quorum = quorum.map(|position| position == Position::On);
            return Ok(Switches { algorithm, timing, quorum }.apply(member).await?);
        }
    };
    Ok(patiently(member.elector.lab(fault)).await?)
}
