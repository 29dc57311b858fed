//! An arbiter of either kind, for code that treats them alike.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Etcd, Lan};

/// Which server holds the lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArbiterKind {
    /// etcd.
    Etcd,
}

impl ArbiterKind {
    /// Every kind.
    pub const ALL: [Self; 1] = [Self::Etcd];
}

impl fmt::Display for ArbiterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Etcd => "etcd",
        })
    }
}

/// A running arbiter, open to everyone on its network.
#[derive(Debug)]
pub enum Arbiter {
    /// etcd.
    Etcd(Etcd),
}

impl Arbiter {
    /// Starts one on host `id`, with its files in `folder`, and waits until it serves.
    #[must_use]
    pub fn start(kind: ArbiterKind, lan: &Lan, id: u32, folder: &Path) -> Self {
        match kind {
            ArbiterKind::Etcd => Self::Etcd(Etcd::alone(lan, id, folder)),
        }
    }

    /// The `[arbiter]` table of a member's file.
    #[must_use]
    pub fn settings(&self) -> String {
        let server = match self {
            Self::Etcd(etcd) => format!("etcd = ['http://{}']", etcd.address()),
        };
        format!("[arbiter]\nname = 'test'\n{server}\n")
    }

    /// The variable that a member needs in its environment, if any.
    #[must_use]
    pub fn environment(&self) -> Option<(&'static str, PathBuf)> {
        match self {
            Self::Etcd(_) => None,
        }
    }
}
