//! An arbiter of either kind, for code that treats them alike.

use std::fmt;
use std::net::SocketAddr;
use std::path::Path;

use crate::{Etcd, Kubernetes, Lan, wait_until};

/// Which server holds the lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArbiterKind {
    /// etcd.
    Etcd,
    /// A Kubernetes API server.
    Kubernetes,
}

impl ArbiterKind {
    /// Every kind.
    pub const ALL: [Self; 2] = [Self::Etcd, Self::Kubernetes];

    /// The programs that it needs.
    #[must_use]
    pub const fn tools(self) -> &'static [&'static str] {
        match self {
            Self::Etcd => &["etcd", "etcdctl"],
            Self::Kubernetes => &["etcd", "kube-apiserver", "openssl", "curl"],
        }
    }
}

impl fmt::Display for ArbiterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Etcd => "etcd",
            Self::Kubernetes => "Kubernetes",
        })
    }
}

/// A running arbiter, which members may use.
#[derive(Debug)]
pub enum Arbiter {
    /// etcd.
    Etcd(Box<Etcd>),
    /// A Kubernetes API server.
    Kubernetes(Box<Kubernetes>),
}

impl Arbiter {
    /// Starts one on host `id`, with its files in `folder`, and waits until it serves.
    #[must_use]
    pub fn start(kind: ArbiterKind, lan: &Lan, id: u32, folder: &Path) -> Self {
        Self::start_with(kind, lan, id, folder, &[Etcd::UNSYNCED])
    }

    /// Like [`Arbiter::start`], with these flags alone for etcd.
    #[must_use]
    pub fn start_with(
        kind: ArbiterKind,
        lan: &Lan,
        id: u32,
        folder: &Path,
        flags: &[&str],
    ) -> Self {
        match kind {
            ArbiterKind::Etcd => Self::Etcd(Etcd::alone(lan, id, folder, flags).into()),
            ArbiterKind::Kubernetes => {
                Self::Kubernetes(Kubernetes::start(lan, id, folder, flags).into())
            }
        }
    }

    /// The `[arbiter]` table of a member's file. The election's name is `test`.
    #[must_use]
    pub fn settings(&self) -> String {
        let server = match self {
            Self::Etcd(etcd) => format!("etcd = ['http://{}']", etcd.address()),
            Self::Kubernetes(server) => {
                format!(
                    "kubernetes = {{ kubeconfig = '{}' }}",
                    server.kubeconfig("member").display()
                )
            }
        };
        format!("[arbiter]\nname = 'test'\n{server}\n")
    }

    /// Where members reach it.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        match self {
            Self::Etcd(etcd) => etcd.address(),
            Self::Kubernetes(server) => server.address(),
        }
    }

    /// Kills the server.
    pub fn kill(&mut self) {
        match self {
            Self::Etcd(etcd) => etcd.kill(),
            Self::Kubernetes(server) => server.kill(),
        }
    }

    /// Starts it again on its old data, and waits until it serves.
    pub fn revive(&mut self) {
        match self {
            Self::Etcd(etcd) => {
                etcd.revive();
                wait_until("etcd is healthy", || etcd.is_healthy());
            }
            Self::Kubernetes(server) => server.revive(),
        }
    }
}
