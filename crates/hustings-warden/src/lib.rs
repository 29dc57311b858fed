//! The process that starts a leader's duties and has them gone by the end of its lease (R6).
//!
//! ```text
//! node                 holds a `Warden`; replaces a warden that dies or freezes
//! └─ warden            `main`: carries out orders, keeps the addresses and the watchdog
//!    ├─ shepherd       one for each job, hook and fence agent: ends its whole tree on time
//!    │  └─ the job
//!    └─ deputy         removes the addresses and demotes if the warden dies or freezes
//! ```
//!
//! Shepherds and the deputy are forks of the warden that cost a few pages each.

mod channel;
mod deputy;
mod duty;
mod fence;
mod keeper;
mod node;
mod plan;
mod slate;
mod tree;
mod vigil;
mod wait;
mod will;

pub use keeper::main;
pub use node::{News, StartError, WITHHELD, Warden};
pub use plan::{Fence, FenceAction, FloatingIp, Hooks, Plan, PlanError, Watchdog, check_command};
pub use will::Errand;
