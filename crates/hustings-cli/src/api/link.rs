//! `POST /message`, by which other members reach this one. The seal is the credential.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http_body_util::BodyExt;
use hustings::MAX_BODY;
use hustings_core::MAX_PACKET;
use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};

use super::reply::{self, Refusal, Reply};
use crate::daemon::Member;

/// How long a sender of junk or of a recording waits for its answer. So all the connections that
/// strangers can hold do not fill the queue into the protocol's thread, or keep this thread busy.
const PENALTY: Duration = Duration::from_millis(500);
/// How often a body may come again: by a member's other addresses, or on a second try.
const COPIES: u8 = 4;
/// The most packets in one body.
const MAX_BATCH: usize = MAX_BODY / (2 + MAX_PACKET);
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
    if !member.setup().doors.has_link() {
        return Err(Refusal::new(StatusCode::NOT_FOUND, "this member has no http:// address"));
    }
    let (mut body, mut packets) =
        (super::limited(request.into_body(), MAX_BODY)?, Packets::default());
    while let Some(piece) = body.frame().await {
        let piece = piece.map_err(|error| super::unreadable(&*error, MAX_BODY))?;
        packets.take(member, &piece.into_data().unwrap_or_default());
    }
    if packets.count == 0 || !packets.unfinished.is_empty() {
        // What is cut short is counted as junk.
        member.elector.deliver(&packets.unfinished);
    }
    if !packets.proven {
        tokio::time::sleep(PENALTY).await;
    }
    Ok(reply::empty())
}

/// Hands on each packet of a body once it is whole, so that no sender can have more than one held.
#[derive(Default)]
struct Packets {
    /// The start of the next packet, with its length.
    unfinished: Vec<u8>,
    count: usize,
    /// Whether the first was a member's. If not, it is enough to count, and to tell the operator
    /// of a wrong key; the rest are thrown away.
    proven: bool,
}

impl Packets {
    fn take(&mut self, member: &Member, mut bytes: &[u8]) {
        while !bytes.is_empty() && self.count < if self.proven { MAX_BATCH } else { 1 } {
            let length = |start: &[u8]| 2 + declared(start).min(MAX_PACKET);
            let missing = length(&self.unfinished) - self.unfinished.len();
            let (more, rest) = bytes.split_at(missing.min(bytes.len()));
            self.unfinished.extend_from_slice(more);
            bytes = rest;
            if self.unfinished.len() == length(&self.unfinished) {
                let packet = std::mem::take(&mut self.unfinished);
                self.proven = self.proven || is_from_member(member, &packet);
                self.count += 1;
                member.elector.deliver(&packet);
            }
        }
    }
}

/// Whether a body begins with a member's packet that has not come too often.
pub fn is_from_member(member: &Member, body: &[u8]) -> bool {
    let packet = body.get(2..2 + declared(body)).unwrap_or_default();
    let place = member.setup().keys.iter().find_map(|key| key.verify(packet));
    let streams = || STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
    place.is_some_and(|(stream, counter)| streams().expects(stream, counter))
}

/// The length that stands before a packet, or 0 until it has come.
fn declared(body: &[u8]) -> usize {
    body.first_chunk().map_or(0, |&length| u16::from_be_bytes(length).into())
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
