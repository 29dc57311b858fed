//! The requests that run the simulator. None of them runs it on the server's own thread.

use std::process::Stdio;
use std::time::Duration;

use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::{Refusal, Reply, whole};
use crate::lessons::{self, CPU_SECONDS, MAX_REQUEST, MEMORY_MIB, Problem, REFUSED, Request};

const JSON: &str = "application/json";
/// The most students' runs at once.
const MAX_RUNS: usize = 4;
/// However busy the host is, a run is given up before its silent connection would be closed.
const PATIENCE: Duration = Duration::from_secs(8);

pub fn is_built_in(path: &[&str]) -> bool {
    matches!(path, ["lessons" | "exercises" | "compare", ..])
}

/// A lesson, an exercise or a comparison. Each is small, so they take turns.
pub async fn built_in(path: String, query: String) -> Result<Reply, Refusal> {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await;
    let answer = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        lessons::answer(&path, &query)
    });
    match answer.await.map_err(broken)? {
        Ok(json) => Ok(whole(JSON, json)),
        Err(Problem::Unknown(cause)) => Err((StatusCode::NOT_FOUND, cause)),
        Err(Problem::Invalid(cause)) => Err((StatusCode::BAD_REQUEST, cause)),
    }
}

/// A student's run. It has a process of its own, so that it can be limited and ended.
pub async fn run(body: Incoming) -> Result<Reply, Refusal> {
    static RUNS: Semaphore = Semaphore::const_new(MAX_RUNS);
    let too_large = || {
        let cause = format!("the request is past the limit of {} KiB", MAX_REQUEST >> 10);
        (StatusCode::PAYLOAD_TOO_LARGE, cause)
    };
    if body.size_hint().lower() > MAX_REQUEST as u64 {
        return Err(too_large());
    }
    let json = hustings_api::read_body(body, MAX_REQUEST).await.map_err(|_| too_large())?;
    Request::read(&json).map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
    let _permit = RUNS.try_acquire().map_err(|_| {
        let cause = format!("{MAX_RUNS} runs are under way, which is the limit; try again");
        (StatusCode::SERVICE_UNAVAILABLE, cause)
    })?;
    let output = tokio::time::timeout(PATIENCE, record(&json)).await.ok();
    match output.transpose().map_err(broken)? {
        Some(output) if output.status.success() => Ok(whole(JSON, output.stdout)),
        Some(output) if output.status.code() == Some(REFUSED.into()) => {
            Err((StatusCode::BAD_REQUEST, String::from_utf8_lossy_owned(output.stdout)))
        }
        Some(output) if output.status.code().is_some() => Err(broken(output.status)),
        _ => Err((
            StatusCode::UNPROCESSABLE_ENTITY,
            format!(
                "the run was stopped at the limit of {CPU_SECONDS} s of processor time, {} s in \
                 all or {MEMORY_MIB} MiB; shorten it, or play it with `hustings sim play`",
                PATIENCE.as_secs()
            ),
        )),
    }
}

async fn record(json: &[u8]) -> std::io::Result<std::process::Output> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("hustings").args(["sim", "record"]).kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(json).await?;
    }
    child.wait_with_output().await
}

fn broken(cause: impl std::fmt::Display) -> Refusal {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("the simulator failed: {cause}"))
}
