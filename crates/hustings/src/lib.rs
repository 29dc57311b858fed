//! Leader election with a majority lease and a fencing term, with no server to run.

mod builder;
mod config;
mod driver;
mod elector;
mod error;
mod feed;
mod keeper;
mod lab;
mod lead;
mod link;
mod quorum;
mod reply;
mod signal;
mod status;
mod store;
pub mod testing;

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
pub use lab::{Cut, Direction, Lab, Traffic, Tuning};
pub use lead::Lead;
pub use link::MAX_BODY;
#[cfg(feature = "http")]
pub use link::run_errand;
pub use reply::Reply;
pub use status::{LinkStatus, Packets, Status};
pub use store::StoreError;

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
