//! The textbook engine's messages, from `POST /message` to the protocol's thread.

use std::io;
use std::sync::Mutex;

use hustings::harness::Cuts;
use hustings::{Direction, now};
use hustings_api::{Plain, TextbookTraffic};
use hustings_core::MemberId;
use hustings_core::textbook::{Message, Settings};
use hustings_sys::Waker;
use hyper::StatusCode;
use tokio::sync::broadcast;

use super::Rate;
use crate::lock;

/// The most bytes in one message.
pub const MAX_MESSAGE: usize = 4096;
/// The most messages that a member takes in a second, and that may wait for it.
pub const MAX_RATE: u32 = 500;
/// A reader that falls this many messages behind is disconnected.
const TRAFFIC_KEPT: usize = 1024;
const EXAMPLE: &str = r#"{"type": "ELECTION", "from": 3, "term": 2}"#;

/// Why a message is not taken: the status to answer with, and the cause.
pub type Rejection = (StatusCode, String);

/// Reads a message for the member that has these settings.
///
/// # Errors
/// What is wrong with it.
pub fn read_message(body: &[u8], settings: &Settings) -> Result<Message, String> {
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(format!("the body is not a JSON object; a message looks like {EXAMPLE}"));
    }
    let message: Message = serde_json::from_slice(body).map_err(|error| {
        let cause: String = error.to_string().chars().take(200).collect();
        format!("{}; a message looks like {EXAMPLE}", Plain(&cause))
    })?;
    message.check(settings).map_err(|error| error.to_string())?;
    Ok(message)
}

struct Inbox {
    settings: Settings,
    messages: Vec<Message>,
    rate: Rate,
}

pub struct Mail {
    /// Wakes the protocol's thread.
    pub waker: Waker,
    pub traffic: broadcast::Sender<TextbookTraffic>,
    /// `None` unless a textbook engine runs.
    inbox: Mutex<Option<Inbox>>,
}

impl Mail {
    pub fn new() -> io::Result<Self> {
        let traffic = broadcast::Sender::new(TRAFFIC_KEPT);
        Ok(Self { waker: Waker::new()?, traffic, inbox: Mutex::default() })
    }

    pub fn open(&self, settings: Settings) {
        let rate = Rate::per_second(MAX_RATE);
        *lock(&self.inbox) = Some(Inbox { settings, messages: Vec::new(), rate });
    }

    pub fn close(&self) {
        *lock(&self.inbox) = None;
    }

    pub fn deliver(&self, body: &[u8], cuts: &Cuts) -> Result<(), Rejection> {
        let unavailable = |cause| (StatusCode::SERVICE_UNAVAILABLE, cause);
        let mut inbox = lock(&self.inbox);
        let inbox = (inbox.as_mut())
            .ok_or_else(|| unavailable("this member is crashed; recover it first".into()))?;
        let message = read_message(body, &inbox.settings)
            .map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
        if !cuts.passes(Direction::Received, message.from) {
            return Err(unavailable(format!(
                "the link from {} is cut; heal it first",
                message.from
            )));
        }
        if !inbox.rate.admits(now()) || inbox.messages.len() >= MAX_RATE as usize {
            let cause = format!("a member takes at most {MAX_RATE} messages a second");
            return Err((StatusCode::TOO_MANY_REQUESTS, cause));
        }
        inbox.messages.push(message);
        self.waker.wake();
        Ok(())
    }

    pub fn take(&self) -> Vec<Message> {
        lock(&self.inbox).as_mut().map_or_default(|inbox| std::mem::take(&mut inbox.messages))
    }

    /// Shows a message to those who watch the traffic.
    pub fn show(&self, id: MemberId, direction: Direction, peer: MemberId, message: &Message) {
        let message = message.clone();
        let _ = self.traffic.send(TextbookTraffic { at_ns: now(), id, direction, peer, message });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_refused_past_the_limit() {
        let mail = Mail::new().unwrap();
        mail.open(Settings::new(MemberId(4), vec![MemberId(3), MemberId(4)]));
        let deliver = || mail.deliver(EXAMPLE.as_bytes(), &Cuts::default());
        assert!((0..MAX_RATE).all(|_| deliver().is_ok()));
        assert_eq!(deliver().unwrap_err().0, StatusCode::TOO_MANY_REQUESTS);
        assert_eq!(mail.take().len(), MAX_RATE as usize);
    }
}
