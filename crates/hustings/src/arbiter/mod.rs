//! Takes the lease from etcd or Kubernetes, in place of a majority of the members.
//!
//! A [`Contender`](contender::Contender) stands in for the core's `Node` on the protocol's thread. It keeps every
//! deadline and does no I/O. A courier on a thread of its own carries out its wishes through a
//! [`Backend`](backend::Backend), and brings back news. `docs/arbiters.md` has the rules.

mod backend;
mod contender;
mod courier;
mod desk;
mod engine;
mod errand;
#[cfg(feature = "etcd")]
mod etcd;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod net;
mod record;

use std::io;

pub use engine::Arbitrated;
pub use errand::{ERRAND, run_errand};

use crate::config::{self, Arbiter, ConfigError};
use crate::now;

/// Work that is written once for every backend.
trait Work {
    type Output;

    fn with(self, backend: impl backend::Backend) -> Self::Output;
}

/// Reads the certificates and logins that `arbiter` names, and does `work` with its backend.
fn open<W: Work>(arbiter: &Arbiter, work: W) -> Result<W::Output, ConfigError> {
    arbiter.check_name()?;
    match &arbiter.backend {
        #[cfg(feature = "etcd")]
        config::Backend::Etcd(settings) => Ok(work.with(etcd::Etcd::new(&arbiter.name, settings)?)),
        #[cfg(feature = "kubernetes")]
        config::Backend::Kubernetes(settings) => {
            Ok(work.with(kubernetes::Kubernetes::new(&arbiter.name, settings)?))
        }
        #[cfg(not(all(feature = "etcd", feature = "kubernetes")))]
        _ => Err(arbiter.not_built()),
    }
}

/// Checks the files that `arbiter` names. It opens no connection.
pub fn check(arbiter: &Arbiter) -> Result<(), ConfigError> {
    struct Nothing;
    impl Work for Nothing {
        type Output = ();

        fn with(self, _: impl backend::Backend) {}
    }
    open(arbiter, Nothing)
}

/// Runs `work` on this thread. A name lookup that hangs does not delay the return.
fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime =
        builder.enable_all().max_blocking_threads(16).max_io_events_per_tick(64).build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(outcome)
}
