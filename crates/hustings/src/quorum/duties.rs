//! What the driver remembers of the keeper, which outlives a lab's crash when the node does not.

use hustings_core::{Cause, MemberId, Order, Report, Term, Ticket};

#[derive(Default)]
pub struct Duties {
    /// The leadership whose duties may be running.
    running: Option<Term>,
    /// Whether that is one of a crashed node.
    orphaned: bool,
    /// The keeper's last word on whether duties could start.
    fitness: Option<Report>,
    shots: Vec<u64>,
    /// What the keeper's will is made from, to seal it again when keys or addresses change.
    pub bequest: Option<(Ticket, Vec<MemberId>)>,
}

impl Duties {
    pub fn note_order(&mut self, order: &Order) {
        match *order {
            Order::Start { term, .. } => self.running = Some(term),
            Order::Shoot { shot, .. } if !self.shots.contains(&shot) => self.shots.push(shot),
            Order::HoldFire { shot } => self.shots.retain(|&other| other != shot),
            _ => {}
        }
    }

    /// Gives what the node should hear. A recovered node hears nothing until the duties of the
    /// crashed one are gone.
    pub fn note_report(&mut self, report: Report) -> Option<Report> {
        match report {
            Report::Ready { .. } | Report::Unfit { .. } => self.fitness = Some(report.clone()),
            Report::Shot { shot, .. } => self.shots.retain(|&other| other != shot),
            Report::Gone { term, clean } if self.running == Some(term) => {
                (self.running, self.bequest) = (None, None);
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

    /// What a node that has just started should hear.
    pub fn fitness(&self) -> Option<Report> {
        self.fitness.clone().filter(|_| !self.orphaned)
    }

    /// The orders that end whatever a crashed node had under way.
    pub fn abandon(&mut self) -> Vec<Order> {
        (self.orphaned, self.bequest) = (self.running.is_some(), None);
        let stop = self.running.map(|term| Order::Stop { term, cause: Cause::NodeLost });
        self.shots.drain(..).map(|shot| Order::HoldFire { shot }).chain(stop).collect()
    }
}
