//! The last will (R6): the warden releases the seat of a node that has died.

use std::io;

use hustings_core::Loss;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::backend::{Backend, LULL};
use super::record::{Record, decode, encode};
use super::{Work, block_on, open};
use crate::config::Arbiter;

/// Begins the text of an errand for an arbiter.
pub const ERRAND: &str = "arbiter ";

/// It names the files that hold passwords and keys, and holds none of them. It may hold a token.
#[derive(Serialize, Deserialize)]
pub struct Errand {
    arbiter: Arbiter,
    record: Record,
    claim: Value,
}

impl Errand {
    pub fn write(arbiter: &Arbiter, record: Record, claim: Value) -> String {
        format!("{ERRAND}{}", encode(&Self { arbiter: arbiter.clone(), record, claim }))
    }
}

impl Work for &Errand {
    type Output = io::Result<()>;

    fn with(self, backend: impl Backend) -> io::Result<()> {
        let held = &self.record;
        let ended = Record { ended: Some(Loss::Will), ..*held };
        backend.adopt(self.claim.clone());
        let outcome = block_on(async {
            if backend.release(held, &ended).await.is_err() {
                backend.release(held, &ended).await?;
            }
            tokio::time::sleep(LULL).await;
            backend.leave(held.ticket.id, held.ticket.boot).await?;
            backend.withdraw().await;
            super::net::Result::Ok(())
        });
        outcome?.map_err(io::Error::other)
    }
}

/// Releases the one leadership that `text` names, if the arbiter still has it on record.
pub fn run_errand(text: &str) -> io::Result<()> {
    let errand: Option<Errand> = text.strip_prefix(ERRAND).and_then(decode);
    let errand = errand.ok_or_else(|| io::Error::other("this is not a last will"))?;
    open(&errand.arbiter, &errand).map_err(io::Error::other)?
}
