//! `POST /message`, by which other members reach this one. The seal is the credential.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::{Method, Request};

use super::reply::{self, Refusal, Reply};
use crate::daemon::Member;

/// How long a sender of junk or of a recording waits for its answer. So all the connections that
/// strangers can hold do not fill the queue into the protocol's thread, or keep this thread busy.
const PENALTY: Duration = Duration::from_millis(500);
/// How often a body may come again: by a member's other addresses, or on a second try.
const COPIES: u8 = 4;
/// When this many streams are remembered, all are forgotten.
const MAX_STREAMS: usize = 4096;

static STREAMS: Mutex<Streams> = Mutex::new(Streams(BTreeMap::new()));

/// For each stream, its newest counter and how many repeats may still come. This only spares the
/// protocol's thread, whose own check decides what is taken.
struct Streams(BTreeMap<[u8; 16], (u64, u8)>);

impl Streams {
    fn expects(&mut self, stream: [u8; 16], counter: u64) -> bool {
        if self.0.len() == MAX_STREAMS {
            self.0.clear();
        }
        let (newest, repeats) = self.0.entry(stream).or_insert((counter, 1 + COPIES));
        if counter > *newest {
            (*newest, *repeats) = (counter, repeats.saturating_add(1 + COPIES));
        }
        repeats.checked_sub(1).map(|left| *repeats = left).is_some()
    }
}

pub async fn answer(member: &Member, request: Request<Incoming>) -> Result<Reply, Refusal> {
    if request.method() != Method::POST {
        return Err(Refusal::wrong_method("POST"));
    }
    let body = super::read_body(request.into_body(), hustings::MAX_BODY).await?;
    if is_from_member(member, &body) {
        member.elector.deliver(&body);
    } else {
        // One packet is enough to count, and to tell the operator of a wrong key.
        member.elector.deliver(first(&body));
        drop(body);
        tokio::time::sleep(PENALTY).await;
    }
    Ok(reply::empty())
}

/// Whether a body begins with a member's packet that has not come too often.
pub fn is_from_member(member: &Member, body: &[u8]) -> bool {
    let packet = first(body).get(2..).unwrap_or_default();
    let place = member.setup().keys.iter().find_map(|key| key.verify(packet));
    let streams = || STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
    place.is_some_and(|(stream, counter)| streams().expects(stream, counter))
}

/// The first packet, with its length.
fn first(body: &[u8]) -> &[u8] {
    let length = body.first_chunk().map_or(0, |&length| u16::from_be_bytes(length));
    body.get(..2 + usize::from(length)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_are_expected_and_a_recording_is_not_and_spoils_nothing_new() {
        let mut streams = Streams(BTreeMap::new());
        let mut expected =
            |stream, counter| (0..1000).filter(|_| streams.expects([stream; 16], counter)).count();
        assert_eq!([expected(1, 7), expected(1, 6), expected(1, 8), expected(2, 0)], [5, 0, 5, 5]);
    }
}
