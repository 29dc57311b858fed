//! A member's HTTP API, as `docs/api.md` and `openapi.json` describe it.

mod control;
mod events;
mod lab;
mod lane;
mod link;
mod metrics;
mod reply;
mod server;

use std::sync::Arc;

pub use events::Hub;
use http_body_util::{LengthLimitError, Limited};
use hustings_api::{Standing, is_known_host};
use hustings_core::State;
use hyper::body::{Body, Incoming};
use hyper::{HeaderMap, Method, Request, StatusCode};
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
        ("/message", _) => match member.lab.as_ref().filter(|lab| lab::is_plain(lab, &request)) {
            Some(lab) => lab::message(&member, lab, request).await,
            None => link::answer(&member, request).await,
        },
        (_, Door::LinkOnly) => Err(Refusal::not_found()),
        _ => api(&member, request).await,
    };
    outcome.unwrap_or_else(Refusal::into_reply)
}

async fn api(member: &Arc<Member>, request: Request<Incoming>) -> Result<Reply, Refusal> {
    // A connection gets one request a turn, so that no crowd makes a health check run out of time.
    tokio::task::yield_now().await;
    let path = request.uri().path();
    let reads = || match *request.method() {
        Method::GET | Method::HEAD | Method::OPTIONS => Ok(()),
        _ => Err(Refusal::wrong_method("GET, HEAD, OPTIONS")),
    };
    let known = is_rightly_named(member, request.headers());
    let misnamed = "call this member by an IP address, as localhost, or by its name in the file";
    if let Some((passes, standing)) = probe(member, path) {
        reads()?;
        let code = if passes { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        // Load balancers send any name, and need only the code.
        return Ok(if known {
            reply::json(code, &standing)
        } else {
            Refusal::new(code, misnamed).into_reply()
        });
    }
    match path {
        _ if !known => Err(Refusal::new(StatusCode::FORBIDDEN, misnamed)),
        _ if control::serves(member, path) => control::answer(member, request).await,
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

/// The verdict of a path that load balancers ask for, if it is one.
fn probe(member: &Member, path: &str) -> Option<(bool, Standing)> {
    let (elector, standing) = (&member.elector, member.standing());
    let passes = match path {
        "/" | "/leader" => standing.leading,
        "/follower" => {
            let follows = elector.state() == State::Follower && elector.leader().is_some();
            follows && elector.is_responsive() && member.tally().sickness.is_none()
        }
        "/health" => elector.is_responsive() && elector.state() != State::Crashed,
        _ => return None,
    };
    Some((passes, standing))
}

/// A web page can point its own name at this host, and only that name gives it away. An API that
/// is open to the network is called by names that the member cannot know, so it takes any.
fn is_rightly_named(member: &Member, headers: &HeaderMap) -> bool {
    let setup = member.setup();
    let is_own = || {
        let own = setup.config.member(setup.id).into_iter().flat_map(|own| &own.addresses);
        let names: Vec<_> = own.map(|address| address.endpoint().host.to_string()).collect();
        is_known_host(headers, names.iter().chain([&setup.doors.name]).map(String::as_str))
    };
    !(member.lab.is_some() || setup.doors.is_private()) || is_known_host(headers, []) || is_own()
}

/// A body that declares more than `limit` is refused before any of it is read.
fn limited(body: Incoming, limit: usize) -> Result<Limited<Incoming>, Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Refusal::too_long(limit));
    }
    Ok(Limited::new(body, limit))
}

fn unreadable(error: &(dyn std::error::Error + 'static), limit: usize) -> Refusal {
    if error.is::<LengthLimitError>() {
        return Refusal::too_long(limit);
    }
    Refusal::new(StatusCode::BAD_REQUEST, error)
}
