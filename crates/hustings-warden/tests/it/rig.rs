//! A warden with a folder of its own, and all that it has said.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use hustings_core::{Cause, Deadline, DutyEvent, Instant, MemberId, Order, Report, Term};
use hustings_warden::{News, Plan, Warden};
use tempfile::TempDir;
use testkit::{Pid, holds_for, wait_for};

pub const TERM: Term = Term(7);
pub const LONG: Duration = Duration::from_mins(10);
pub const MOMENT: Duration = Duration::from_millis(300);
pub const GONE: Report = Report::Gone { term: TERM, clean: true };

pub fn now() -> Instant {
    hustings_sys::now().into()
}

pub fn deadline(stop_in: Duration, kill_in: Duration) -> Deadline {
    Deadline { stop_at: now() + stop_in, kill_at: now() + kill_in }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a warden's ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn plan(&self) -> Plan {
        Plan::new(MemberId(1), self.path("state/lock"))
    }

    /// A command that runs `script` in this folder.
    pub fn sh(&self, script: &str) -> Vec<String> {
        let folder = self.0.path().to_str().unwrap();
        ["sh", "-c", &format!("cd \"$0\"; {script}"), folder].map(String::from).into()
    }

    pub fn plan_with_job(&self, script: &str) -> Plan {
        Plan { job: Some(self.sh(script).into_iter().map(Into::into).collect()), ..self.plan() }
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn executable(&self, name: &str, text: &str) -> PathBuf {
        // Written by another process: a fork of this one could hold it open, and so make it busy.
        let mut tee = std::process::Command::new("tee");
        testkit::run(tee.arg(self.path(name)), text).assert_success();
        fs::set_permissions(self.path(name), Permissions::from_mode(0o755)).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn wait_for_line(&self, name: &str) -> String {
        wait_for(name, || self.read(name).strip_suffix('\n').map(String::from))
    }

    /// The process whose id a script writes to this file.
    pub fn wait_for_pid(&self, name: &str) -> Pid {
        Pid::open(self.wait_for_line(name).parse().unwrap()).unwrap()
    }
}

pub struct Rig {
    pub warden: Warden,
    pub events: Vec<DutyEvent>,
    pub job_status: Option<u8>,
}

impl Rig {
    pub fn spawn(plan: Plan) -> Self {
        let arguments = &["--exact", "warden", "--test-threads=1", "--nocapture", "--quiet"];
        let warden = Warden::spawn(plan, arguments).unwrap();
        Self { warden, events: Vec::new(), job_status: None }
    }

    pub fn ready(plan: Plan) -> Self {
        let mut rig = Self::spawn(plan);
        rig.expect_ready();
        rig
    }

    /// Ready, started with a long lease, and up.
    pub fn leading(plan: Plan) -> Self {
        let mut rig = Self::ready(plan);
        rig.start(deadline(LONG, LONG));
        rig.expect(&Report::Up { term: TERM });
        rig
    }

    pub fn start(&mut self, deadline: Deadline) {
        self.warden.order(Order::Start { term: TERM, deadline });
    }

    pub fn stop(&mut self) {
        self.warden.order(Order::Stop { term: TERM, cause: Cause::Handover });
    }

    pub fn report(&mut self) -> Option<Report> {
        loop {
            match self.warden.poll(now())? {
                News::Report(report) => return Some(report),
                News::Event(_, event) => self.events.push(event),
                News::JobExited(status) => self.job_status = Some(status),
            }
        }
    }

    #[track_caller]
    pub fn expect(&mut self, report: &Report) {
        let next = wait_for("a report", || self.report());
        assert_eq!(&next, report, "after {:#?}", self.events);
    }

    #[track_caller]
    pub fn expect_stopping(&mut self, cause: Cause) {
        self.expect(&Report::Stopping { term: TERM, cause });
    }

    /// Returns the overrun.
    #[track_caller]
    pub fn expect_ready(&mut self) -> Duration {
        match wait_for("a report", || self.report()) {
            Report::Ready { overrun } => overrun,
            other => panic!("{other:?} after {:#?}", self.events),
        }
    }

    #[track_caller]
    pub fn expect_silence(&mut self) {
        holds_for(MOMENT, "nothing is reported", || self.report().is_none());
    }

    /// Waits for an event that reads like this, while nothing is reported.
    #[track_caller]
    pub fn expect_event(&mut self, text: &str) {
        testkit::wait_until(text, || {
            self.has_event(text) || {
                assert_eq!(self.report(), None);
                false
            }
        });
    }

    pub fn has_event(&self, text: &str) -> bool {
        self.events.iter().any(|event| event.to_string().contains(text))
    }
}

pub fn parent(process: &Pid) -> Pid {
    Pid::open(process.kib("status", "PPid").try_into().unwrap()).unwrap()
}
