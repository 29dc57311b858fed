//! Reports that no sound member sends.

use std::time::Duration;

use hustings_core::{Boot, Instant, Listing, MemberId, Message, Node, Output, Settings, Timing};

fn node(id: u32) -> Node {
    let members = [1, 2].map(|id| Listing::new(MemberId(id))).into();
    Node::new(Instant(0), Settings::new(MemberId(id), members), None, Boot(id.into())).unwrap()
}

/// Whether member 1 counts as alive once it has reported this lease and heartbeat.
fn is_heard(lease: Duration, heartbeat: Duration) -> bool {
    let mut sender = node(1);
    let sent = std::iter::from_fn(|| sender.poll_output()).find_map(|output| match output {
        Output::Send { message: message @ Message::Presence { .. }, .. } => Some(message),
        _ => None,
    });
    let mut bytes = postcard::to_allocvec(&sent.unwrap()).unwrap();
    let timing = Timing::default();
    let times = postcard::to_allocvec(&(timing.lease, timing.heartbeat)).unwrap();
    let at = bytes.windows(times.len()).position(|window| window == times).unwrap();
    bytes.splice(at..at + times.len(), postcard::to_allocvec(&(lease, heartbeat)).unwrap());

    let mut hearer = node(2);
    hearer.handle_message(Instant(1), MemberId(1), postcard::from_bytes(&bytes).unwrap());
    hearer.status(Instant(1)).members[0].alive
}

#[test]
fn a_report_with_times_out_of_range_is_ignored() {
    assert!(is_heard(Timing::MAX_LEASE, Timing::MAX_LEASE / 3));
    assert!(!is_heard(Timing::MAX_LEASE, Duration::MAX));
    assert!(!is_heard(Duration::MAX, Timing::MAX_LEASE));
}
