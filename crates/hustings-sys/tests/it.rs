//! The calls that the node uses. Those for duties are tested through the warden.

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use hustings_sys::{SharedPage, Timer, Waker, is_local, now, replace_file};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

fn is_readable(fd: &impl AsFd, within_seconds: i64) -> bool {
    let limit = Timespec { tv_sec: within_seconds, tv_nsec: 0 };
    poll(&mut [PollFd::new(fd, PollFlags::IN)], Some(&limit)).unwrap() == 1
}

#[test]
fn a_timer_fires_at_its_deadline_and_stays_readable_until_it_is_set_again() {
    let timer = Timer::new().unwrap();
    for deadline in [now() + Duration::from_millis(20), Duration::ZERO] {
        timer.set(Some(deadline));
        assert!(is_readable(&timer, 30) && now() >= deadline && is_readable(&timer, 0));
    }
    for never in [Some(Duration::MAX), None] {
        timer.set(never);
        assert!(!is_readable(&timer, 0));
    }
}

#[test]
fn a_waker_is_readable_until_it_is_cleared() {
    let waker = Waker::new().unwrap();
    waker.wake();
    waker.wake();
    assert!(is_readable(&waker, 0));
    waker.clear();
    assert!(!is_readable(&waker, 0));
}

#[test]
fn a_replaced_file_is_private_and_a_failed_replace_keeps_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let (path, draft) = (folder.path().join("state"), folder.path().join("state.new"));
    replace_file(&path, b"the first").unwrap();
    replace_file(&path, b"second").unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!draft.exists());
    fs::create_dir(draft).unwrap();
    replace_file(&path, b"third").unwrap_err();
    assert_eq!(fs::read(&path).unwrap(), b"second");
}

#[test]
fn loopback_is_local_and_a_multicast_group_is_not() {
    for (address, local) in [("127.0.0.9", true), ("::ffff:127.0.0.1", true), ("ff02::1", false)] {
        assert_eq!(is_local(address.parse().unwrap()).unwrap(), local, "{address}");
    }
}

#[test]
fn a_lifeline_is_cut_only_if_its_holder_dies() {
    let page = SharedPage::new().unwrap();
    drop(page.hold_lifeline());
    assert!(!page.hold_lifeline().was_cut());
    std::thread::scope(|scope| {
        scope.spawn(|| std::mem::forget(page.hold_lifeline()));
    });
    assert!(page.hold_lifeline().was_cut());
}
