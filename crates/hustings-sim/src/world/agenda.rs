//! What is due next in true time. Ties go in the order in which they were booked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Due {
    /// The packet in this slot of the network arrives.
    Packet(usize),
    /// A timer of this host may have run out.
    Alarm(usize),
    /// A fence device cuts this host's power.
    PowerCut(usize),
    /// The checkers of progress look in.
    Audit,
}

/// Entries are packed into one number each, since the heap is the simulator's hottest code: the
/// time, a serial number, and what is due.
#[derive(Default)]
pub(crate) struct Agenda {
    heap: BinaryHeap<Reverse<u128>>,
    booked: u64,
}

const WHAT_BITS: u32 = 24;

impl Agenda {
    #[inline]
    pub fn book(&mut self, at: u64, due: Due) {
        let what = match due {
            Due::Packet(slot) => slot << 2,
            Due::Alarm(host) => host << 2 | 1,
            Due::PowerCut(host) => host << 2 | 2,
            Due::Audit => 3,
        };
        self.booked += 1;
        let low = self.booked << WHAT_BITS | what as u64;
        self.heap.push(Reverse(u128::from(at) << 64 | u128::from(low)));
    }

    /// The next entry, if it is due by `end`.
    #[inline]
    pub fn next(&mut self, end: u64) -> Option<(u64, Due)> {
        let &Reverse(entry) = self.heap.peek()?;
        let at = (entry >> 64) as u64;
        if at > end {
            return None;
        }
        self.heap.pop();
        let what = (entry & ((1 << WHAT_BITS) - 1)) as usize;
        let due = match what & 3 {
            0 => Due::Packet(what >> 2),
            1 => Due::Alarm(what >> 2),
            2 => Due::PowerCut(what >> 2),
            _ => Due::Audit,
        };
        Some((at, due))
    }
}
