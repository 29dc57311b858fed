//! Reports that no sound member sends.

use std::time::Duration;

use hustings_core::{
    Boot, Instant, Listing, MemberId, Message, Node, Output, Reason, Settings, Timing,
};

fn node(id: u32) -> Node {
    let members = [1, 2].map(|id| Listing::new(MemberId(id))).into();
    Node::new(Instant(0), Settings::new(MemberId(id), members), None, Boot(id.into())).unwrap()
}

/// What member 1 first reports to member 2.
pub fn first_report() -> Message {
    let mut sender = node(1);
    let sent = std::iter::from_fn(|| sender.poll_output()).find_map(|output| match output {
        Output::Send { message: message @ Message::Presence { .. }, .. } => Some(message),
        _ => None,
    });
    sent.unwrap()
}

/// Whether member 1 counts as alive once it has reported this lease and heartbeat.
fn is_heard(lease: Duration, heartbeat: Duration) -> bool {
    let mut bytes = postcard::to_allocvec(&first_report()).unwrap();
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

/// Member 2's view of member 1, while packets of an earlier boot of 1 come for `span`.
fn reason_beside_a_replaced_boot(span: Duration) -> Option<Reason> {
    let (mut sender, mut hearer) = (node(1), node(2));
    let start = Instant::from(Duration::from_secs(2));
    for now in [start, start + span] {
        sender.handle_timeout(now);
        while let Some(output) = sender.poll_output() {
            if let Output::Send { message, .. } = output {
                hearer.handle_message(now, MemberId(1), message);
            }
        }
        hearer.handle_other_boot(now, MemberId(1));
    }
    hearer.status(start + span).members[0].reason
}

#[test]
fn a_burst_of_packets_from_an_earlier_boot_is_no_twin() {
    assert_eq!(reason_beside_a_replaced_boot(Duration::from_millis(5)), Some(Reason::Blank));
    assert_eq!(reason_beside_a_replaced_boot(Duration::from_millis(300)), Some(Reason::Twin));
}
