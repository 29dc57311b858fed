use std::time::Duration;

use hustings_core::{Instant, Timing};
use proptest::prelude::*;

use crate::seeded;

const MILLION: u128 = 1_000_000;
const RHO: u128 = Timing::RHO_PPM as u128;

#[test]
fn by_default_the_job_gets_sigterm_at_a_fifth_and_sigkill_at_a_twentieth_of_the_lease() {
    let timing = Timing::default();
    let ms = |ms| Instant::from(Duration::from_millis(ms));
    let deadline = timing.deadline(ms(1000), timing.lease, timing.late_grace());
    assert_eq!((deadline.stop_at, deadline.kill_at), (ms(800), ms(950)));
}

#[test]
fn the_kill_margin_is_50_ms_unless_the_lease_is_short_and_the_warden_prompt() {
    let margin = |lease, prompt| {
        let (end, lease) = (Instant::from(Duration::from_hours(1)), Duration::from_millis(lease));
        let deadline = Timing { prompt, ..Timing::default() }.deadline(end, lease, Duration::ZERO);
        end.since(deadline.kill_at).as_millis()
    };
    let leases = [40, 50, 100, 250, 1000, 6000];
    assert_eq!(leases.map(|lease| margin(lease, true)), [15, 15, 20, 50, 50, 300]);
    assert_eq!(leases.map(|lease| margin(lease, false)), [50, 50, 50, 50, 50, 300]);
}

#[test]
fn classroom_timing_is_the_courses() {
    let timing = Timing::classroom();
    let waits = timing.waits();
    assert_eq!(
        [timing.heartbeat, timing.lease, waits.answer, waits.result].map(|wait| wait.as_secs()),
        [2, 6, 2, 5]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn margins_cover_the_slowest_clock_against_the_fastest(micros in 1_u64..3_600_000_000) {
        let span = Duration::from_micros(micros);
        prop_assert!(Timing::within(span).as_nanos() * (MILLION + RHO) <= span.as_nanos() * (MILLION - RHO));
        prop_assert!(Timing::beyond(span).as_nanos() * (MILLION - RHO) >= span.as_nanos() * (MILLION + RHO));
    }

    #[test]
    fn the_kill_is_due_a_margin_before_the_declared_end(lease in 25_u64..100_000, grace in 0_u64..100_000) {
        let timing = Timing { grace: Duration::from_millis(grace), ..Timing::new(Duration::from_millis(lease)) };
        let end = Instant::from(Duration::from_hours(1));
        let deadline = timing.deadline(end, timing.lease, timing.late_grace());
        prop_assert!(deadline.stop_at <= deadline.kill_at);
        prop_assert!(deadline.kill_at + Timing::KILL_MARGIN <= end + timing.late_grace());
    }
}
