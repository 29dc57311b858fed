//! The event stream: its frames, and a reader that notices when it stalls.

use std::time::Duration;

use http_body_util::BodyExt;
use hustings_core::{Instant, MemberId, textbook};
use hyper::body::{Bytes, Incoming};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use crate::client::MAX_ANSWER;
use crate::{Beat, Error, Record, View};

/// The time between beats under a lease.
#[must_use]
pub fn beat_period(lease: Duration) -> Duration {
    (lease / 4).min(Duration::from_millis(500))
}

/// One message that a member sent or received under the textbook engine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextbookTraffic {
    /// The time on the member's `CLOCK_BOOTTIME`.
    pub at_ns: Instant,
    /// The member.
    pub id: MemberId,
    /// Which way it went.
    pub direction: hustings::Direction,
    /// The other member.
    pub peer: MemberId,
    /// The message, as it is posted.
    pub message: textbook::Message,
}

/// One server-sent event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Frame {
    /// The whole status: first of all, and whenever it has changed.
    Status(Box<View>),
    /// An event.
    Record(Box<Record>),
    /// A message between members, for readers that ask for these.
    Traffic(Box<hustings::Record<hustings::Traffic>>),
    /// The same, under a lab's textbook engine.
    Textbook(Box<TextbookTraffic>),
    /// Nothing has changed, and the member's protocol still runs.
    Beat(Beat),
}

impl Frame {
    /// Its bytes in the stream.
    #[must_use]
    pub fn encode(&self) -> Bytes {
        let name = match self {
            Self::Status(_) => "status",
            Self::Record(_) => "record",
            Self::Traffic(_) => "traffic",
            Self::Textbook(_) => "textbook",
            Self::Beat(_) => "beat",
        };
        let data = serde_json::to_string(self).unwrap_or_default();
        format!("event: {name}\ndata: {data}\n\n").into()
    }

    /// Frames that only a later version knows give nothing.
    fn decode(bytes: &[u8]) -> Result<Option<Self>, Error> {
        let text = str::from_utf8(bytes).map_err(Error::strange)?;
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        let data = field("data: ").unwrap_or_default();
        let frame = match field("event: ") {
            Some("status") => serde_json::from_str(data).map(Self::Status),
            Some("record") => serde_json::from_str(data).map(Self::Record),
            Some("traffic") => read_traffic(data).map(|record| Self::Traffic(record.into())),
            Some("textbook") => serde_json::from_str(data).map(Self::Textbook),
            Some("beat") => serde_json::from_str(data).map(Self::Beat),
            _ => return Ok(None),
        };
        frame.map(Some).map_err(Error::strange)
    }
}

/// The message is read apart from its stamp, for serde cannot flatten a 128-bit number on reading.
fn read_traffic(data: &str) -> serde_json::Result<hustings::Record<hustings::Traffic>> {
    #[derive(Deserialize)]
    struct Skipped {}
    let hustings::Record { seq, unix_us, boot_ns, id, term, event: Skipped {} } =
        serde_json::from_str(data)?;
    Ok(hustings::Record { seq, unix_us, boot_ns, id, term, event: serde_json::from_str(data)? })
}

/// An open event stream.
#[derive(Debug)]
pub struct Stream {
    body: Incoming,
    unread: Vec<u8>,
    patience: Duration,
    _connection: JoinSet<hyper::Result<()>>,
}

impl Stream {
    pub(crate) fn new(body: Incoming, task: JoinSet<hyper::Result<()>>, wait: Duration) -> Self {
        Self { body, unread: Vec::new(), patience: wait, _connection: task }
    }

    /// The next frame.
    ///
    /// # Errors
    /// If the stream ends, or is silent for most of the member's lease. What it said is then no
    /// longer to be believed: open another.
    pub async fn next(&mut self) -> Result<Frame, Error> {
        let patience = self.patience;
        let frame = tokio::time::timeout(patience, self.read()).await;
        let frame = frame.map_err(|_| Error::Silent(patience))??;
        if let Frame::Status(view) = &frame {
            let lease = Duration::from_millis(view.status.lease_ms);
            self.patience = (lease * 4 / 5).min(Duration::from_secs(5));
        }
        Ok(frame)
    }

    async fn read(&mut self) -> Result<Frame, Error> {
        loop {
            while let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                let frame = Frame::decode(&self.unread[..end]);
                self.unread.drain(..end + 2);
                if let Some(frame) = frame? {
                    return Ok(frame);
                }
            }
            if self.unread.len() > MAX_ANSWER {
                return Err(Error::strange("an event with no end"));
            }
            let piece = self.body.frame().await.and_then(Result::ok).ok_or(Error::Closed)?;
            self.unread.extend(piece.into_data().unwrap_or_default());
        }
    }
}
