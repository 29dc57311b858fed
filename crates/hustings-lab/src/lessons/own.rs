//! A student's own election or script, and the process that plays it.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use hustings_api::Plain;
use hustings_sim::Script;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::Deserialize;

use super::election::Setup;
use super::recording::recording;
use super::{Run, to_json};

/// The longest request, in bytes.
pub const MAX_REQUEST: usize = 32 << 10;
/// The most processor time that a run may take.
pub const CPU_SECONDS: u64 = 2;
/// The most memory that a run may take.
pub const MEMORY_MIB: u64 = 256;
/// The exit status of [`record`] when its output is a cause, and no recording.
pub const REFUSED: u8 = 2;
/// The most messages that may be dropped from a run.
const MAX_DROPPED: usize = 50;

/// The body of `POST /api/run`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    election: Option<Setup>,
    script: Option<String>,
    /// The places of the messages that the network loses.
    #[serde(default)]
    drop: Vec<usize>,
}

impl Request {
    pub fn read(json: &[u8]) -> Result<Self, String> {
        let request: Self = serde_json::from_slice(json).map_err(|error| {
            let what = if error.is_data() { "is wrong" } else { "is not JSON" };
            format!("the request {what}: {}", Plain(&error.to_string()))
        })?;
        if request.election.is_some() == request.script.is_some() {
            return Err("the request needs either an `election` or a `script`".into());
        }
        if request.drop.len() > MAX_DROPPED {
            return Err(format!("at most {MAX_DROPPED} messages may be dropped"));
        }
        Ok(request)
    }

    fn play(&self) -> Result<Run, String> {
        let run = if let Some(setup) = &self.election {
            setup.run(&self.drop)?
        } else {
            let script = self.script.as_deref().unwrap_or_default().parse::<Script>();
            let script = script.map_err(|error| error.to_string())?;
            recording(&script.with_dropped(self.drop.clone()).play().trace).into()
        };
        let flights = &run.recording.flights;
        match self.drop.iter().find(|&&place| flights.iter().all(|it| it.place != Some(place))) {
            Some(place) => Err(format!("this run has no message {place} to drop")),
            None => Ok(run),
        }
    }
}

/// Plays the request on the standard input, and prints its recording or what is wrong with it.
/// It limits the whole process, which the kernel ends if the run takes too much.
///
/// # Errors
/// If the limits cannot be set, or the input or the output fails.
pub fn record() -> io::Result<ExitCode> {
    let limits =
        [(Resource::Cpu, CPU_SECONDS), (Resource::Data, MEMORY_MIB << 20), (Resource::Core, 0)];
    for (resource, most) in limits {
        let most = rustix::process::getrlimit(resource).maximum.map_or(most, |it| it.min(most));
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    let mut json = Vec::new();
    io::stdin().take(MAX_REQUEST as u64).read_to_end(&mut json)?;
    let (text, code) = match Request::read(&json).and_then(|request| request.play()) {
        Ok(run) => (to_json(&run), ExitCode::SUCCESS),
        Err(cause) => (cause, REFUSED.into()),
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(code)
}
