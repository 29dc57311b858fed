//! Making sure that earlier leaders have stopped: by their word, by stop time, or by a shot.

mod account;
mod pair;
mod shot;

pub(crate) use account::Account;
pub(crate) use pair::{Pair, Stance};
use shot::Shot;
