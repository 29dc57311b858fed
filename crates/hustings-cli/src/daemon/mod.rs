//! A running member: the elector and the warden, with the log, the health check and the API.
//!
//! The protocol has a thread of its own, and so have the log and an HTTP link. All else shares
//! one thread, which sleeps unless a client, a signal, a check or an event needs it.

mod health;
mod journal;
mod keeper;
mod log;
mod member;
mod reload;
mod setup;
mod systemd;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use hustings::Elector;
use hustings_core::HostEvent;
use hustings_lab::{Prepared, Switches};
use hustings_warden::Warden;
pub use log::LogFormat;
pub use member::{Member, patiently};
pub use setup::{Setup, examine};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

use self::keeper::Keeper;
use self::log::Log;
use crate::api::Server;
use crate::target::Target;

/// What `hustings run` was told.
pub struct Options {
    pub target: Target,
    pub priority: Option<i32>,
    pub once: bool,
    pub log_format: LogFormat,
    /// With `--lab`, the switches to begin with, and the program that plays the member, if one does.
    pub lab: Option<(Switches, Vec<OsString>)>,
    pub command: Vec<OsString>,
}

/// Runs a member until it is told to stop.
pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::new()?;
    let hangups = signal(SignalKind::hangup())?;
    let setup = Setup::load(&options, None)?;
    let lab = match options.lab.clone() {
        Some((flags, program)) => {
            Some(Prepared::new(&setup.config, setup.id, flags, program).await?)
        }
        None => None,
    };
    let mut server = Server::bind(setup.doors.clone())?;
    let (job_ended, job_status) = oneshot::channel();
    let warden = Warden::spawn(setup.plan.clone(), crate::helper::launch())?;
    let keeper =
        Keeper::new(warden, setup.id, options.command.clone(), options.once.then_some(job_ended));
    let builder = Elector::builder(setup.config.clone(), setup.id);
    let builder = planted(builder)?.keeper(keeper);
    let (elector, lab) = match lab {
        Some(lab) => lab.start(builder).map(|(elector, lab)| (elector, Some(lab)))?,
        None => (builder.start()?, None),
    };

    let log = Log::start(options.log_format)?;
    hustings_sys::lock_memory();
    let member = Arc::new(Member::new(elector.clone(), setup, lab)?);
    let journal = tokio::spawn(journal::keep(member.clone(), log));
    server.start(&member)?;
    let tasks = [
        tokio::spawn(reload::serve_and_reload(member.clone(), server, options, hangups)),
        tokio::spawn(health::watch(member.clone())),
        tokio::spawn(systemd::attend(member.clone())),
    ];

    let code = tokio::select! {
        () = signals.stop() => 0,
        Ok(status) = job_status => status,
        _ = elector.stopped() => 1,
    };
    let stopped = elector.shutdown();
    systemd::stopping(&member.setup().config);
    tokio::select! {
        _ = stopped => {}
        // Returning would drop the elector, which waits for the drain.
        () = signals.impatience(&elector) => std::process::exit(1),
    }
    tasks.iter().for_each(tokio::task::JoinHandle::abort);
    member.lab.iter().for_each(hustings_lab::LabMember::stopped);
    journal.await?;
    Ok(ExitCode::from(code))
}

#[cfg(feature = "planted")]
fn planted(builder: hustings::Builder) -> anyhow::Result<hustings::Builder> {
    let Ok(name) = std::env::var("HUSTINGS_PLANTED") else { return Ok(builder) };
    let bug = serde_json::from_value(name.into());
    let bug = bug.map_err(|error| crate::failure::Usage(format!("HUSTINGS_PLANTED: {error}")))?;
    Ok(builder.planted(hustings_core::Planted::new(bug)))
}

#[cfg(not(feature = "planted"))]
#[expect(clippy::unnecessary_wraps, reason = "with the feature, a name can be wrong")]
fn planted(builder: hustings::Builder) -> anyhow::Result<hustings::Builder> {
    Ok(builder)
}

/// The signals that stop a member in order.
struct Signals {
    interrupt: Signal,
    others: Vec<Signal>,
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        let kinds = [SignalKind::terminate(), SignalKind::quit()];
        let others = kinds.into_iter().chain(systemd::stop_signal()).map(signal);
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            others: others.collect::<Result<_, _>>()?,
        })
    }

    async fn stop(&mut self) {
        let all = self.others.iter_mut().chain([&mut self.interrupt]);
        futures_util::future::select_all(all.map(|signal| Box::pin(signal.recv()))).await;
    }

    /// Ends when someone will not wait for the job to drain. If this process then exits, the
    /// warden stops the duties within `grace` and sends the last will.
    async fn impatience(&mut self, elector: &Elector) {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        // A signal that came twice, as one sent to a process and to its group does, is no second word.
        futures_util::FutureExt::now_or_never(self.interrupt.recv());
        let text = "still stopping in order; SIGINT (Ctrl-C) now cuts the drain short".to_owned();
        elector.emit(HostEvent::Caution { text });
        self.interrupt.recv().await;
    }
}
