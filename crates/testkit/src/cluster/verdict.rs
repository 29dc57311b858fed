//! The end of every cluster: clean up, check P1 and P2, and show the logs if anything failed.

use std::fmt::Write;

use crate::{Cluster, Violation, check};

impl Cluster {
    /// How the jobs so far break P1 or P2.
    #[must_use]
    pub fn violations(&self) -> Vec<Violation> {
        check(&self.recording.runs())
    }

    /// Leaves out the check at the end, for a caller that judges [`Cluster::violations`] itself.
    pub fn unchecked(&mut self) -> &mut Self {
        self.checked = false;
        self
    }

    /// The last runs of the job, and the last `lines` of each member's log.
    #[must_use]
    pub fn report(&self, lines: usize) -> String {
        let mut report = String::new();
        for id in self.ids() {
            let log = self.log(id);
            let log: Vec<&str> = log.lines().collect();
            let _ = writeln!(report, "--- member {id}\n{}", tail(&log, lines).join("\n"));
        }
        report.push_str("--- jobs\n");
        for run in tail(&self.recording.runs(), 20) {
            let _ = writeln!(report, "{run:?}");
        }
        report
    }
}

fn tail<T>(items: &[T], count: usize) -> &[T] {
    &items[items.len().saturating_sub(count)..]
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.power_off_all();
        self.unmount_disks();
        let violations = if self.checked { self.violations() } else { Vec::new() };
        let failing = std::thread::panicking();
        if failing || !violations.is_empty() {
            eprintln!("{}", self.report((400 / self.members.len().max(1)).min(80)));
            for violation in &violations {
                eprintln!("{violation}");
            }
            assert!(failing, "{}", violations[0]);
        }
    }
}
