//! The log, written by a thread of its own so that a stuck stderr holds nothing else up.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use hustings_api::{Record, story};
use tokio::sync::oneshot;

/// The most lines that wait for stderr. Later ones are dropped, and counted.
const QUEUE: usize = 512;
/// How long the last lines are waited for at the end.
const FAREWELL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum LogFormat {
    /// A line a step, in colour on a terminal
    #[default]
    Text,
    /// A JSON object a line
    Json,
}

pub struct Log {
    format: LogFormat,
    colour: bool,
    lines: SyncSender<String>,
    written: oneshot::Receiver<()>,
}

impl Log {
    pub fn start(format: LogFormat) -> io::Result<Self> {
        let (lines, queue) = sync_channel(QUEUE);
        let (done, written) = oneshot::channel();
        std::thread::Builder::new().name("log".to_owned()).spawn(move || {
            write_all(&queue);
            let _ = done.send(());
        })?;
        let colour = anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
        Ok(Self { format, colour, lines, written })
    }

    /// Queues a line, and says whether there was room.
    pub fn write(&self, record: &Record) -> bool {
        let line = match self.format {
            LogFormat::Json => serde_json::to_string(record).unwrap_or_default(),
            LogFormat::Text if self.colour => story(record).to_string(),
            LogFormat::Text => anstream::adapter::strip_str(&story(record).to_string()).to_string(),
        };
        self.lines.try_send(line + "\n").is_ok()
    }

    pub async fn finish(self) {
        drop(self.lines);
        let _ = tokio::time::timeout(FAREWELL, self.written).await;
    }
}

/// Each line is one write, so that it stays whole among the job's output.
fn write_all(queue: &Receiver<String>) {
    for line in queue {
        let _ = io::stderr().write_all(line.as_bytes());
    }
}
