//! The HTTP API of a hustings member: its shapes, its client and its server frame.
//!
//! The daemon, the commands and the dashboard share these. `docs/api.md` describes the API itself.

mod body;
mod client;
mod connection;
mod credential;
mod guard;
mod record;
mod server;
mod stream;
mod text;
mod view;

pub use body::read_body;
pub use client::{Answer, Client, Error, connect};
pub use credential::Gate;
pub use guard::{is_foreign_page, is_known_host};
pub use record::{Record, story};
pub use server::{MAX_CONNECTIONS, connection_limit, listen, serve, serve_each};
pub use stream::{Frame, Stream, TextbookTraffic, beat_period};
pub use text::Plain;
pub use view::{Beat, LabState, LabTiming, Lead, Standing, View};
