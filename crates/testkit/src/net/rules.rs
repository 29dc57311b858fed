//! What each path between two hosts does to its packets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

/// How a path treats TCP and UDP packets. The default is a perfect path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The percentage that is lost.
    pub loss: u8,
    /// The percentage that arrives twice.
    pub repeats: u8,
    /// How late each one arrives.
    pub delay: Duration,
    /// Up to this much more delay, at random, which reorders them.
    pub jitter: Duration,
    /// How long each one takes to pass a narrow link, where at most 16 wait and the rest are lost.
    pub spacing: Duration,
    /// Keeps them all back until the path is given another shape.
    pub hold: bool,
}

impl Shape {
    /// A path that only loses this percentage.
    #[must_use]
    pub fn lossy(loss: u8) -> Self {
        Self { loss, ..Self::default() }
    }

    /// A path that only delays.
    #[must_use]
    pub fn delayed(delay: Duration) -> Self {
        Self { delay, ..Self::default() }
    }

    /// A path that passes one packet in each `spacing`.
    #[must_use]
    pub fn narrow(spacing: Duration) -> Self {
        Self { spacing, ..Self::default() }
    }

    /// A path that keeps everything back.
    #[must_use]
    pub fn held() -> Self {
        Self { hold: true, ..Self::default() }
    }

    /// Whether it takes more than the kernel's filter can do.
    pub(super) fn needs_relay(self) -> bool {
        self != Self::lossy(self.loss)
    }
}

/// The faults in force on one network. Paths are (from, to).
#[derive(Debug, Default)]
pub(super) struct Rules {
    pub isolated: BTreeSet<u32>,
    pub cuts: BTreeSet<(u32, u32)>,
    pub shapes: BTreeMap<(u32, u32), Shape>,
}

impl Rules {
    pub fn passes(&self, from: u32, to: u32) -> bool {
        !(self.isolated.contains(&from)
            || self.isolated.contains(&to)
            || self.cuts.contains(&(from, to)))
    }

    /// The script that puts the cuts and shapes in force, all at one instant.
    pub fn to_nft(&self) -> String {
        let mut script = "add table bridge faults
            add chain bridge faults forward { type filter hook forward priority 0; }
            flush chain bridge faults forward\n"
            .to_owned();
        let mut add = |(from, to): (u32, u32), matching: &str| {
            let path = format!("iifname port{from} oifname port{to}");
            let _ = writeln!(script, "add rule bridge faults forward {path} {matching} drop");
        };
        for path in &self.cuts {
            add(*path, "");
        }
        for (path, shape) in &self.shapes {
            if shape.needs_relay() {
                add(*path, "meta l4proto { tcp, udp } ether daddr 02:00:00:00:00:00/24");
            } else if shape.loss > 0 {
                let odds = format!("numgen random mod 100 <= {}", shape.loss.min(100) - 1);
                add(*path, &format!("meta l4proto {{ tcp, udp }} {odds}"));
            }
        }
        script
    }
}
