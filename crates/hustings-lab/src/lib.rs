//! The hustings dashboard, the demo cluster behind it, and the scenarios that drive a lab.
//!
//! A [`Lab`] follows every member's event stream and merges them. [`serve`] pushes the result to
//! the page in `web/`, and takes commands from that page and from `scripts/bully.sh`.

mod assets;
mod board;
mod command;
mod control;
mod demo;
mod follow;
mod lab;
mod lessons;
mod page;
mod scenario;
mod server;
mod site;

pub use demo::{Demo, DemoError, Plan, helper};
pub use lab::Lab;
pub use lessons::record;
pub use server::serve;
pub use site::{SiteError, write_site};
