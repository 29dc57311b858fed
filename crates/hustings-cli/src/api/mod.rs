//! A member's HTTP API, as `docs/api.md` and `openapi.json` describe it.

mod control;
mod events;
mod lab;
mod metrics;
mod reply;
mod server;

use std::sync::Arc;

pub use events::Hub;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hustings_core::State;
use hyper::body::{Body, Bytes, Incoming};
use hyper::{Method, Request, StatusCode};
pub use lab::Switches;
pub use server::{Doors, Server};

use self::reply::{Refusal, Reply};
use crate::daemon::Member;

/// What a connection may ask, by the address at which it arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Door {
    Api,
    /// The HTTP link's address is open to other hosts even when the API is not.
    LinkOnly,
}

async fn answer(member: Arc<Member>, door: Door, request: Request<Incoming>) -> Reply {
    let outcome = match (request.uri().path(), door) {
        ("/message", _) => message(&member, request).await,
        (_, Door::LinkOnly) => Err(Refusal::not_found()),
        (path, Door::Api) if control::serves(&member, path) => {
            control::answer(&member, request).await
        }
        _ => read(&member, request).await,
    };
    outcome.unwrap_or_else(Refusal::into_reply)
}

async fn read(member: &Arc<Member>, request: Request<Incoming>) -> Result<Reply, Refusal> {
    let reads = || match *request.method() {
        Method::GET | Method::HEAD | Method::OPTIONS => Ok(()),
        _ => Err(Refusal::wrong_method("GET, HEAD, OPTIONS")),
    };
    let elector = &member.elector;
    let verdict = |test: &dyn Fn(bool) -> bool| {
        let standing = member.standing();
        let code =
            if test(standing.leading) { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        reads().map(|()| reply::json(code, &standing))
    };
    match request.uri().path() {
        "/" | "/leader" => verdict(&|leading| leading),
        "/follower" => verdict(&|_| {
            let follows = elector.state() == State::Follower && elector.leader().is_some();
            follows && elector.is_responsive() && member.tally().sickness.is_none()
        }),
        "/health" => verdict(&|_| elector.is_responsive() && elector.state() != State::Crashed),
        "/status" => {
            reads()?;
            Ok(reply::json(StatusCode::OK, &member.view().await?))
        }
        "/metrics" => {
            reads()?;
            Ok(reply::whole(metrics::CONTENT_TYPE, metrics::render(member, &member.view().await?)))
        }
        "/events" => {
            reads()?;
            events::subscribe(member, reply::query(request.uri())?).await
        }
        "/openapi.json" => {
            reads().map(|()| reply::whole(reply::JSON, include_str!("openapi.json")))
        }
        _ => Err(Refusal::not_found()),
    }
}

/// The seal is the credential here. The answer is the same whether or not it opens.
async fn message(member: &Member, request: Request<Incoming>) -> Result<Reply, Refusal> {
    if request.method() != Method::POST {
        return Err(Refusal::wrong_method("POST"));
    }
    member.elector.deliver(&read_body(request.into_body(), hustings::MAX_BODY).await?);
    Ok(reply::empty())
}

/// A body that declares more than `limit` is refused before any of it is read.
async fn read_body(body: Incoming, limit: usize) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Refusal::too_long(limit));
    }
    match Limited::new(body, limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Refusal::too_long(limit)),
        Err(error) => Err(Refusal::new(StatusCode::BAD_REQUEST, error)),
    }
}
