//! A program that holds its `Lead` too long is killed. Each program here is a child process: this
//! test binary, run again for one test.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{env, fs, thread};

use hustings::harness::{Cuts, Harness, Variant};
use hustings::{Cut, Elector, MemberId, Reason, Request};
use tempfile::TempDir;
use testkit::{Process, Signal, has_root, has_tools, require};

use crate::support::{LEASE, Site, lead, status, wait_until};

const CHILD: &str = "HUSTINGS_TEST_CHILD";
const GRACE: Duration = Duration::from_secs(1);
const WARNING: &str = "the kernel kills this process";

struct Child {
    process: Process,
    folder: TempDir,
}

impl Child {
    /// Starts `program` in a child under `wrapper`. In that child, it runs it and gives nothing.
    fn start(wrapper: &[&str], program: impl FnOnce()) -> Option<Self> {
        if env::var_os(CHILD).is_some() {
            program();
            return None;
        }
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("env");
        command.args(wrapper).arg(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        command.env(CHILD, "1").env("TMPDIR", folder.path());
        Some(Self { process: Process::spawn(&command, &folder.path().join("log")), folder })
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    fn wait(mut self) -> (ExitStatus, String) {
        (self.process.wait(), self.log())
    }
}

/// Three members in this process, as a program starts them, and the harness of the third.
fn members(kill: bool) -> ((Site, Harness), [Elector; 3]) {
    let mut site = Site::new(3);
    (site.config.timing.grace, site.config.timing.preempt) = (GRACE, None);
    let [(one, _), (two, _), (three, harness)] = [1, 2, 3].map(|id| {
        let builder = Elector::builder(site.config.clone(), MemberId(id));
        let builder = if kill { builder } else { builder.kill_at_lease_end(false) };
        Harness::start(builder, Cuts::default(), Variant::default()).unwrap()
    });
    ((site, harness), [one, two, three])
}

fn the_others() -> Cut {
    Cut::both_ways([1, 2].map(MemberId))
}

fn overstay() {
    let ((_site, harness), [_one, two, three]) = members(true);
    let _first = lead(&three);
    println!("leading");
    harness.cut(the_others()).wait().unwrap();
    let _second = lead(&two);
    println!("two at once");
}

#[test]
fn a_program_that_keeps_its_lead_is_told_why_and_killed_before_its_successor_starts() {
    let Some(child) = Child::start(&[], overstay) else { return };
    let (status, log) = child.wait();
    assert_eq!(status.signal(), Some(9), "{log}");
    assert!(log.contains("leading") && log.contains(WARNING) && !log.contains("two at"), "{log}");
}

/// The kernel ignores a timer's SIGKILL to the first process of a container.
#[test]
fn the_first_process_of_a_container_is_ended_too() {
    require!(has_root(), has_tools(&["unshare"]));
    let wrapper = ["unshare", "--pid", "--kill-child"];
    let Some(child) = Child::start(&wrapper, overstay) else { return };
    let (status, log) = child.wait();
    assert_eq!(status.code(), Some(137), "{log}");
    assert!(log.contains("leading") && !log.contains("two at"), "{log}");
}

#[test]
fn a_program_that_is_stopped_is_killed_all_the_same() {
    let hold = || {
        let (_site, electors) = members(true);
        let lead = lead(&electors[0]);
        println!("leading");
        lead.ending_blocking();
    };
    let Some(child) = Child::start(&[], hold) else { return };
    wait_until("it leads", || child.log().contains("leading"));
    child.process.pid().signal(Signal::STOP);
    let (status, log) = child.wait();
    assert_eq!(status.signal(), Some(9), "{log}");
}

#[test]
fn a_program_that_lets_go_within_its_grace_or_drains_slowly_lives_on() {
    let behave = || {
        let ((_site, harness), [one, two, three]) = members(true);
        let (_other_site, other_election) = members(true);
        let other = lead(&other_election[0]);

        let first = lead(&one);
        one.request(Request::Pause).wait().unwrap();
        first.ending_blocking();
        thread::sleep(LEASE + GRACE * 3 / 2);
        drop(first);

        let second = lead(&three);
        harness.cut(the_others()).wait().unwrap();
        second.ending_blocking();
        thread::sleep(GRACE / 4);
        drop(second);
        drop((lead(&two), other));
        thread::sleep(LEASE + GRACE * 3 / 2);
    };
    let Some(child) = Child::start(&[], behave) else { return };
    let (status, log) = child.wait();
    assert!(status.success() && log.contains("1 passed") && !log.contains(WARNING), "{log}");
}

#[test]
fn a_program_that_opts_out_lives_on_and_says_that_its_work_may_still_run() {
    let overstay = || {
        let ((_site, harness), [_one, two, three]) = members(false);
        let first = lead(&three);
        harness.cut(the_others()).wait().unwrap();
        let second = lead(&two);
        harness.mend(the_others()).wait().unwrap();
        let reason = || status(&two).members[2].reason;
        wait_until("the others hear of it", || reason() == Some(Reason::Stuck));
        assert!(!first.is_held() && second.term() > first.term());
        drop(first);
        wait_until("they hear that it has let go", || reason() == Some(Reason::Unfit));
    };
    let Some(child) = Child::start(&[], overstay) else { return };
    let (status, log) = child.wait();
    assert!(status.success() && log.contains("1 passed") && !log.contains(WARNING), "{log}");
}
