//! Tests of the core's own parts. The simulator tests whole clusters.

mod model;
mod presence;
mod seal;
mod settings;
mod timing;
mod wire;

use hustings_core::{Boot, Key, MemberId, Sealer, Term, Ticket};
use proptest::test_runner::{Config, RngSeed};

const TICKET: Ticket = Ticket { term: Term(7), id: MemberId(1), boot: Boot(0xB007) };

fn sealer(id: u32, entropy: u8) -> Sealer {
    Sealer::new(MemberId(id), &Key::new([1; 32]), &[], [entropy; 32])
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
