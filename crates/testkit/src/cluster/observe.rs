//! What a user can see of a cluster: its API, its commands, its logs and its job.

use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::{Cluster, Outcome, Response, Run, holds_for, now, request, run, wait_for, wait_until};

const HTTP_TIMEOUT: Duration = Duration::from_secs(5);

impl Cluster {
    /// Sends a request, such as `GET /leader`, to a member from its own host, if it answers.
    #[must_use]
    pub fn http(&self, id: u32, line: &str) -> Option<Response> {
        self.host(id).enter(|| request(self.api(id), line, "", HTTP_TIMEOUT)).ok()
    }

    /// A member's `GET /status`, or null if it does not answer.
    #[must_use]
    pub fn status(&self, id: u32) -> Value {
        let answer = self.http(id, "GET /status").filter(|answer| answer.status == 200);
        answer.map_or(Value::Null, |answer| answer.json())
    }

    /// Whether a member's `GET /leader` answers 200.
    #[must_use]
    pub fn leads(&self, id: u32) -> bool {
        self.http(id, "GET /leader").is_some_and(|answer| answer.status == 200)
    }

    /// The member whose `GET /leader` answers 200. Frozen members are not asked.
    #[must_use]
    pub fn leader(&self) -> Option<u32> {
        self.awake().into_iter().find(|id| self.leads(*id))
    }

    /// Waits for any member to lead.
    #[must_use]
    #[track_caller]
    pub fn wait_for_leader(&self) -> u32 {
        wait_for("a member leads", || self.leader())
    }

    /// Waits until `leader` leads, and every other member that is awake follows it and can vote.
    #[track_caller]
    pub fn wait_until_settled(&self, leader: u32) {
        wait_until(&format!("all follow {leader}"), || self.is_settled(leader));
    }

    /// Whether `leader` leads, and every other member that is awake follows it and can vote.
    #[must_use]
    pub fn is_settled(&self, leader: u32) -> bool {
        self.leads(leader)
            && self.awake().into_iter().all(|id| id == leader || self.follows(id, leader))
    }

    /// Whether a member is past its start and follows `leader`.
    #[must_use]
    pub fn follows(&self, id: u32, leader: u32) -> bool {
        let status = self.status(id);
        status["state"] == "follower" && status["leader"] == leader
    }

    /// Waits until the latest job is on this member and is seen to run.
    #[track_caller]
    #[expect(clippy::must_use_candidate, reason = "often called only to wait")]
    pub fn wait_for_job_on(&self, id: u32) -> Run {
        let asked = now();
        wait_for(&format!("the job runs on {id}"), || {
            self.recording.latest().filter(|run| run.host == id && run.last > asked)
        })
    }

    /// Waits for the job that comes after `earlier`.
    #[track_caller]
    #[expect(clippy::must_use_candidate, reason = "often called only to wait")]
    pub fn wait_for_job_after(&self, earlier: &Run) -> Run {
        self.recording.wait_for_run_after(earlier.first)
    }

    /// Watches for `time`, and panics unless `job` runs all through it and no other starts.
    #[track_caller]
    pub fn assert_job_stays(&self, job: &Run, time: Duration) {
        let undisturbed = |run: Run| run.first == job.first && run.asked_to_stop.is_none();
        let what = format!("the job on {} is left alone", job.host);
        holds_for(time, &what, || self.recording.latest().is_some_and(undisturbed));
        let end = now();
        wait_until("the job still runs", || self.recording.reread(job).last > end);
    }

    /// The `hustings` command on a member's host, with its file and id in the environment.
    #[must_use]
    pub fn command(&self, id: u32) -> Command {
        let mut command = self.host(id).command(self.binary_of(id));
        command.current_dir(self.member_dir(id));
        command.env("HUSTINGS_CONFIG", self.file(id)).env("HUSTINGS_ID", id.to_string());
        command
    }

    /// Runs `hustings ARGUMENTS` on a member's host, to its end.
    #[must_use]
    pub fn cli(&self, id: u32, arguments: &[&str]) -> Outcome {
        run(self.command(id).args(arguments), "")
    }

    /// All that a member and its job have printed, over all its starts.
    #[must_use]
    pub fn log(&self, id: u32) -> String {
        let bytes = std::fs::read(self.member_dir(id).join("log")).unwrap_or_default();
        String::from_utf8_lossy_owned(bytes)
    }

    /// Waits until a member's log holds `text`.
    #[track_caller]
    pub fn wait_for_log(&self, id: u32, text: &str) {
        wait_until(&format!("{id} logs {text:?}"), || self.log(id).contains(text));
    }

    /// The members that run and have nothing frozen.
    #[must_use]
    pub fn awake(&self) -> Vec<u32> {
        self.running().into_iter().filter(|id| self.member(*id).frozen.is_empty()).collect()
    }
}
