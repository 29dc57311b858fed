//! The requests that change something, and who may make them.

use hustings_api::is_foreign_page;
use hustings_core::{Force, MemberId, Request as Order, Term};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode, Uri};
use serde::Deserialize;
use serde_json::json;

use super::lab;
use super::reply::{self, Ids, Refusal, Reply, query};
use crate::daemon::{Member, patiently};

type Parser = fn(&Uri) -> Result<Order, Refusal>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Handover {
    to: Option<MemberId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Voters {
    members: Ids,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Floor {
    term: Term,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vouch {
    member: MemberId,
}

fn parser(path: &str) -> Option<Parser> {
    Some(match path {
        "/election" => |uri| query(uri).map(|Nothing {}| Order::Election),
        "/handover" => |uri| query(uri).map(|Handover { to }| Order::Handover { to }),
        "/pause" => |uri| query(uri).map(|Nothing {}| Order::Pause),
        "/resume" => |uri| query(uri).map(|Nothing {}| Order::Resume),
        "/force/form" => |uri| query(uri).map(|Nothing {}| Order::Force(Force::Form)),
        "/force/voters" => {
            |uri| query(uri).map(|q: Voters| Order::Force(Force::Voters(q.members.0)))
        }
        "/force/floor" => |uri| query(uri).map(|Floor { term }| Order::Force(Force::Floor(term))),
        "/force/vouch" => {
            |uri| query(uri).map(|Vouch { member }| Order::Force(Force::Vouch(member)))
        }
        _ => return None,
    })
}

pub fn serves(member: &Member, path: &str) -> bool {
    parser(path).is_some() || member.lab.is_some() && lab::PATHS.contains(&path)
}

pub async fn answer(member: &Member, request: Request<Incoming>) -> Result<Reply, Refusal> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        return Err(Refusal::wrong_method("POST"));
    }
    admit(member, &head)?;
    refuse_arguments_in(body).await?;
    match parser(head.uri.path()) {
        Some(parse) => patiently(member.elector.request(parse(&head.uri)?)).await?,
        None => lab::answer(member, &head.uri).await?,
    }
    Ok(reply::json(StatusCode::OK, &json!({ "ok": true })))
}

fn admit(member: &Member, Parts { headers, uri, .. }: &Parts) -> Result<(), Refusal> {
    if member.lab.is_some() {
        let why = "a page from another origin may not do this";
        let refusal = is_foreign_page(headers).then(|| Refusal::new(StatusCode::FORBIDDEN, why));
        return refusal.map_or(Ok(()), Err);
    }
    let offered = headers.get(AUTHORIZATION).map_or_default(AsRef::as_ref);
    let target = uri.path_and_query().map_or("", |target| target.as_str());
    let (mut gate, now) = (member.gate(), hustings::now());
    if gate.admit(now, &member.setup().keys, target, offered) {
        return Ok(());
    }
    let why = "this needs a credential derived from the cluster's key; the `hustings` command supplies it";
    let challenge = gate.challenge(now);
    Err(Refusal::new(StatusCode::UNAUTHORIZED, why).with_header(WWW_AUTHENTICATE, challenge))
}

/// A body such as `{"to": 2}` must not be passed over, for the request would then mean something
/// else. Many clients send `{}` for nothing.
async fn refuse_arguments_in(body: Incoming) -> Result<(), Refusal> {
    const LIMIT: usize = 64;
    let body = hustings_api::read_body(super::limited(body, LIMIT)?, LIMIT).await;
    match body.map_err(|error| super::unreadable(&*error, LIMIT))?.trim_ascii() {
        b"" | b"{}" => Ok(()),
        _ => Err(Refusal::new(StatusCode::BAD_REQUEST, "arguments go in the query, not in a body")),
    }
}
