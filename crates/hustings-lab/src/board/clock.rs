//! Puts a member's times on the dashboard's clock, and says how far they may be off.

use hustings_core::Instant;

use crate::page::{Ms, ms};

/// How fast two hosts' clocks are taken to drift apart. Quartz stays well within this.
const DRIFT: f64 = 200e-6;

/// A reading of the boot clock, in milliseconds.
pub fn boot_ms(instant: Instant) -> Ms {
    ms(instant.since(Instant(0)))
}

/// The relation of a member's clock to the dashboard's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    offset: Ms,
    /// The error, and when it was measured. None if the two are one clock.
    doubt: Option<(Ms, Ms)>,
}

impl Clock {
    /// The member read `reading` between `asked` and `answered`. `shared` is the offset that it
    /// would have if it is on this host; a time namespace can give it another, so that is checked.
    pub fn measure(asked: Ms, reading: Instant, answered: Ms, shared: Option<Ms>) -> Self {
        let (least, most) = (asked - boot_ms(reading), answered - boot_ms(reading));
        match shared {
            Some(offset) if (least..=most).contains(&offset) => Self { offset, doubt: None },
            _ => {
                Self { offset: least.midpoint(most), doubt: Some(((most - least) / 2.0, answered)) }
            }
        }
    }

    /// Takes a new measurement if it is the better one, or shows this one to be wrong.
    pub fn improve(&mut self, new: Self, now: Ms) {
        let (old_error, new_error) = (self.error(now), new.error(now));
        if new_error <= old_error || (new.offset - self.offset).abs() > old_error + new_error {
            *self = new;
        }
    }

    pub fn at(self, instant: Instant) -> Ms {
        boot_ms(instant) + self.offset
    }

    pub fn error(self, at: Ms) -> Ms {
        self.doubt.map_or(0.0, |(error, measured)| error + (at - measured).abs() * DRIFT)
    }

    pub const fn is_shared(self) -> bool {
        self.doubt.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const READING: Instant = Instant(5_000_000_000);

    #[test]
    fn one_host_is_exact_unless_the_reading_gives_it_the_lie() {
        assert!(Clock::measure(999.0, READING, 1003.0, Some(-4000.0)).is_shared());
        assert!(!Clock::measure(999.0, READING, 1003.0, Some(0.0)).is_shared());
    }

    #[test]
    fn another_host_is_off_by_half_a_round_trip_and_the_drift_since() {
        let mut clock = Clock::measure(100.0, READING, 104.0, None);
        assert!((clock.at(READING) - 102.0).abs() < 1e-9);
        assert!((clock.error(10_104.0) - 4.0).abs() < 1e-9);
        let first = clock;
        clock.improve(Clock::measure(90.0, READING, 120.0, None), 120.0);
        assert_eq!(clock, first);
        clock.improve(Clock::measure(900.0, READING, 930.0, None), 930.0);
        assert!((clock.at(READING) - 915.0).abs() < 1e-9, "a clock that jumped is measured anew");
    }
}
