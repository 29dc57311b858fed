//! Wire format 1, as every later version must read it. The fixtures are never rewritten.

use std::time::Duration;

use hustings_core::{
    Ask, Ballot, Boot, Dropped, Dues, Forgotten, Grant, Heir, Information, Instant, Lap, Listing,
    MAX_PACKET, MemberId, Message, Node, Petition, Rank, Refusal, Report, Settings, Stamp, Stored,
    Term, Ticket, Voters,
};
use proptest::prelude::*;

use crate::{TICKET, sealer, seeded};

const MESSAGES: &[u8] = include_bytes!("../fixtures/wire-1-messages.bin");
const PACKET: &[u8] = include_bytes!("../fixtures/wire-1-packet.bin");
const WILL: &[u8] = include_bytes!("../fixtures/wire-1-will.bin");

const SECOND: Duration = Duration::from_secs(1);

fn voters() -> Voters {
    Voters::new([1, 2, 3].map(MemberId), Stamp { term: Term(5), step: 1 }).unwrap()
}

fn node(id: u32) -> Node {
    let settings =
        Settings::new(MemberId(id), [1, 2, 3].map(|id| Listing::new(MemberId(id))).into());
    let stored = Stored {
        ceiling: Term(100),
        lease: SECOND,
        stop_time: SECOND,
        voters: voters(),
        paused: true,
        roster: None,
    };
    Node::new(Instant(0), settings, Some(stored), Boot(id.into())).unwrap()
}

/// One of each message but presence, whose fields are private.
fn samples() -> Vec<Message> {
    let (ticket, voters, id) = (TICKET, voters(), MemberId(2));
    let ask = Ask { ticket, round: 3, lease: SECOND, stop_time: SECOND / 2, voters };
    let dues = Some(Dues { tickets: vec![ticket], forgotten: Forgotten::Anyone, wait: SECOND });
    let laps = [
        Lap::Roll(vec![id]),
        Lap::Highest(Rank { priority: -4, id }),
        Lap::Coordinator { winner: id, origin: MemberId(1) },
    ];
    let hops = laps.map(|lap| Ballot::Hop { hop: 9, lap });
    let ballots =
        [Ballot::Election, Ballot::Ok, Ballot::Coordinator, Ballot::Ack(9)].into_iter().chain(hops);
    let mut messages = vec![
        Message::Acquire { ask, release: Some(ticket) },
        Message::Renew(ask),
        Message::Grant(Grant { ticket, round: 3, lease: SECOND, stamp: voters.stamp(), dues }),
        Message::Refuse(Refusal { ticket, promised: Term(8), left: SECOND, voters }),
        Message::Release { ticket, heir: Some(Heir { id, pinned: true }) },
        Message::Farewell(ticket.boot),
        Message::Will(ticket),
        Message::Inquire(11),
        Message::Inform(Information {
            nonce: 11,
            promised: Term(8),
            stop_time: SECOND,
            voters,
            blank: false,
            forced: true,
            longest_lease: Duration::ZERO,
        }),
        Message::Petition { ticket, petition: Petition::Handover(id) },
        Message::Petition { ticket, petition: Petition::Vouch(id) },
    ];
    messages.extend(ballots.map(|ballot| Message::Ballot { after: Term(6), ballot }));
    messages
}

#[test]
fn messages_of_format_1_are_read() {
    let mut messages: Vec<Message> = postcard::from_bytes(MESSAGES).unwrap();
    let presence = messages.pop().unwrap();
    assert_eq!(messages, samples());

    let mut hearer = node(2);
    hearer.handle_message(Instant(1), MemberId(1), presence);
    let heard = &hearer.status(Instant(1)).members[0];
    assert_eq!(
        (heard.alive, heard.reason, heard.differs.len()),
        (true, Some(hustings_core::Reason::Paused), 0)
    );
}

#[test]
fn packets_of_format_1_are_opened() {
    let mut sealer = sealer(2, 2);
    assert_eq!(sealer.open(Instant(0), WILL).unwrap().messages, [Message::Will(TICKET)]);
    assert!(matches!(
        sealer.open(Instant(0), PACKET),
        Err(Dropped::Unproven { from: MemberId(1), .. })
    ));
}

#[test]
fn the_longest_messages_fit_one_packet() {
    let ticket = Ticket { term: Term(u64::MAX), id: MemberId(u32::MAX), boot: Boot(u64::MAX) };
    let stopped = vec![ticket.id; hustings_core::MAX_MEMBERS + hustings_core::MAX_VOTERS];
    let forgotten = Forgotten::Among { roster: hustings_core::Roster::default(), stopped };
    let dues = Some(Dues { tickets: vec![ticket; 16], forgotten, wait: Duration::MAX });
    let stamp = Stamp { term: ticket.term, step: u32::MAX };
    let grant =
        Message::Grant(Grant { ticket, round: u64::MAX, lease: Duration::MAX, stamp, dues });
    let lap = Lap::Roll(vec![ticket.id; hustings_core::MAX_MEMBERS]);
    for message in
        [grant, Message::Ballot { after: ticket.term, ballot: Ballot::Hop { hop: u32::MAX, lap } }]
    {
        assert!(sealer(u32::MAX, 1).seal(ticket.id, &[message]).0.len() <= MAX_PACKET);
    }
}

/// Gives a running node each message that `bytes` decodes to. Only a holder of the key can send them.
fn survives(mut bytes: &[u8]) -> bool {
    let (mut node, now) = (node(2), Instant::from(SECOND * 2));
    node.handle_report(now, Report::Ready { overrun: Duration::ZERO });
    node.handle_stored(now, true);
    node.handle_request(now, hustings_core::Request::Resume).unwrap();
    node.handle_request(now, hustings_core::Request::Stand).unwrap();
    while let Ok((message, rest)) = postcard::take_from_bytes(bytes) {
        node.handle_message(now, MemberId(1), message);
        bytes = rest;
    }
    node.handle_timeout(now + SECOND);
    node.status(now + SECOND).id == MemberId(2) && node.poll_timeout() > Some(now + SECOND)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..seeded() })]

    #[test]
    fn no_mangled_message_stops_a_node(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
        let mut bytes = MESSAGES[1..].to_vec();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        prop_assert!(survives(&bytes));
    }
}
