//! Leader election with a majority lease and a fencing term, with no server to run.
//!
//! Each copy of a program starts an [`Elector`] from the same [`Config`]. One at a time is given a
//! [`Lead`], and works while it holds it:
//!
//! ```no_run
//! use hustings::{Config, Elector};
//! # async fn send_invoices(_: hustings::Term) {}
//!
//! # async fn example() -> Result<(), hustings::Error> {
//! let config = Config::load("hustings.toml")?;
//! let id = config.identify(None)?;
//! let elector = Elector::start(config, id)?;
//! loop {
//!     let lead = elector.lead().await?;
//!     lead.run(send_invoices(lead.term())).await;
//! }
//! # }
//! ```
//!
//! The member has its own threads, so this works on any async runtime. With none, use
//! [`Elector::lead_blocking`] and [`Lead::sleep`]. [`testing::Cluster`] runs members in memory for
//! your own tests.
//!
//! # What stops your work
//!
//! On a planned stop, no other member leads until the [`Lead`] is dropped. When the lease is being
//! lost, the lead ends `grace` before the lease does. **If it is still held when the lease ends, the
//! kernel kills the process**, even one that is stopped. A program that sends [`Lead::term`] with
//! each write, to a store that refuses older terms, may [opt out](Builder::kill_at_lease_end).
//!
//! # Features
//!
//! By default there is no async runtime, HTTP or TLS. `http` adds a client for members with
//! `http://` addresses. `etcd` and `kubernetes` take the lease from that [`Arbiter`].

#[cfg(any(feature = "etcd", feature = "kubernetes"))]
mod arbiter;
#[cfg(feature = "http")]
#[doc(hidden)]
pub mod blocking;
mod builder;
mod config;
mod driver;
mod elector;
mod error;
mod feed;
#[doc(hidden)]
pub mod harness;
mod keeper;
mod lead;
mod link;
mod quorum;
mod reply;
mod signal;
mod status;
mod store;
pub mod testing;
mod traffic;

pub use builder::Builder;
pub use config::{
    Address, AddressError, Arbiter, Backend, Config, ConfigError, DEFAULT_PORT, Endpoint, Etcd,
    Fence, FenceAction, FloatingIp, HealthCheck, Hooks, Host, KEY_VARIABLE, KeySource, Keys,
    Kubernetes, Member, Probe, Warning, Watchdog,
};
pub use elector::{Elector, LeaderWatch};
pub use error::Error;
pub use feed::{Record, RecvError, Subscription};
pub use hustings_core::{
    Algorithm, Cause, Deadline, Denial, DiskState, DutyEvent, ElectionEvent, Event, Force, Health,
    HostEvent, Instant, Key, Leadership, Level, MemberId, MemberStatus, Order, Reason, Report,
    Request, Role, State, Term, Timing, Will,
};
pub use keeper::{Keeper, News};
pub use lead::Lead;
pub use link::MAX_BODY;
#[cfg(feature = "http")]
pub use link::run_errand;
pub use reply::Reply;
pub use status::{LinkStatus, Packets, Status};
pub use store::StoreError;
pub use traffic::{Cut, Direction, Traffic};

/// Compiles and runs the examples in the guide.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Guide;

/// The time on the clock that leases use, `CLOCK_BOOTTIME`.
#[must_use]
#[inline]
pub fn now() -> Instant {
    hustings_sys::now().into()
}

fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

/// Locks data that no panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Starts a thread under a name that `top` shows.
fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    std::thread::Builder::new().name(format!("hustings-{name}")).spawn(work)
}
