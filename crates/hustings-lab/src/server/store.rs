//! The requests under `/api/store`, where the sample jobs write.

use std::fmt::Write;

use hustings_core::{MemberId, Term};
use serde::Deserialize;

use super::api::{bad, conflict, json, parse};
use super::{Refusal, Reply, TEXT, not_found, whole};
use crate::Lab;
use crate::store::{Opening, Summary};

/// How many of the latest writes the text shows.
const SHOWN: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    member: MemberId,
    term: Term,
    session: Option<u64>,
    seat: Option<u32>,
}

pub fn post(lab: &Lab, verb: &str, query: &str) -> Result<Reply, Refusal> {
    let Query { member, term, session, seat } = parse(query)?;
    if !lab.peers.contains_key(&member) {
        return Err(bad(format!("there is no member {member}")));
    }
    match (verb, session.zip(seat)) {
        ("open", _) => Ok(json(&lab.board().store.open(term))),
        ("write", Some((session, seat))) => {
            let write = lab.board().store.write(lab.now(), member, term, Opening { session, seat });
            write.as_ref().map(json).ok_or_else(|| conflict("the store was emptied; open it again"))
        }
        ("write", None) => Err(bad("a write needs a seat, and the session that store/open gave")),
        _ => Err(not_found()),
    }
}

/// The latest writes, and a last line with the totals.
pub fn text(lab: &Lab) -> Reply {
    let Summary { conflicts, refused, writes, .. } = lab.board().store.summary.clone();
    let mut text = String::new();
    for write in writes.iter().skip(writes.len().saturating_sub(SHOWN)) {
        let _ = writeln!(text, "{:7.3} s  member {} {write}", write.at / 1000.0, write.member);
    }
    let _ = writeln!(
        text,
        "ok: seats sold twice in the plain store: {conflicts}; writes refused by the fenced store: {refused}"
    );
    whole(TEXT, text)
}
