//! A singleton scheduler: every member could run the job, and each tick runs on one alone.
//!
//! `cargo run -p hustings --example scheduler` runs three members in memory and crashes the leader.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings::testing::Cluster;
use hustings::{Elector, Error, MemberId, Term};

const PERIOD: Duration = Duration::from_millis(50);

/// Stands for the database that the job writes to.
#[derive(Default)]
struct Ledger {
    highest_term: Term,
    runs: BTreeMap<u64, MemberId>,
}

impl Ledger {
    /// Records a tick once. The term keeps out a leader that froze between its check and its write.
    fn claim(&mut self, tick: u64, member: MemberId, term: Term) -> bool {
        self.highest_term = self.highest_term.max(term);
        let fresh = term == self.highest_term && !self.runs.contains_key(&tick);
        fresh && self.runs.insert(tick, member).is_none()
    }
}

/// What each member runs.
async fn schedule(elector: Elector, ledger: Arc<Mutex<Ledger>>) {
    while let Ok(lead) = elector.lead().await {
        let (id, term) = (elector.id(), lead.term());
        lead.run(async {
            // A new leader goes on from where the last one stopped.
            let next = ledger.lock().unwrap().runs.len() as u64;
            for tick in next..u64::MAX {
                if ledger.lock().unwrap().claim(tick, id, term) {
                    println!("tick {tick} ran on member {id} in term {term}");
                }
                tokio::time::sleep(PERIOD).await;
            }
        })
        .await;
    }
}

/// Gives who ran each tick.
#[tokio::main(flavor = "current_thread")]
async fn play() -> Result<Vec<MemberId>, Error> {
    let (cluster, ledger) = (Cluster::new(3)?, Arc::<Mutex<Ledger>>::default());
    for elector in cluster.electors() {
        tokio::spawn(schedule(elector.clone(), Arc::clone(&ledger)));
    }
    let runs = || ledger.lock().unwrap().runs.values().copied().collect::<Vec<_>>();
    while runs().len() < 5 {
        tokio::time::sleep(PERIOD).await;
    }
    let leader = runs()[4];
    println!("crashing member {leader}");
    cluster.crash(leader.0);
    while runs().iter().rev().take(5).any(|&member| member == leader) {
        tokio::time::sleep(PERIOD).await;
    }
    for elector in cluster.electors() {
        elector.shutdown().await?;
    }
    Ok(runs())
}

fn main() -> Result<(), Error> {
    play().map(drop)
}

#[test]
fn the_ticks_go_on_after_the_leader_crashes() {
    let runs = play().unwrap();
    assert!(runs.len() >= 10 && runs.last() != runs.get(4), "{runs:?}");
}

#[test]
fn the_ledger_refuses_a_repeat_and_an_old_leader() {
    let mut ledger = Ledger::default();
    let claims = [(0, 2), (0, 2), (1, 1), (1, 3)];
    let taken = claims.map(|(tick, term)| ledger.claim(tick, MemberId(1), Term(term)));
    assert_eq!(taken, [true, false, false, true]);
}
