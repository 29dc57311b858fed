//! A message of either engine.

use hustings_core::textbook;

use crate::page::{Cut, Flight, Ms};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    Safe(hustings_core::Message),
    Textbook(textbook::Message),
}

impl Message {
    pub const fn kind(&self) -> &'static str {
        match self {
            Self::Safe(message) => message.kind(),
            Self::Textbook(message) => message.name(),
        }
    }

    /// Whether it flows while nothing happens.
    pub fn is_routine(&self) -> bool {
        match self {
            Self::Safe(message) => message.is_routine(),
            Self::Textbook(message) => message.kind == textbook::Kind::Heartbeat,
        }
    }

    pub fn flight(&self, at: Ms, arrived: Option<Ms>, (from, to): Cut) -> Flight {
        match self {
            Self::Safe(message) => Flight::new(at, arrived, (from, to), message),
            Self::Textbook(message) => {
                let ids: Vec<_> = message.carried().iter().map(ToString::to_string).collect();
                let detail = (!ids.is_empty()).then(|| ids.join(","));
                Flight { at, arrived, from, to, kind: message.name(), detail }
            }
        }
    }
}
