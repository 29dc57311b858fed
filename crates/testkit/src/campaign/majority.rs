//! P3: a majority that is well connected has a leader, whether the rest are cut off or slow.

use std::time::Duration;

use super::Fault;
use super::round::Subject;
use crate::{Run, now, poll};

/// A job that has run for this many leases was not just given the lead and robbed of it.
const LASTING: u32 = 3;

impl Subject<'_> {
    /// Mends a majority. The rest are cut off, but in every other round one is mended and slow.
    pub(super) fn check_majority_elects(&mut self) -> Result<(), String> {
        let core = self.pick_majority();
        let rest: Vec<_> = self.cluster.ids().into_iter().filter(|id| !core.contains(id)).collect();
        // The best member is the likeliest to contest the lead.
        let slow = if self.random.bool() { rest.last() } else { self.random.choice(&rest) };
        let slow = slow.filter(|_| !self.had_slow_member);
        self.had_slow_member = slow.is_some();
        self.damage.commands.clear();
        self.note(&format!("mend {core:?} and cut off the rest"));
        self.cluster.lan().heal();
        for id in rest.iter().filter(|id| Some(*id) != slow) {
            self.cluster.lan().isolate(*id);
        }
        if let Some(&id) = slow {
            let fault = Fault::SLOW[self.random.usize(..Fault::SLOW.len())];
            self.note(&format!("but mend {id}, with {fault:?}"));
            self.inflict(fault, id);
        }
        for id in core.iter().chain(slow) {
            self.mend_member(*id);
        }
        match slow {
            Some(&id) => self.check_slow_member_harms_nobody(id),
            None => self.check_job_runs_on(&core),
        }
    }

    fn pick_majority(&mut self) -> Vec<u32> {
        let mut core = self.cluster.ids();
        if !self.damage.voters_changed {
            core.retain(|id| self.spare_votes || *id <= self.variant.members);
            let majority = core.len() / 2 + 1;
            core.retain(|id| Some(*id) != self.damage.wiped);
            self.random.shuffle(&mut core);
            core.truncate(majority);
        }
        core
    }

    /// Four leases, and one that a member which has just started sits out (R7). A job that ignores
    /// SIGTERM adds its drain and its stop time.
    fn time_to_elect(&self) -> Duration {
        let leases = if self.variant.load.is_some() { 7 } else { 5 };
        leases * self.lease + self.campaign.slack
    }

    fn check_job_runs_on(&mut self, core: &[u32]) -> Result<(), String> {
        let (mended, limit) = (now(), self.time_to_elect());
        // A job that outlasts one lease is no leftover.
        let serves = |run: &Run| core.contains(&run.host) && run.last > mended + self.lease;
        let job = poll(limit, || self.cluster.recording().runs().into_iter().rfind(serves));
        let job = job.ok_or_else(|| format!("P3: no job on {core:?} within {limit:?}"))?;
        if self.variant.load.is_none() {
            let waited = job.first.saturating_sub(mended);
            self.fresh.recoveries.push(waited.div_duration_f64(self.lease));
        }
        Ok(())
    }

    /// A lasting job is wanted twice, since the slow member may contest the first. With no
    /// take-back, one that runs on the majority must be the second too.
    fn check_slow_member_harms_nobody(&mut self, slow: u32) -> Result<(), String> {
        let first = self.wait_for_lasting_job(slow)?;
        let second = self.wait_for_lasting_job(slow)?;
        if !self.variant.preempt && first.host != slow && second.first != first.first {
            return Err(format!("P3: the slow member {slow} unseated {}", first.host));
        }
        self.fresh.slow_rounds += 1;
        Ok(())
    }

    fn wait_for_lasting_job(&self, slow: u32) -> Result<Run, String> {
        // The slow member's word that its duties are gone may have to be waited for.
        let limit = self.time_to_elect() + (LASTING + Fault::SLOWEST) * self.lease;
        let since = now();
        let lasts = |run: &Run| {
            run.asked_to_stop.is_none() && run.last > run.first.max(since) + LASTING * self.lease
        };
        let job = poll(limit, || self.cluster.recording().latest().filter(lasts));
        job.ok_or_else(|| format!("P3: beside the slow member {slow}, no job lasted in {limit:?}"))
    }
}
