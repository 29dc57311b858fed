//! Berkeley clock synchronisation, of simulated clocks, that survives its master's death.
//!
//! The leader is the master: it reads every clock, averages those that roughly agree, and tells
//! each how far to move. `cargo run -p hustings --example berkeley` runs five members in memory.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use hustings::testing::Cluster;
use hustings::{Elector, Error, MemberId, Term};

const ROUND: Duration = Duration::from_millis(50);
/// A clock further than this from the median, in seconds, is corrected but not believed.
const OUTLIER: f64 = 60.0;
/// Clocks this close, in seconds, agree.
const AGREED: f64 = 0.01;

/// A host's clock, in seconds.
struct Clock {
    host: MemberId,
    offset: f64,
    rate: f64,
    /// The latest master that it obeyed; earlier ones are ignored.
    master: Term,
}

impl Clock {
    fn read(&self, true_time: f64) -> f64 {
        self.offset + self.rate * true_time
    }
}

/// The clocks of the hosts that are up.
struct World {
    began: Instant,
    clocks: Mutex<Vec<Clock>>,
}

impl World {
    fn readings(&self, clocks: &[Clock]) -> Vec<f64> {
        let true_time = self.began.elapsed().as_secs_f64();
        clocks.iter().map(|clock| clock.read(true_time)).collect()
    }

    fn spread(&self) -> f64 {
        let mut readings = self.readings(&self.clocks.lock().unwrap());
        readings.sort_by(f64::total_cmp);
        readings[readings.len() - 1] - readings[0]
    }

    /// Gives the term of the master that made them agree.
    fn wait_until_agreed(&self) -> Term {
        println!("the clocks are {:.3} s apart", self.spread());
        while self.spread() > AGREED {
            thread::sleep(ROUND);
        }
        let term = self.clocks.lock().unwrap()[0].master;
        println!("the master of term {term} has them {:.4} s apart", self.spread());
        term
    }
}

fn average(readings: &[f64]) -> f64 {
    let mut sorted = readings.to_vec();
    sorted.sort_by(f64::total_cmp);
    let median = sorted[sorted.len() / 2];
    let sane = readings.iter().filter(|&reading| (reading - median).abs() <= OUTLIER);
    let (sum, count) = sane.fold((0.0, 0.0), |(sum, count), reading| (sum + reading, count + 1.0));
    sum / count
}

/// What each member runs.
fn keep_time(elector: &Elector, world: &World) {
    while let Ok(lead) = elector.lead_blocking() {
        while lead.sleep(ROUND) {
            let mut clocks = world.clocks.lock().unwrap();
            let readings = world.readings(&clocks);
            let agreed = average(&readings);
            // Each is sent a difference, not a time, so that the message's delay does not matter.
            for (clock, reading) in clocks.iter_mut().zip(readings) {
                if lead.term() >= clock.master {
                    (clock.master, clock.offset) = (lead.term(), clock.offset + agreed - reading);
                }
            }
        }
    }
}

/// Gives the terms of the two masters.
fn play() -> Result<[Term; 2], Error> {
    let cluster = Cluster::new(5)?;
    let errors = [(25.0, 1.01), (-10.0, 0.99), (3600.0, 1.0), (4.0, 1.005), (0.0, 0.995)];
    let clock = |(id, (offset, rate))| Clock { host: MemberId(id), offset, rate, master: Term(0) };
    let clocks = Mutex::new((1..).zip(errors).map(clock).collect());
    let world = World { began: Instant::now(), clocks };
    thread::scope(|scope| {
        for elector in cluster.electors() {
            scope.spawn(|| keep_time(elector, &world));
        }
        let first = world.wait_until_agreed();

        let master = cluster.leader().unwrap_or(MemberId(5));
        println!("member {master} dies, and a clock jumps");
        cluster.crash(master.0);
        thread::sleep(ROUND);
        let mut clocks = world.clocks.lock().unwrap();
        clocks.retain(|clock| clock.host != master);
        clocks[0].offset += 7.0;
        drop(clocks);
        let second = world.wait_until_agreed();

        cluster.electors().iter().try_for_each(|elector| elector.shutdown().wait())?;
        Ok([first, second])
    })
}

fn main() -> Result<(), Error> {
    play().map(drop)
}

#[test]
fn the_clocks_agree_again_under_a_new_master() {
    let [first, second] = play().unwrap();
    assert!(Term(0) < first && first < second);
}

#[test]
fn a_wild_clock_does_not_move_the_average() {
    assert!((average(&[0.0, 10.0, 20.0, 3600.0]) - 10.0).abs() < 1e-9);
}
