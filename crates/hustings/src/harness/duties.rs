//! What the keeper has under way. The keeper outlives a crash, and the engine does not.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};

use hustings_core::{Cause, Instant, Order, Report, Term, Will};

use crate::{Config, Keeper, News, lock};

#[derive(Default)]
pub struct Duties {
    /// The leadership whose duties may be running.
    running: Option<Term>,
    /// Whether the engine that started them is gone.
    orphaned: bool,
    /// The keeper's last word on whether duties could start.
    fitness: Option<Report>,
    shots: Vec<u64>,
}

impl Duties {
    fn note_order(&mut self, order: &Order) {
        match *order {
            Order::Start { term, .. } => self.running = Some(term),
            Order::Shoot { shot, .. } if !self.shots.contains(&shot) => self.shots.push(shot),
            Order::HoldFire { shot } => self.shots.retain(|&other| other != shot),
            _ => {}
        }
    }

    /// Gives what the engine should hear. A new engine hears nothing until the duties of the old
    /// one are gone.
    pub fn note_report(&mut self, report: Report) -> Option<Report> {
        match report {
            Report::Ready { .. } | Report::Unfit { .. } => self.fitness = Some(report.clone()),
            Report::Shot { shot, .. } => self.shots.retain(|&other| other != shot),
            Report::Gone { term, clean } if self.running == Some(term) => {
                self.running = None;
                if !clean {
                    self.fitness = Some(Report::Unfit { idle: false });
                }
                if std::mem::take(&mut self.orphaned) {
                    return self.fitness();
                }
            }
            _ => {}
        }
        (!self.orphaned).then_some(report)
    }

    /// What an engine that has just started should hear.
    pub fn fitness(&self) -> Option<Report> {
        self.fitness.clone().filter(|_| !self.orphaned)
    }

    /// The orders that end whatever a dropped engine had under way.
    pub fn abandon(&mut self) -> Vec<Order> {
        self.orphaned = self.running.is_some();
        let stop = self.running.map(|term| Order::Stop { term, cause: Cause::NodeLost });
        self.shots.drain(..).map(|shot| Order::HoldFire { shot }).chain(stop).collect()
    }
}

/// Wraps a keeper, so that each order to it is noted.
pub fn track(keeper: Box<dyn Keeper>) -> (Box<dyn Keeper>, Arc<Mutex<Duties>>) {
    let duties = Arc::default();
    (Box::new(Tracked { keeper, duties: Arc::clone(&duties) }), duties)
}

struct Tracked {
    keeper: Box<dyn Keeper>,
    duties: Arc<Mutex<Duties>>,
}

#[deny(clippy::missing_trait_methods, reason = "each must be passed on")]
impl Keeper for Tracked {
    fn order(&mut self, order: Order) {
        lock(&self.duties).note_order(&order);
        self.keeper.order(order);
    }

    fn will(&mut self, will: Will) {
        self.keeper.will(will);
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.keeper.descriptors()
    }

    fn next_wake(&self) -> Option<Instant> {
        self.keeper.next_wake()
    }

    fn poll(&mut self, now: Instant) -> Option<News> {
        self.keeper.poll(now)
    }

    fn has_job(&self) -> bool {
        self.keeper.has_job()
    }

    fn reload(&mut self, config: &Config) {
        self.keeper.reload(config);
    }
}
