//! The channel's parser takes any bytes, and gives back exactly what was sent.

use std::net::SocketAddr;
use std::os::unix::ffi::OsStringExt;

use hustings_core::{Cause, Deadline, DutyEvent, Instant, MemberId, ProcessEnd, Term};
use hustings_sys::process::socket_pair;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn message() -> impl Strategy<Value = ToWarden> {
    let order = any::<(u8, u64, u64, u64, u32)>().prop_map(|(kind, number, first, second, id)| {
        let (term, until) = (Term(number), Instant(first));
        let deadline = Deadline { stop_at: until, kill_at: Instant(second) };
        ToWarden::Order(match kind % 5 {
            0 => Order::Start { term, deadline },
            1 => Order::Extend { term, deadline },
            2 => Order::Stop { term, cause: Cause::Handover },
            3 => Order::Shoot { shot: number, member: MemberId(id), until },
            _ => Order::HoldFire { shot: number },
        })
    });
    let will = any::<(u64, Vec<u8>, Vec<([u8; 16], u16)>, Option<String>)>().prop_map(
        |(term, sealed, addresses, errand)| {
            let addresses = addresses.into_iter().map(SocketAddr::from).collect();
            ToWarden::Will(Will { term: Term(term), sealed, addresses, errand })
        },
    );
    let plan =
        (vec(any::<Vec<u8>>(), 0..4), vec(any::<String>(), 0..4)).prop_map(|(job, words)| {
            let mut plan = Plan::new(MemberId(1), "lock".into());
            plan.job = Some(job.into_iter().map(OsStringExt::from_vec).collect());
            plan.hooks.demote = Some(words);
            ToWarden::Plan(Box::new(plan))
        });
    prop_oneof![order, will, plan, Just(ToWarden::Quit)]
}

fn pair(longest: usize) -> (Channel, Channel) {
    let (near, far) = socket_pair().unwrap();
    (Channel::new(near, longest), Channel::new(far, longest))
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn messages_arrive_whole_and_in_order(messages in vec(message(), 0..8)) {
        let (near, mut far) = pair(LONGEST_MESSAGE);
        for message in &messages {
            near.send(message).unwrap();
        }
        drop(near);
        for message in messages {
            prop_assert_eq!(far.receive(), Ok(Some(message)));
        }
        // Another test's fork may hold the near end for a moment.
        let end = testkit::wait_for("it closes", || far.receive::<ToWarden>().transpose());
        prop_assert_eq!(end, Err(Broken::Closed));
    }

    #[test]
    fn a_message_that_is_cut_short_or_padded_is_refused(message in message(), cut: usize) {
        let mut bytes = encode(&message);
        prop_assert_eq!(decode::<ToWarden>(&bytes[..cut % bytes.len()]), None);
        bytes.push(0);
        prop_assert_eq!(decode::<ToWarden>(&bytes), None);
    }

    #[test]
    fn damaged_bytes_give_nothing_or_a_message_that_can_be_sent_again(
        message in message(),
        damage in vec(any::<(usize, u8)>(), 1..4),
    ) {
        let mut bytes = encode(&message);
        let length = bytes.len();
        for (position, byte) in damage {
            bytes[position % length] = byte;
        }
        if let Some(message) = decode::<ToWarden>(&bytes) {
            prop_assert_eq!(decode(&encode(&message)), Some(message));
        }
        if let Some(batch) = decode::<ToNode>(&bytes) {
            prop_assert_eq!(decode(&encode(&batch)), Some(batch));
        }
    }

    #[test]
    fn an_event_keeps_any_text(reason: String) {
        let event = DutyEvent::JobEnded { end: ProcessEnd::Failed(reason) };
        let batch = vec![News::Event(Instant(1), event), News::JobExited(3)];
        prop_assert_eq!(decode(&encode(&batch)), Some(batch));
    }
}

#[test]
fn a_message_over_the_limit_is_refused() {
    let (near, mut far) = pair(16);
    near.send(&"seventeen letters").unwrap();
    assert_eq!(far.receive::<String>(), Err(Broken::Garbled));
}

#[test]
fn the_longest_message_fits() {
    let (near, mut far) = pair(LONGEST_MESSAGE);
    let text = "x".repeat(LONGEST_MESSAGE - 3);
    near.send(&text).unwrap();
    assert_eq!(far.receive(), Ok(Some(text)));
}

#[test]
fn last_words_are_read_though_their_sender_left_messages_unread() {
    let (mut near, far) = pair(16);
    near.send(&1_u8).unwrap();
    far.send(&2_u8).unwrap();
    drop(far);
    assert_eq!(near.receive(), Ok(Some(2_u8)));
    assert_eq!(near.receive::<u8>(), Err(Broken::Closed));
}
