//! The lease, which makes a nominee leader. P1 and P2 rest on this module alone.

mod candidate;
mod inquiry;
mod leader;
mod ledger;
mod rounds;
mod voter;

pub(crate) use candidate::Candidate;
pub(crate) use inquiry::{Findings, Inquiry};
pub(crate) use leader::{Leader, Stage};
pub(crate) use ledger::Ledger;
pub(crate) use rounds::{Bid, Rounds};
pub(crate) use voter::Voter;
