//! Why a member could not start, or did not do as asked.

use std::io;
use std::net::SocketAddr;

use hustings_core::Denial;

use crate::{ConfigError, StoreError};

/// Why a member could not start, or did not do as asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings are wrong. After a reload, the old ones stay in use.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The state on disk cannot be used. It has been left as it was.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The member's address cannot be bound.
    #[error("cannot listen on {address}: {error}; {}", bind_mend(error))]
    Bind {
        /// The address.
        address: SocketAddr,
        /// What the kernel said.
        error: io::Error,
    },
    /// The process is out of threads, descriptors or the like.
    #[error(transparent)]
    System(#[from] io::Error),
    /// The request makes no sense now. Nothing has changed.
    #[error(transparent)]
    Denied(#[from] Denial),
    /// The request is in force, but the disk has not taken it, so a restart could undo it.
    #[error(
        "done, but a restart could undo it: the member has no state yet, or its disk is slow or failing"
    )]
    Unsynced,
    /// Too many requests are waiting. Nothing has changed.
    #[error("the member has too many requests waiting; try again")]
    Busy,
    /// A lab has switched the member off.
    #[error("the member is crashed; recover it first")]
    Crashed,
    /// A lab has the member run the textbook engine, which only holds elections.
    #[error("the textbook engine only holds elections; switch to the safe protocol first")]
    Textbook,
    /// The member has shut down.
    #[error("the member has stopped")]
    Stopped,
}

fn bind_mend(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::AddrInUse => "stop what has that port, or give this member another",
        io::ErrorKind::AddrNotAvailable => {
            "this host has no such address: check the id or, behind NAT, set `listen`"
        }
        _ => "check this member's `address` and `listen`",
    }
}
