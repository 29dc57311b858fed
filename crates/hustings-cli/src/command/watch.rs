//! `hustings watch`.

use std::io;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use hustings_api::{Frame, Record, View, story};
use hustings_core::{Instant, Level, MemberId, Term};
use serde_json::json;

use crate::output::Format;
use crate::target::{Remote, Target};

const RETRY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Begin with the member's latest events
    #[arg(long)]
    backlog: bool,
    #[command(flatten)]
    format: Format,
}

/// What has been said so far.
#[derive(Default)]
struct Watcher {
    format: Format,
    id: MemberId,
    term: Term,
    /// Whether the member's word on the leader still stands.
    synced: bool,
    /// The clock and the start of the process whose records are being shown.
    process: (String, Instant),
    /// Until one of them has been shown, those from before this are not wanted.
    since: Instant,
    last_shown: Option<u64>,
}

pub async fn run(Args { target, mut backlog, format }: Args) -> anyhow::Result<ExitCode> {
    let mut remote = target.reach_any().await?;
    let mut watcher = Watcher { format, id: remote.id(), ..Watcher::default() };
    loop {
        let error = watcher.follow(&remote, backlog).await?;
        watcher.lose(&error)?;
        remote = loop {
            tokio::time::sleep(RETRY).await;
            if let Ok(remote) = target.reach_any().await {
                break remote;
            }
        };
        // What happened in the gap is in the backlog.
        backlog = remote.id() == watcher.id;
    }
}

impl Watcher {
    /// Prints a stream until it fails, and says how.
    async fn follow(&mut self, remote: &Remote, backlog: bool) -> io::Result<hustings_api::Error> {
        let mut stream = match remote.client.events(&format!("backlog={backlog}")).await {
            Ok(stream) => stream,
            Err(error) => return Ok(error),
        };
        loop {
            match stream.next().await {
                Ok(Frame::Status(view)) if !self.synced => match remote.check(&view) {
                    Ok(()) => self.sync(&view, backlog)?,
                    Err(error) => return Ok(error),
                },
                Ok(Frame::Record(record)) if self.synced => self.show(&record)?,
                Ok(_) => {}
                Err(error) => return Ok(error),
            }
        }
    }

    fn sync(&mut self, view: &View, backlog: bool) -> io::Result<()> {
        (self.id, self.term, self.synced) = (view.status.id, view.status.term, true);
        let process = (view.clock.clone(), view.started_ns);
        if process != self.process || !backlog {
            let since = if backlog { Instant::default() } else { view.now_ns };
            (self.process, self.since, self.last_shown) = (process, since, None);
        }
        let leader = view.status.leader;
        let who = leader.map_or("nobody".to_owned(), |id| id.to_string());
        self.say(Level::Info, "synced", leader, format!("watching; {who} leads"))
    }

    fn show(&mut self, record: &Record) -> io::Result<()> {
        if self.last_shown.map_or(record.at_ns < self.since, |last| record.seq <= last) {
            return Ok(());
        }
        (self.last_shown, self.term) = (Some(record.seq), record.term);
        self.format.print(record, story(record))
    }

    fn lose(&mut self, error: &hustings_api::Error) -> io::Result<()> {
        if !std::mem::take(&mut self.synced) {
            return Ok(());
        }
        let text = format!("lost this member ({error}); who leads is unknown");
        self.say(Level::Warn, "stream_lost", None, text)
    }

    /// Prints a line of the watcher's own, in the shape of a record.
    fn say(
        &self,
        level: Level,
        kind: &str,
        leader: Option<MemberId>,
        text: String,
    ) -> io::Result<()> {
        let record = Record::remark(self.id, self.term, SystemTime::now(), level, text);
        let mut value = json!(record);
        (value["kind"], value["leader"]) = (json!(kind), json!(leader));
        self.format.print(&value, story(&record))
    }
}
