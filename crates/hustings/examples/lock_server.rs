//! A central lock server: the leader grants the lock, and its successor takes over safely.
//!
//! `cargo run -p hustings --example lock_server` runs three servers and four clients in memory, and
//! crashes the leader. Channels stand for the network between clients and servers.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use hustings::testing::Cluster;
use hustings::{Elector, Error, Lead, Term};

/// A lock lapses after this long, so that a dead client does not keep it.
const LOCK_TIME: Duration = Duration::from_millis(300);
const MOMENT: Duration = Duration::from_millis(5);
const ROUNDS: usize = 80;

/// Each grant's token is greater than every earlier one's, under whichever leader.
type Token = (Term, u64);

enum Ask {
    /// Answered with a token, or hung up on if the lock is taken.
    Lock(Sender<Token>),
    Unlock(Token),
}

fn serve(lead: &Lead, asks: &Receiver<Ask>) {
    // The last leader's locks are unknown here, so the lock counts as taken until they have lapsed.
    let mut token = (lead.term(), 0);
    let mut free_at = Instant::now() + LOCK_TIME;
    while lead.is_held() {
        match asks.recv_timeout(MOMENT) {
            Ok(Ask::Lock(answer)) if Instant::now() >= free_at && lead.is_held() => {
                (token.1, free_at) = (token.1 + 1, Instant::now() + LOCK_TIME);
                let _ = answer.send(token);
            }
            Ok(Ask::Unlock(held)) if held == token => free_at = Instant::now(),
            _ => {}
        }
    }
}

/// Asks whoever leads until the lock is granted, and runs `work` under it.
fn with_lock(members: &[Elector], servers: &[Sender<Ask>], work: impl FnOnce(Token)) {
    loop {
        if let Some(leader) = members.iter().find_map(Elector::leader) {
            let server = &servers[leader.0 as usize - 1];
            let (answer, granted) = mpsc::channel();
            let _ = server.send(Ask::Lock(answer));
            if let Ok(token) = granted.recv_timeout(LOCK_TIME) {
                work(token);
                let _ = server.send(Ask::Unlock(token));
                return;
            }
        }
        thread::sleep(MOMENT);
    }
}

/// Gives the tokens of the writes that the shared file took, in order.
fn play() -> Result<Vec<Token>, Error> {
    let cluster = Cluster::new(3)?;
    let (servers, queues): (Vec<_>, Vec<_>) = (0..3).map(|_| mpsc::channel()).unzip();
    let file = Mutex::new(Vec::new());
    let written = || -> MutexGuard<Vec<Token>> { file.lock().unwrap() };
    let client = |name: char| {
        while written().len() < ROUNDS {
            with_lock(cluster.electors(), &servers, |token| {
                thread::sleep(MOMENT);
                // The file refuses a client that stalled until its lock had lapsed.
                let mut file = written();
                if file.last() < Some(&token) {
                    println!("client {name} wrote with token {}.{}", token.0, token.1);
                    file.push(token);
                }
            });
        }
    };
    thread::scope(|scope| {
        for (elector, asks) in cluster.electors().iter().zip(queues) {
            scope.spawn(move || {
                while let Ok(lead) = elector.lead_blocking() {
                    serve(&lead, &asks);
                }
            });
        }
        let clients = ['a', 'b', 'c', 'd'].map(|name| scope.spawn(move || client(name)));
        while written().len() < ROUNDS / 4 {
            thread::sleep(MOMENT);
        }
        if let Some(leader) = cluster.leader() {
            println!("crashing member {leader}");
            cluster.crash(leader.0);
        }
        for client in clients {
            client.join().unwrap();
        }
        cluster.electors().iter().try_for_each(|elector| elector.shutdown().wait())
    })?;
    Ok(written().clone())
}

fn main() -> Result<(), Error> {
    play().map(drop)
}

#[test]
fn clients_get_the_lock_in_turn_under_two_leaders() {
    let tokens = play().unwrap();
    assert!(tokens.len() >= ROUNDS && tokens[0].0 < tokens[tokens.len() - 1].0, "{tokens:?}");
}

#[test]
fn a_taken_lock_is_not_granted_again() {
    let cluster = Cluster::with(1, |config| config.timing = hustings::Timing::default()).unwrap();
    let lead = cluster.elector(1).lead_blocking().unwrap();
    let (server, asks) = mpsc::channel();
    let serving = thread::spawn(move || serve(&lead, &asks));
    let servers = [server];
    let started = Instant::now();
    with_lock(cluster.electors(), &servers, |first| {
        with_lock(cluster.electors(), &servers, |second| assert!(second > first));
    });
    // One wait for the last leader's locks, and one for the first lock to lapse.
    assert!(started.elapsed() > LOCK_TIME * 3 / 2);
    cluster.crash(1);
    serving.join().unwrap();
}
