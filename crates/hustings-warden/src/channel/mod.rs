//! Messages between the node and the warden, and between the warden and its shepherds.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use hustings_core::{Order, Will};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{News, Plan};

/// Below what a socket's default buffer takes at once.
pub const LONGEST_MESSAGE: usize = 132 << 10;

/// From the node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToWarden {
    /// The first message, and every reload.
    Plan(Box<Plan>),
    Order(Order),
    Will(Will),
    /// Stop the duties, if any, and exit.
    Quit,
}

/// From the warden. All that one turn of its loop has to say is one message.
pub type ToNode = Vec<News>;

/// Events travel as JSON, because postcard cannot read an enum that is tagged as they are.
pub mod as_json {
    use hustings_core::DutyEvent;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(event: &DutyEvent, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(event).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<DutyEvent, D::Error> {
        serde_json::from_str(<&str>::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// The far end has closed, or has sent something that is no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broken {
    Closed,
    Garbled,
}

/// One end of a connection. Nothing on it blocks.
#[derive(Debug)]
pub struct Channel {
    socket: OwnedFd,
    buffer: Vec<u8>,
}

impl Channel {
    /// `longest` bounds the messages that this end receives.
    pub fn new(socket: OwnedFd, longest: usize) -> Self {
        Self { socket, buffer: Vec::with_capacity(longest) }
    }

    /// Sends all of the message or none of it.
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        send(&self.socket, &encode(message), SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Broken> {
        loop {
            self.buffer.clear();
            let flags = RecvFlags::DONTWAIT | RecvFlags::TRUNC;
            return match recv(&self.socket, spare_capacity(&mut self.buffer), flags) {
                Ok((0, _)) => Err(Broken::Closed),
                Ok((kept, sent)) if kept < sent => Err(Broken::Garbled),
                Ok(_) => decode(&self.buffer).map(Some).ok_or(Broken::Garbled),
                // A peer that left messages unread is reported once, ahead of those that it sent.
                Err(Errno::CONNRESET) => continue,
                Err(_) => Ok(None),
            };
        }
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// A path that is not UTF-8 cannot be encoded, and gives no bytes.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(message, Vec::with_capacity(128)).unwrap_or_default()
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (message, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(message)
}

#[cfg(test)]
mod tests;
