use std::time::Duration;

use hustings_core::{Dropped, Instant, Key, MAX_PACKET, MemberId, Message, Sealer};
use proptest::prelude::*;

use crate::{TICKET, sealer, seeded};

const A: MemberId = MemberId(1);
const B: MemberId = MemberId(2);

fn at(second: u64) -> Instant {
    Duration::from_secs(second).into()
}

fn packet(from: &mut Sealer, to: MemberId, number: u64) -> Vec<u8> {
    from.seal(to, &[Message::Inquire(number)]).0
}

/// Runs the handshake, and gives every packet that A sent in it.
fn introduce(a: &mut Sealer, b: &mut Sealer, now: Instant) -> Vec<Vec<u8>> {
    let opening = packet(a, B, 0);
    let Err(Dropped::Unproven { hello: Some(hello), .. }) = b.open(now, &opening) else {
        panic!("an unproven packet was not answered");
    };
    assert!(a.open(now, &hello).unwrap().first);
    let proof = packet(a, B, 0);
    assert!(b.open(now, &proof).unwrap().first);
    vec![opening, proof]
}

fn introduced() -> (Sealer, Sealer) {
    let (mut a, mut b) = (sealer(1, 1), sealer(2, 2));
    introduce(&mut a, &mut b, at(1));
    (a, b)
}

#[test]
fn packets_are_taken_once_in_any_order() {
    let (mut a, mut b) = introduced();
    let packets: Vec<_> = (0..100).map(|number| packet(&mut a, B, number)).collect();
    for (number, packet) in (0..100_u32).zip(&packets).rev() {
        assert_eq!(b.open(at(2), packet).unwrap().messages, [Message::Inquire(number.into())]);
    }
    for packet in &packets {
        assert_eq!(b.open(at(2), packet), Err(Dropped::Replayed(A)));
    }
}

#[test]
fn a_recording_is_useless_after_either_side_restarts() {
    let (mut a, mut b) = (sealer(1, 1), sealer(2, 2));
    let mut recording = introduce(&mut a, &mut b, at(1));
    recording.push(packet(&mut a, B, 1));

    let mut new_a = sealer(1, 3);
    introduce(&mut new_a, &mut b, at(2));
    let mut new_b = sealer(2, 4);
    for recorded in &recording {
        std::assert_matches!(b.open(at(3), recorded), Err(Dropped::Unproven { .. }));
        std::assert_matches!(new_b.open(at(3), recorded), Err(Dropped::Unproven { .. }));
    }
    assert!(b.open(at(3), &packet(&mut new_a, B, 2)).is_ok(), "the replay broke the live stream");
}

#[test]
fn a_second_process_with_the_same_id_is_never_heard_and_is_reported() {
    let (mut a, mut b) = introduced();
    let mut clone = sealer(1, 9);
    let clashes: Vec<_> = (0..5)
        .map(|turn| {
            b.open(at(2), &packet(&mut a, B, turn)).unwrap();
            match b.open(at(2), &packet(&mut clone, B, turn)) {
                Err(Dropped::Unproven { from: A, clash, .. }) => clash,
                other => panic!("{other:?}"),
            }
        })
        .collect();
    assert_eq!(clashes, [false, false, false, true, true]);
}

#[test]
fn only_new_packets_show_that_a_replaced_process_still_runs() {
    let (mut a, mut b) = introduced();
    let recorded = packet(&mut a, B, 1);
    b.open(at(2), &recorded).unwrap();
    introduce(&mut sealer(1, 9), &mut b, at(3));
    let new = packet(&mut a, B, 2);
    let shown = [&recorded, &new, &new].map(|packet| match b.open(at(4), packet) {
        Err(Dropped::Unproven { replaced, .. }) => replaced,
        other => panic!("{other:?}"),
    });
    assert_eq!(shown, [false, true, false]);
}

#[test]
fn presence_arrives_whole_wherever_it_stands_in_a_packet() {
    let (mut a, mut b) = introduced();
    let report = crate::presence::first_report();
    let messages: Vec<_> = [report, Message::Inquire(1)].into_iter().cycle().take(100).collect();
    let (packet, count) = a.seal(B, &messages);
    assert!(packet.len() <= MAX_PACKET && (10..100).contains(&count));
    assert_eq!(b.open(at(2), &packet).unwrap().messages, messages[..count]);
}

#[test]
fn a_flood_of_unproven_packets_gets_few_answers() {
    let (mut a, mut b) = (sealer(1, 1), sealer(2, 2));
    let opening = packet(&mut a, B, 0);
    let answered =
        |_: &u32| matches!(b.open(at(1), &opening), Err(Dropped::Unproven { hello: Some(_), .. }));
    assert_eq!((0..100).filter(answered).count(), 1);
}

#[test]
fn a_will_opens_for_anyone_with_no_handshake() {
    let will = sealer(1, 1).seal_will(TICKET);
    for id in [2, 3] {
        assert_eq!(sealer(id, 5).open(at(9), &will).unwrap().messages, [Message::Will(TICKET)]);
    }
}

#[test]
fn a_packet_for_another_member_is_dropped() {
    let (mut a, _) = introduced();
    assert_eq!(
        sealer(3, 3).open(at(2), &packet(&mut a, B, 1)),
        Err(Dropped::Misaddressed { from: A, to: B })
    );
}

#[test]
fn a_key_is_rotated_with_no_break_in_the_stream() {
    let (mut a, mut b) = introduced();
    let (old, new) = (Key::new([1; 32]), Key::new([2; 32]));
    a.set_keys(&new, std::slice::from_ref(&old));
    assert_eq!(b.open(at(2), &packet(&mut a, B, 1)), Err(Dropped::Foreign));
    b.set_keys(&old, &[new]);
    assert!(b.open(at(2), &packet(&mut a, B, 2)).is_ok());
}

#[test]
fn many_messages_are_split_into_packets_that_fit() {
    let (mut a, mut b) = introduced();
    let messages = vec![Message::Inquire(u64::MAX); 500];
    let (packet, count) = a.seal(B, &messages);
    assert!(packet.len() <= MAX_PACKET && (100..500).contains(&count));
    assert_eq!(b.open(at(2), &packet).unwrap().messages, messages[..count]);
}

#[test]
fn a_newer_wire_format_is_named() {
    let (mut a, mut b) = introduced();
    let mut packet = packet(&mut a, B, 1);
    packet[0] = 2;
    assert_eq!(b.open(at(2), &packet), Err(Dropped::Version(2)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_packet_is_dropped_and_costs_the_whole_one_nothing(place: prop::sample::Index, flip in 1_u8.., cut: bool) {
        let (mut a, mut b) = introduced();
        let whole = packet(&mut a, B, 1);
        let mut damaged = whole.clone();
        let place = place.index(whole.len());
        if cut { damaged.truncate(place) } else { damaged[place] ^= flip }
        let key = Key::new([1; 32]);
        prop_assert_eq!(key.verify(&whole).map(|(_, counter)| counter), Some(3));
        prop_assert_eq!(key.verify(&damaged).or(Key::new([2; 32]).verify(&whole)), None);
        prop_assert!(b.open(at(2), &damaged).is_err());
        prop_assert!(b.open(at(2), &whole).is_ok());
    }

    #[test]
    fn junk_is_dropped(first in 0_u8..3, rest in prop::collection::vec(any::<u8>(), 0..1500)) {
        prop_assert!(sealer(2, 2).open(at(1), &[vec![first], rest].concat()).is_err());
    }
}
