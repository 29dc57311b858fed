//! Leading in the program's own process.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use hustings::testing::Cluster;
use hustings::{Elector, Error, Health, HostEvent, MemberId, Reason, Request, State, Timing};

use crate::support::{LEASE, PATIENCE, Site, lead, status, wait_for_event, wait_until};

fn cluster(size: u32) -> Cluster {
    Cluster::with(size, |config| config.timing = Timing::new(LEASE)).unwrap()
}

#[test]
fn a_member_stands_only_while_the_program_wants_the_lead() {
    let cluster = cluster(3);
    let lead = lead(cluster.elector(1));
    assert_eq!(cluster.leader(), Some(MemberId(1)));
    assert_eq!(cluster.elector(1).leadership(), Some(lead.term()));
    drop(lead);
    wait_until("nobody stands", || {
        status(cluster.elector(3)).members.iter().all(|it| it.reason == Some(Reason::Unfit))
    });
    assert_eq!(cluster.leader(), None);
}

#[test]
fn a_planned_stop_waits_for_the_work_however_long_it_takes() {
    let cluster = Cluster::with(3, |config| {
        (config.timing, config.drain) = (Timing::new(LEASE), LEASE / 10);
    })
    .unwrap();
    let mut events = cluster.elector(1).events();
    let first = lead(cluster.elector(1));
    cluster.elector(1).request(Request::Pause).wait().unwrap();
    first.ending_blocking();
    assert_eq!(cluster.elector(1).leadership(), None);

    assert!(cluster.elector(2).lead_timeout(LEASE * 2).unwrap().is_none());
    assert!(first.time_left() > Duration::ZERO);
    wait_for_event(&mut events, |event| *event == HostEvent::WorkOverdue);

    let term = first.term();
    drop(first);
    assert!(lead(cluster.elector(2)).term() > term);
}

#[test]
fn a_cut_off_leader_is_told_before_its_lease_ends_and_never_resumes() {
    let cluster = cluster(3);
    let first = lead(cluster.elector(3));
    cluster.isolate(3);
    let second = lead(cluster.elector(2));
    assert!(!first.is_held() && first.time_left() == Duration::ZERO);

    cluster.heal();
    wait_until("the overrun shows", || {
        status(cluster.elector(2)).members[2].reason == Some(Reason::Stuck)
    });
    assert!(!first.is_held() && second.is_held());
    drop((first, second));
    assert!(lead(cluster.elector(3)).is_held());
}

#[test]
fn a_lone_member_leads_again_after_a_resignation_or_a_panic() {
    let cluster = cluster(1);
    let first = lead(cluster.elector(1)).term();
    let second = lead(cluster.elector(1));
    let term = second.term();
    assert!(term > first);
    assert!(
        thread::spawn(move || panic!("the work fails in term {}", second.term())).join().is_err()
    );
    assert!(lead(cluster.elector(1)).term() > term);
}

#[test]
fn a_sick_leader_is_told_to_stop() {
    let cluster = cluster(1);
    let lead = lead(cluster.elector(1));
    cluster.elector(1).set_health(Health::Failing);
    assert!(!lead.sleep(PATIENCE));
    assert_eq!(status(cluster.elector(1)).members[0].reason, Some(Reason::Unhealthy));
}

#[test]
fn a_crashed_member_is_silent_and_comes_back_with_its_state() {
    let cluster = cluster(3);
    let first = lead(cluster.elector(3));
    let term = first.term();
    cluster.elector(1).request(Request::Pause).wait().unwrap();
    for id in [1, 3] {
        cluster.crash(id);
    }
    assert!(!first.is_held());
    assert_eq!(cluster.elector(3).state(), State::Crashed);
    std::assert_matches!(cluster.elector(3).request(Request::Pause).wait(), Err(Error::Crashed));
    let sent = status(cluster.elector(3)).packets.sent;
    drop(first);
    wait_until("3 is missed", || !status(cluster.elector(2)).members[2].alive);
    assert_eq!(status(cluster.elector(3)).packets.sent, sent);

    for id in [1, 3] {
        cluster.recover(id);
    }
    assert!(lead(cluster.elector(3)).term() > term);
    wait_until("1 is still paused", || {
        status(cluster.elector(3)).members[0].reason == Some(Reason::Paused)
    });
}

#[test]
fn contenders_that_keep_resigning_never_overlap_and_terms_rise() {
    let cluster = cluster(3);
    let (working, terms) = (AtomicU32::new(0), Mutex::new(Vec::new()));
    let contend = |elector: &Elector| {
        while let Ok(lead) = elector.lead_blocking() {
            let others = working.fetch_add(1, SeqCst);
            terms.lock().unwrap().push((lead.term(), others));
            let _ = lead.sleep(Duration::from_millis(5));
            working.fetch_sub(1, SeqCst);
        }
    };
    thread::scope(|scope| {
        for elector in cluster.electors() {
            scope.spawn(|| contend(elector));
        }
        wait_until("the lead has moved often", || terms.lock().unwrap().len() >= 12);
        for elector in cluster.electors() {
            elector.shutdown().wait().unwrap();
        }
    });
    let terms = terms.into_inner().unwrap();
    assert!(terms.is_sorted_by(|a, b| a.0 < b.0) && terms.iter().all(|it| it.1 == 0), "{terms:?}");
}

#[tokio::test]
async fn work_is_dropped_when_the_member_shuts_down() {
    let cluster = cluster(1);
    let elector = cluster.elector(1).clone();
    let mut watch = elector.watch_leader();
    let task = tokio::spawn(async move {
        while let Ok(lead) = elector.lead().await {
            assert_eq!(lead.run(std::future::pending::<()>()).await, None);
        }
    });
    assert_eq!(watch.changed().await.unwrap(), Some(MemberId(1)));
    cluster.elector(1).shutdown().await.unwrap();
    task.await.unwrap();
    assert_eq!(watch.changed().await.unwrap(), None);
    std::assert_matches!(watch.changed().await, Err(Error::Stopped));
    std::assert_matches!(cluster.elector(1).status().await, Err(Error::Stopped));
    assert!(!cluster.elector(1).is_responsive());
}

#[test]
fn settings_that_need_a_warden_are_refused() {
    let mut site = Site::new(1);
    site.config.hooks.promote = Some(vec!["true".into()]);
    let error = Elector::start(site.config.clone(), MemberId(1)).unwrap_err();
    assert!(error.to_string().contains("only `hustings run`"), "{error}");
}
