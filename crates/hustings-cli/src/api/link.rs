//! `POST /message`, by which other members reach this one. The seal is the credential.

use std::time::Duration;

use hyper::body::Incoming;
use hyper::{Method, Request};

use super::reply::{self, Refusal, Reply};
use crate::daemon::Member;

/// How long a sender without the key waits for its answer. So all the connections that strangers
/// can hold do not fill the queue into the protocol's thread, or keep this thread busy.
const PENALTY: Duration = Duration::from_millis(500);

pub async fn answer(member: &Member, request: Request<Incoming>) -> Result<Reply, Refusal> {
    if request.method() != Method::POST {
        return Err(Refusal::wrong_method("POST"));
    }
    let body = super::read_body(request.into_body(), hustings::MAX_BODY).await?;
    let length = body.first_chunk().map_or(0, |&length| u16::from_be_bytes(length));
    let first = body.get(..2 + usize::from(length)).unwrap_or_default();
    let packet = first.get(2..).unwrap_or_default();
    if member.setup().keys.iter().any(|key| key.opens(packet)) {
        member.elector.deliver(&body);
        // A recording opens too, so each connection gets one request a turn.
        tokio::task::yield_now().await;
    } else {
        // One packet is enough to count, and to tell the operator of a wrong key.
        member.elector.deliver(first);
        drop(body);
        tokio::time::sleep(PENALTY).await;
    }
    Ok(reply::empty())
}
