//! The faults and switches that `--lab` allows.

use hustings::Cut;
use hustings_api::{LabTiming, is_foreign_page};
use hustings_core::Denial;
use hustings_lab::{LabMember, MAX_MESSAGE, Switches};
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::{Method, Request, StatusCode, Uri};
use serde::Deserialize;
use serde_json::json;

use super::control::Nothing;
use super::reply::{self, Ids, Refusal, Reply, query};
use crate::daemon::{Member, patiently};

pub const PATHS: [&str; 5] = ["/crash", "/recover", "/cut", "/heal", "/settings"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    algorithm: Option<String>,
    timing: Option<LabTiming>,
    quorum: Option<Position>,
    textbook: Option<Position>,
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

impl Settings {
    fn switches(self) -> Result<Switches, Refusal> {
        let algorithm = self.algorithm.map(|name| name.parse()).transpose();
        let algorithm = algorithm.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))?;
        let classroom = self.timing.map(|timing| timing == LabTiming::Classroom);
        let [quorum, textbook] = [self.quorum, self.textbook].map(|it| Some(it? == Position::On));
        Ok(Switches { algorithm, classroom, quorum }.over(Switches::textbook(textbook)))
    }
}

pub async fn answer(member: &Member, uri: &Uri) -> Result<(), Refusal> {
    let lab = member.lab.as_ref().ok_or_else(Refusal::not_found)?;
    let done = match uri.path() {
        "/crash" => query(uri).map(|Nothing {}| lab.harness().crash())?,
        "/recover" => query(uri).map(|Nothing {}| lab.harness().recover())?,
        "/cut" => lab.harness().cut(query::<Links>(uri)?.of(member)?),
        "/heal" => lab.harness().mend(query::<Links>(uri)?.of(member)?),
        _ => return Ok(patiently(lab.switch(query::<Settings>(uri)?.switches()?)).await?),
    };
    Ok(patiently(done).await?)
}

/// Whether a request to `/message` is for the textbook engine. A sealed body is never of such a
/// type, though curl's is by default.
pub fn is_plain(lab: &LabMember, request: &Request<Incoming>) -> bool {
    let kind = request.headers().get(CONTENT_TYPE).map_or_default(AsRef::<[u8]>::as_ref);
    let plain = [b"application/json".as_slice(), b"application/x-www-form-urlencoded"];
    lab.is_textbook() || plain.iter().any(|plain| kind.starts_with(plain))
}

/// `POST /message` in plain JSON.
pub async fn message(
    member: &Member,
    lab: &LabMember,
    request: Request<Incoming>,
) -> Result<Reply, Refusal> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        return Err(Refusal::wrong_method("POST"));
    }
    if is_foreign_page(&head.headers) || !super::is_rightly_named(member, &head.headers) {
        let why = "a page from another origin, or under another host name, may not do this";
        return Err(Refusal::new(StatusCode::FORBIDDEN, why));
    }
    let body = hustings_api::read_body(super::limited(body, MAX_MESSAGE)?, MAX_MESSAGE).await;
    let body = body.map_err(|error| super::unreadable(&*error, MAX_MESSAGE))?;
    if !lab.is_textbook() {
        let why = "this member runs the safe protocol, whose messages are sealed; for plain JSON, \
                   POST /settings?textbook=on to each member";
        return Err(Refusal::new(StatusCode::CONFLICT, why));
    }
    lab.deliver(&body).map_err(|(status, why)| Refusal::new(status, why))?;
    Ok(reply::json(StatusCode::OK, &json!({ "ok": true })))
}
