//! Measured times and their summary.

use std::time::Duration;

/// The results of one kind of trial.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    times: Vec<Duration>,
    /// The trials in which two jobs ran at once.
    pub overlaps: usize,
    /// The trials in which no successor came.
    pub failures: usize,
}

impl Sample {
    pub fn push(&mut self, time: Duration) {
        self.times.insert(self.times.partition_point(|other| *other < time), time);
    }

    pub fn merge(&mut self, other: &Self) {
        for time in &other.times {
            self.push(*time);
        }
        self.overlaps += other.overlaps;
        self.failures += other.failures;
    }

    pub fn trials(&self) -> usize {
        self.times.len() + self.failures
    }

    /// In milliseconds, by nearest rank. A failed trial counts as endless.
    pub fn percentile(&self, percent: usize) -> f64 {
        let rank = (self.trials() * percent).div_ceil(100).max(1);
        self.times.get(rank - 1).map_or(f64::INFINITY, |time| millis(*time))
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

impl FromIterator<Duration> for Sample {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        let mut times: Vec<Duration> = times.into_iter().collect();
        times.sort();
        Self { times, ..Self::default() }
    }
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// A count as a number to reckon with.
pub fn real(count: impl TryInto<u32>) -> f64 {
    count.try_into().map_or(f64::INFINITY, f64::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank_and_count_failures() {
        let mut sample: Sample = (1..=100).rev().map(Duration::from_secs).collect();
        assert_eq!(format!("{} {}", sample.median(), sample.percentile(99)), "50000 99000");
        sample.failures = 2;
        assert!(sample.percentile(99).is_infinite());
    }
}
