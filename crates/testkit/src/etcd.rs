//! A real etcd server on a test host.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::server::Server;
use crate::{Host, Lan, Process, request, wait_until};

/// One member of an etcd cluster, with plain HTTP on the usual ports.
#[derive(Debug)]
pub struct Etcd {
    host: Host,
    address: SocketAddr,
    server: Server,
}

impl Etcd {
    /// The flag with which a disk that other tests keep busy does not stall it.
    pub const UNSYNCED: &str = "--unsafe-no-fsync";

    /// Starts a cluster of one on host `id`, with its files in `folder`, and waits until it serves.
    #[must_use]
    pub fn alone(lan: &Lan, id: u32, folder: &Path, flags: &[&str]) -> Self {
        let etcd = Self::start(lan, id, &[id], folder, flags);
        wait_until("etcd is healthy", || etcd.is_healthy());
        etcd
    }

    /// Starts member `id` of the cluster on the hosts `all`.
    #[must_use]
    pub fn start(lan: &Lan, id: u32, all: &[u32], folder: &Path, flags: &[&str]) -> Self {
        let host = lan.host(id);
        let peer = |id: u32| format!("http://{}:2380", lan.ipv4(id));
        let address = SocketAddr::from((lan.ipv4(id), 2379));
        let cluster: Vec<String> = all.iter().map(|id| format!("{id}={}", peer(*id))).collect();
        let mut command: Command = host.command("etcd");
        command.current_dir(folder).args([
            format!("--name={id}"),
            format!("--data-dir=etcd{id}"),
            format!("--initial-cluster={}", cluster.join(",")),
            format!("--listen-peer-urls={}", peer(id)),
            format!("--initial-advertise-peer-urls={}", peer(id)),
            format!("--listen-client-urls=http://{address}"),
            format!("--advertise-client-urls=http://{address}"),
        ]);
        command.args(flags);
        Self { host, address, server: Server::start(command, folder.join(format!("etcd{id}.log"))) }
    }

    /// Where clients reach it.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The server's process.
    #[must_use]
    pub fn process(&self) -> &Process {
        &self.server.process
    }

    /// `etcdctl`, on the server's host and aimed at it.
    #[must_use]
    pub fn ctl(&self) -> Command {
        let mut command = self.host.command("etcdctl");
        command.arg(format!("--endpoints={}", self.address));
        command
    }

    /// Kills the server.
    pub fn kill(&mut self) {
        self.server.kill();
    }

    /// Starts it again on its old data.
    pub fn revive(&mut self) {
        self.server.revive();
    }

    /// Whether it is part of a cluster that has a leader.
    #[must_use]
    pub fn is_healthy(&self) -> bool {
        let ask = || request(self.address, "GET /health", "", Duration::from_secs(2));
        self.host.enter(ask).is_ok_and(|answer| answer.status == 200)
    }
}
