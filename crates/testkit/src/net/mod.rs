//! Test hosts, the networks between them, and what can go wrong there.

mod host;
mod lan;
mod port;
mod relay;
mod rules;

pub use host::Host;
pub use lan::Lan;
pub use rules::Shape;
