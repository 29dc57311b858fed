//! The kernel ends each kind of tree when its right to run ends, whatever is stopped and whenever.
//!
//! A test that reads no report plays a node that is stopped too.

use std::time::Duration;

use hustings_core::{Cause, MemberId, Order, Report};
use hustings_warden::Plan;
use testkit::{Pid, Signal, holds_for, wait_for, wait_until};

use crate::fence::device;
use crate::rig::{Folder, GONE, LONG, MOMENT, Rig, TERM, deadline, now, parent};

const DEAF: &str = "trap '' TERM; echo $$ > pid; exec sleep 600";
const LEASE: Duration = Duration::from_secs(3);

/// Stops processes, and lets them go on when dropped.
struct Stopped(Vec<Pid>);

impl Stopped {
    fn all(processes: impl IntoIterator<Item = Pid>) -> Self {
        Self(processes.into_iter().inspect(|process| process.signal(Signal::STOP)).collect())
    }

    /// The shepherd of `first`, and the warden.
    fn above(first: &Pid) -> Self {
        Self::all([parent(&parent(first)), parent(first)])
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        self.0.iter().for_each(|process| process.signal(Signal::CONT));
    }
}

fn leading_for_one_lease(plan: Plan) -> Rig {
    let mut rig = Rig::ready(plan);
    rig.start(deadline(LEASE, LEASE));
    rig
}

#[test]
fn a_job_that_runs_or_drains_dies_with_the_lease_and_is_known_to_be_gone_at_the_thaw() {
    for drains in [false, true] {
        let folder = Folder::new();
        let mut rig = leading_for_one_lease(Plan { drain: LONG, ..folder.plan_with_job(DEAF) });
        let job = folder.wait_for_pid("pid");
        rig.expect(&Report::Up { term: TERM });
        if drains {
            rig.stop();
            rig.expect_silence();
        }
        let stopped = Stopped::above(&job);
        wait_until("the kernel kills the job", || !job.is_alive());
        drop(stopped);
        wait_until("it is reported", || rig.report() == Some(GONE));
    }
}

#[test]
fn a_job_dies_with_the_lease_though_its_warden_is_dead_and_its_shepherd_stopped() {
    let folder = Folder::new();
    let _rig = leading_for_one_lease(Plan { grace: LONG, ..folder.plan_with_job(DEAF) });
    let job = folder.wait_for_pid("pid");
    let (shepherd, warden) = (parent(&job), parent(&parent(&job)));
    warden.signal(Signal::KILL);
    wait_until("the warden is dead", || !warden.is_alive());
    let _stopped = Stopped::all([shepherd]);
    wait_until("the kernel kills the job", || !job.is_alive());
}

#[test]
fn no_job_outlives_the_lease_whenever_in_its_start_everything_stops() {
    let folder = Folder::new();
    let mut rig = Rig::leading(Plan { drain: Duration::ZERO, ..folder.plan_with_job(DEAF) });
    let warden = parent(&parent(&folder.wait_for_pid("pid")));
    rig.stop();
    rig.expect(&GONE);
    for micros in [None, Some(0), Some(50), Some(200), Some(1000), Some(5000)] {
        let [_, shepherd, child] = wait_for("the next job is primed", || {
            let tree = warden.tree().into_iter().filter(Pid::is_alive);
            <[Pid; 3]>::try_from(tree.collect::<Vec<_>>()).ok()
        });
        let early = Stopped::all(micros.is_none().then(|| shepherd.clone()));
        rig.start(deadline(MOMENT, MOMENT));
        std::thread::sleep(Duration::from_micros(micros.unwrap_or(2000)));
        let stopped = Stopped::all([warden.clone(), shepherd]);
        std::thread::sleep(MOMENT);
        wait_until("the job does not run", || !child.is_alive() || child.name() == "duty-shepherd");
        drop((early, stopped));
        wait_until("it is reported", || rig.report() == Some(GONE));
    }
}

#[test]
fn a_promote_hook_dies_with_the_lease() {
    let folder = Folder::new();
    let mut plan = folder.plan();
    (plan.hooks.promote, plan.hooks.promote_timeout) = (Some(folder.sh(DEAF)), LONG);
    let _rig = leading_for_one_lease(plan);
    let hook = folder.wait_for_pid("pid");
    let _stopped = Stopped::above(&hook);
    wait_until("the kernel kills the hook", || !hook.is_alive());
}

#[test]
fn a_fence_agent_dies_with_the_right_to_shoot() {
    let folder = Folder::new();
    let mut rig = Rig::ready(Plan { fences: vec![device(&folder, "pdu", DEAF)], ..folder.plan() });
    rig.warden.order(Order::Shoot { shot: 1, member: MemberId(2), until: now() + LEASE });
    let agent = folder.wait_for_pid("pid");
    let _stopped = Stopped::above(&agent);
    wait_until("the kernel kills the agent", || !agent.is_alive());
}

#[test]
fn a_deadline_that_moves_to_the_present_kills_at_once_even_in_a_drain_or_with_the_warden_dead() {
    for (drains, warden_dies) in [(false, false), (true, false), (false, true)] {
        let folder = Folder::new();
        let mut rig = Rig::leading(Plan { drain: LONG, grace: LONG, ..folder.plan_with_job(DEAF) });
        let job = folder.wait_for_pid("pid");
        if drains {
            rig.stop();
        }
        if warden_dies {
            parent(&parent(&job)).signal(Signal::KILL);
            rig.expect_stopping(Cause::WardenLost);
        }
        holds_for(MOMENT, "the job runs", || job.is_alive());
        let present = deadline(Duration::ZERO, Duration::ZERO);
        rig.warden.order(Order::Extend { term: TERM, deadline: present });
        wait_until("it is reported", || rig.report() == Some(GONE));
        assert!(!job.is_alive());
    }
}

#[test]
fn a_job_that_grows_asks_for_stop_time_and_is_not_killed_early_once_it_is_granted() {
    let script = "trap '' TERM; mkfifo never; echo $$ > pid
        for i in $(seq 1100); do setsid cat never & done; echo > born; wait";
    let folder = Folder::new();
    let mut rig = Rig::leading(folder.plan_with_job(script));
    let overrun = rig.expect_ready();
    assert!(overrun > Duration::ZERO);
    rig.warden.order(Order::OverrunGranted { term: TERM, overrun: LONG });
    folder.wait_for_line("born");
    let job = folder.wait_for_pid("pid");
    let deadline = deadline(Duration::ZERO, MOMENT * 2);
    rig.warden.order(Order::Extend { term: TERM, deadline });
    wait_until("the job is killed", || !job.is_alive());
    assert!(now() >= deadline.kill_at);
}

#[test]
fn a_warden_waits_for_one_that_shares_only_its_identity_or_only_its_deleted_lock_file() {
    for same_identity in [true, false] {
        let (folder, other) = (Folder::new(), Folder::new());
        let first = Rig::leading(folder.plan_with_job("exec sleep 600"));
        std::fs::remove_dir_all(folder.path("state")).unwrap();
        let (identity, place) = if same_identity { (&folder, &other) } else { (&other, &folder) };
        let mut second =
            Rig::spawn(Plan { identity: identity.plan().identity, grace: LONG, ..place.plan() });
        second.expect_event("waiting for an earlier warden");
        drop(first);
        second.expect_ready();
    }
}
