//! One leadership: what is proven of it, and how it stands to the next.

use hustings_core::{MemberId, Term};

use crate::page::{Failover, Ms, Overlap, Reign};

#[derive(Clone, Debug)]
pub struct Tenure {
    pub member: MemberId,
    pub term: Term,
    pub start: Ms,
    /// It surely led until this.
    pub proven: Ms,
    /// When it would stop unrenewed, as last reported.
    pub until: Option<Ms>,
    /// Whether it has told of its end, so that `proven` is final.
    pub closed: bool,
    pub orderly: bool,
    /// When it reported its job gone.
    pub gone: Option<Ms>,
    /// When it was seen not to lead, with no word on why.
    pub over_by: Option<Ms>,
    /// The fault that ended it, or may yet.
    pub fault: Option<(Ms, &'static str)>,
    pub error: Ms,
    /// For a textbook coordinator: how long it may take to hear that another has won.
    pub news_delay: Option<Ms>,
}

/// The faults that failovers are timed from.
pub const KILL: &str = "kill -9";
pub const FREEZE: &str = "the freeze";
pub const CUT: &str = "the cut";
pub const SHOT: &str = "the shot";
pub const CRASH: &str = "the crash";

impl Tenure {
    /// A member that was frozen tells of its end only when it thaws, so an end proves nothing
    /// beyond the last deadline, unless it was orderly.
    pub fn close(&mut self, at: Ms) {
        if !std::mem::replace(&mut self.closed, true) {
            let bound = if self.orderly { at } else { self.until.unwrap_or(self.proven) };
            self.proven = at.min(bound);
        }
    }

    /// A textbook coordinator leads until it says otherwise, even while it is frozen.
    pub fn step_down(&mut self, at: Ms) {
        self.orderly = true;
        self.fault.take_if(|(_, fault)| *fault == FREEZE);
        self.close(at);
        self.gone = Some(at);
    }

    /// When the lab itself ended it. The warden of a frozen node keeps the deadline.
    fn ended_by_lab(&self) -> Option<Ms> {
        match self.fault? {
            (at, KILL | SHOT) => Some(at),
            (at, FREEZE) => Some(self.until.unwrap_or(at)),
            _ => None,
        }
    }

    pub fn reign(&self, now: Ms, watched: bool, next: Option<Ms>) -> Reign {
        let Self { member, term, start, proven, .. } = *self;
        let (end, sure) = match (self.ended_by_lab(), self.gone) {
            (Some(end), _) => (Some(end).filter(|&end| end <= now), true),
            (None, Some(gone)) => (Some(gone), self.orderly || next.is_none_or(|it| gone <= it)),
            _ if watched && self.over_by.is_none() => (None, true),
            _ => ([self.over_by, next].into_iter().flatten().reduce(f64::min), false),
        };
        Reign { member, term, start, end, sure_until: (!sure).then_some(proven) }
    }

    pub fn overlap(&self, new: &Self, ongoing: bool) -> Option<Overlap> {
        let (members, start) = ([self.member, new.member], new.start);
        let [a, b] = members;
        let allowed = self.error + new.error + self.news_delay.unwrap_or_default();
        let beyond_doubt = |end: Ms| a != b && end - start > allowed;
        let both = self.proven.min(new.proven);
        if beyond_doubt(both) {
            let text = format!(
                "Members {a} (term {}) and {b} (term {}) led at once.",
                self.term, new.term
            );
            return Some(Overlap {
                members,
                start,
                end: (!ongoing).then_some(both),
                certain: true,
                text,
            });
        }
        let gone = self.gone.filter(|&gone| self.ended_by_lab().is_none() && beyond_doubt(gone))?;
        let text = format!(
            "Member {a} reported its job gone only after {b} had started. If its whole host was \
             frozen, only the term, a watchdog or a fence agent kept that job from doing harm."
        );
        Some(Overlap { members, start, end: Some(gone), certain: false, text })
    }

    pub fn failover(&self, new: &Self, reign: &Reign) -> Option<Failover> {
        let error_ms = self.error + new.error;
        if self.member == new.member || self.proven > new.start + error_ms {
            return None;
        }
        let in_time = |&(at, _): &(Ms, &str)| at <= new.start + error_ms;
        let gone = self.gone.map(|at| (at, "the job's end"));
        let unseen = reign.sure_until.map(|at| (at, "its last report"));
        // A shot comes late in a failover, so it is no start.
        let fault = self.fault.filter(|&(_, fault)| fault != SHOT);
        let (start, basis) = [fault, gone, unseen].into_iter().flatten().find(in_time)?;
        Some(Failover { from: self.member, to: new.member, start, end: new.start, basis, error_ms })
    }
}
