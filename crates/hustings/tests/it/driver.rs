//! Starting, observing, reloading and stopping a member.

use std::os::fd::BorrowedFd;
use std::sync::mpsc;
use std::time::Duration;

use hustings::harness::{Cuts, Harness, Variant};
use hustings::testing::Cluster;
use hustings::{
    Algorithm, Config, Direction, Elector, Error, Event, HostEvent, Instant, Keeper, KeySource,
    Member, MemberId, News, Order, Reason, RecvError, Report, Request, StoreError, Will,
};

use crate::support::{LEASE, PATIENCE, Site, free, lead, status, wait_until};

#[test]
fn a_restart_keeps_a_pause_and_terms_rise() {
    let site = Site::new(1);
    let elector = site.start(1);
    let term = lead(&elector).term();
    elector.request(Request::Pause).wait().unwrap();
    drop(elector);

    let elector = site.start(1);
    assert_eq!(status(&elector).members[0].reason, Some(Reason::Paused));
    elector.request(Request::Resume).wait().unwrap();
    assert!(lead(&elector).term() > term);
}

#[test]
fn a_second_start_of_one_member_is_refused() {
    let site = Site::new(1);
    let _first = site.start(1);
    let start = |config: &Config| Elector::start(config.clone(), MemberId(1)).unwrap_err();
    std::assert_matches!(start(&site.config), Error::Store(StoreError::Locked(..)));

    let mut elsewhere = site.config.clone();
    elsewhere.state_dir.push("other");
    std::assert_matches!(start(&elsewhere), Error::Bind { .. });
}

#[test]
fn keys_addresses_and_voters_change_under_one_leadership() {
    let mut site = Site::new(3);
    let [one, two, three] = site.start_all();
    let held = lead(&three);
    let reload = |site: &Site, members: &[&Elector]| {
        for member in members {
            member.reload(site.config.clone()).wait().unwrap();
        }
    };
    let heard_again = |by: &Elector, id: u32| {
        let since = hustings::now();
        wait_until("the member is heard again", || {
            let link = status(by).links.into_iter().find(|link| link.member.0 == id).unwrap();
            link.heard_ms_ago
                .is_some_and(|ms| Duration::from_millis(ms + 20) < hustings::now().since(since))
        });
    };

    let path = site.config.state_dir.join("old.key");
    site.config.keys().unwrap().write_new(&path).unwrap();
    let (old, new) = (std::fs::read_to_string(path).unwrap(), "ab".repeat(32));
    for keys in [format!("{old}\n{new}"), format!("{new}\n{old}"), new] {
        site.config.key = KeySource::Given(keys.parse().unwrap());
        reload(&site, &[&one, &two, &three]);
        heard_again(&three, 1);
    }

    site.config.members[0] = Member::new(1, &free("127.0.0.1").to_string()).unwrap();
    reload(&site, &[&one, &two, &three]);
    heard_again(&three, 1);

    site.config.members[1] = Member::new(4, &free("127.0.0.1").to_string()).unwrap();
    let four = site.start(4);
    reload(&site, &[&one, &two, &three]);
    wait_until("4 has replaced 2", || {
        status(&four).voters == [1, 3, 4].map(MemberId)
            && status(&three).voters.len() == 3
            && status(&three).voters[2].0 == 4
    });
    drop(two);
    assert!(status(&three).links.iter().map(|link| link.member.0).eq([1, 4]));
    assert!(held.sleep(LEASE));
    assert_eq!(status(&three).packets.foreign, 0);
}

#[test]
fn a_refused_reload_changes_nothing() {
    let site = Site::new(1);
    let elector = site.start(1);
    let held = lead(&elector);
    let occupied = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let changes: [&dyn Fn(&mut Config); 4] = [
        &|config| config.timing.lease = Duration::ZERO,
        &|config| config.state_dir.push("other"),
        &|config| config.members[0].listen = vec![occupied.local_addr().unwrap()],
        &|config| config.members.clear(),
    ];
    for change in changes {
        let mut config = site.config.clone();
        config.algorithm = Algorithm::Ring;
        change(&mut config);
        assert!(elector.reload(config).wait().is_err());
    }
    assert_eq!(status(&elector).algorithm, Algorithm::Bully);
    assert!(held.is_held());
}

