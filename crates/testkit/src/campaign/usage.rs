//! Whether a long-lived member's memory, descriptors and zombies stay flat.

use std::time::Duration;

use crate::{Cluster, Part, Pid, poll};

/// Queues and tables fill during the first rounds, so flat means no more growth than this.
const MEMORY_KIB: u64 = 2048;
const DESCRIPTORS: usize = 16;

/// What a member's node and warden use at a quiet moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Their own resident memory, without files, in KiB.
    pub memory_kib: u64,
    /// Their open descriptors.
    pub descriptors: usize,
    /// The zombies below them that stay unreaped.
    pub zombies: usize,
}

impl Usage {
    pub(super) fn of(cluster: &Cluster, id: u32) -> Self {
        let both = cluster.pids(id, Part::Both);
        let mut zombies = cluster.pids(id, Part::All);
        poll(Duration::from_secs(5), || {
            zombies.retain(|pid| pid.proc("status").contains("State:\tZ"));
            zombies.is_empty().then_some(())
        });
        Self {
            memory_kib: both.iter().map(|pid| pid.kib("status", "RssAnon")).sum(),
            descriptors: both.iter().map(|pid: &Pid| pid.list("fd").len()).sum(),
            zombies: zombies.len(),
        }
    }
}

/// Fails if the last quarter is always well above the first's peak.
pub(super) fn check(samples: &[Usage]) -> Result<(), String> {
    let quarter = samples.len().div_ceil(4);
    let (early, late) = (&samples[..quarter], &samples[samples.len() - quarter..]);
    let grew =
        |more: fn(&Usage, &Usage) -> bool| late.iter().all(|l| early.iter().all(|e| more(l, e)));
    if grew(|late, early| late.memory_kib > early.memory_kib + MEMORY_KIB)
        || grew(|late, early| late.descriptors > early.descriptors + DESCRIPTORS)
    {
        return Err(format!("a leak: from {:?} to {:?}", early.first(), late.last()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(usage: impl Fn(u8) -> Usage) -> Vec<Usage> {
        (0..40).map(usage).collect()
    }

    #[test]
    fn growth_is_found_and_a_spike_is_not() {
        let flat = Usage { memory_kib: 1000, descriptors: 20, zombies: 0 };
        assert!(check(&series(|n| Usage { descriptors: 20 + usize::from(n), ..flat })).is_err());
        assert!(
            check(&series(|n| Usage { memory_kib: 1000 + 200 * u64::from(n), ..flat })).is_err()
        );
        assert!(
            check(&series(|n| Usage { descriptors: if n == 39 { 90 } else { 20 }, ..flat }))
                .is_ok()
        );
    }
}
