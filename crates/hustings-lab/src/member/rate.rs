//! A limit on how often something may happen.

use std::time::Duration;

use hustings_core::Instant;

/// Admits so many in each second.
#[derive(Debug)]
pub struct Rate {
    limit: u32,
    count: u32,
    until: Instant,
}

impl Rate {
    pub const fn per_second(limit: u32) -> Self {
        Self { limit, count: 0, until: Instant(0) }
    }

    pub fn admits(&mut self, now: Instant) -> bool {
        if now >= self.until {
            (self.count, self.until) = (0, now + Duration::from_secs(1));
        }
        self.count = self.count.saturating_add(1);
        self.count <= self.limit
    }
}