#[test]
fn a_thousand_readers_get_every_event_and_one_that_never_reads_is_told() {
    let cluster = Cluster::new(1).unwrap();
    let elector = cluster.elector(1);
    let (mut idle, mut readers) = (elector.events(), [(); 1000].map(|()| elector.events()));
    let caution = |number: u32| HostEvent::Caution { text: number.to_string() };
    let before = hustings::now();
    elector.emit(caution(0));
    for reader in &mut readers {
        let mut records = std::iter::repeat_with(|| reader.recv_timeout(PATIENCE).unwrap());
        let record = records.find(|record| record.event == Event::Host(caution(0))).unwrap();
        assert!(record.id == MemberId(1) && record.boot_ns >= before.0 && record.unix_us > 0);
    }
    (1..=2000).for_each(|number| elector.emit(caution(number)));
    while !readers[0].recv_timeout(PATIENCE).is_ok_and(|it| it.event == Event::Host(caution(2000)))
    {
    }
    std::assert_matches!(idle.try_recv(), Err(RecvError::Lagged(lost)) if lost > 900);
}

#[test]
fn traffic_shows_what_is_sent_received_and_blocked() {
    let cluster = Cluster::new(3).unwrap();
    cluster.partition(&[1, 2]);
    let mut traffic = cluster.elector(1).traffic();
    for wanted in [(Direction::Sent, 2), (Direction::Received, 2), (Direction::Blocked, 3)] {
        loop {
            let seen = traffic.recv_timeout(PATIENCE).unwrap().event;
            assert_eq!(seen.peer.0 == 3, seen.direction == Direction::Blocked);
            if (seen.direction, seen.peer.0) == wanted {
                break;
            }
        }
    }
}

#[test]
fn a_status_survives_json() {
    let cluster = Cluster::new(2).unwrap();
    let status = status(cluster.elector(1));
    let json = serde_json::to_value(&status).unwrap();
    assert_eq!((&json["id"], &json["links"][0]["member"]), (&1.into(), &2.into()));
    assert_eq!(serde_json::from_value::<hustings::Status>(json).unwrap(), status);
}

/// Passes its wills on, and blocks the protocol's thread in a reload until it is let go.
struct Scripted {
    news: Vec<Report>,
    wills: mpsc::Sender<Will>,
    gate: mpsc::Receiver<()>,
}

impl Keeper for Scripted {
    fn order(&mut self, order: Order) {
        match order {
            Order::Start { term, .. } => self.news.push(Report::Up { term }),
            Order::Stop { term, .. } => self.news.push(Report::Gone { term, clean: true }),
            _ => {}
        }
    }

    fn will(&mut self, will: Will) {
        let _ = self.wills.send(will);
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }

    fn poll(&mut self, _: Instant) -> Option<News> {
        self.news.pop().map(News::Report)
    }

    fn reload(&mut self, _: &Config) {
        let _ = self.gate.recv();
    }
}

/// Starts a member that always wants the lead. Gives its wills, and what holds its reloads up.
pub fn start_scripted(
    site: &Site,
    id: u32,
) -> ((Elector, Harness), mpsc::Receiver<Will>, mpsc::Sender<()>) {
    let ((wills, given), (opener, gate)) = (mpsc::channel(), mpsc::channel());
    let keeper = Scripted { news: vec![Report::Ready { overrun: Duration::ZERO }], wills, gate };
    let builder = Elector::builder(site.config.clone(), MemberId(id)).keeper(keeper);
    (Harness::start(builder, Cuts::default(), Variant::default()).unwrap(), given, opener)
}

#[test]
fn a_stuck_loop_stops_leading_by_the_clock_and_shows_it() {
    let site = Site::new(1);
    let ((elector, _), _, opener) = start_scripted(&site, 1);
    wait_until("it leads", || elector.leadership().is_some() && elector.is_responsive());
    let reloaded = elector.reload(site.config.clone());
    wait_until("it is seen to be stuck", || !elector.is_responsive());
    assert_eq!(elector.leadership(), None);

    let mut replies = std::iter::repeat_with(|| elector.status().wait_timeout(Duration::ZERO));
    assert!(replies.by_ref().take(5000).any(|reply| matches!(reply, Some(Err(Error::Busy)))));
    drop(opener);
    reloaded.wait().unwrap();
    wait_until("it runs again", || elector.is_responsive());
}

#[test]
fn a_member_that_stops_says_farewell_again_in_case_it_was_lost() {
    let site = Site::new(2);
    let [one, two] = site.start_all();
    drop(lead(&two));
    let mut traffic = one.traffic();
    drop(two);
    for _ in 0..2 {
        let deadline = hustings::now() + PATIENCE;
        while !format!("{:?}", traffic.recv_timeout(PATIENCE).unwrap().event).contains("Farewell") {
            assert!(hustings::now() < deadline);
        }
    }
}

#[test]
fn a_pause_that_cannot_be_stored_says_so() {
    let site = Site::new(3);
    std::assert_matches!(site.start(1).request(Request::Pause).wait(), Err(Error::Unsynced));
}
