//! A host's clock, which runs at its own rate against the world's true time.

use hustings_core::Instant;

const SHIFT: u32 = 40;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    /// A true time, and what the clock read then.
    anchor: (u64, u64),
    /// Its nanoseconds for each true one, in fixed point.
    rate: u64,
    /// Whether it has stood still since the anchor.
    stopped: bool,
}

impl Clock {
    pub const fn new(reading: u64) -> Self {
        Self { anchor: (0, reading), rate: 1 << SHIFT, stopped: false }
    }

    pub fn set_rate(&mut self, now: u64, ppm: i32) {
        self.anchor = (now, self.read(now).0);
        // Rounded toward the true rate, so that a clock at the limit of `rho` stays inside it.
        self.rate = (1_u64 << SHIFT).saturating_add_signed((i64::from(ppm) << SHIFT) / 1_000_000);
    }

    /// Stops the clock, or lets it go on from the reading at which it stopped.
    pub fn set_stopped(&mut self, now: u64, stopped: bool) {
        if self.stopped != stopped {
            (self.anchor, self.stopped) = ((now, self.read(now).0), stopped);
        }
    }

    #[inline]
    pub fn read(&self, now: u64) -> Instant {
        let span = if self.stopped { 0 } else { now - self.anchor.0 };
        let counted = (u128::from(span) * u128::from(self.rate)) >> SHIFT;
        Instant(self.anchor.1.saturating_add(u64::try_from(counted).unwrap_or(u64::MAX)))
    }

    pub const fn is_stopped(&self) -> bool {
        self.stopped
    }

    /// The first true time at which the clock reads `instant` or more.
    #[inline]
    pub fn when(&self, instant: Instant) -> u64 {
        let count = u128::from(instant.0.saturating_sub(self.anchor.1)) << SHIFT;
        let span = u64::try_from(count.div_ceil(self.rate.into())).unwrap_or(u64::MAX);
        self.anchor.0.saturating_add(span)
    }
}
