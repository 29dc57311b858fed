//! `hustings dashboard`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use hustings_api::Client;
use hustings_lab::Lab;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::failure::Usage;
use crate::output::warn;
use crate::target::File;

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: File,
    #[command(flatten)]
    site: Site,
    /// Serve nothing: exit with 0 if a dashboard answers on this port, and otherwise with 1
    #[arg(long)]
    probe: bool,
}

/// Where the dashboard is served.
#[derive(clap::Args)]
pub struct Site {
    /// The dashboard's port
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// The address to serve it on; whoever reaches it can see the cluster, and drive a lab
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// A host name, besides localhost, by which browsers may call it
    #[arg(long = "name", value_name = "HOST")]
    names: Vec<String>,
}

impl Site {
    pub fn listen(&self) -> anyhow::Result<TcpListener> {
        let address = SocketAddr::new(self.bind, self.port);
        let listener = hustings_api::listen(address).map_err(|error| {
            anyhow::anyhow!(
                "cannot serve the dashboard on {address}: {error}; choose another with --port"
            )
        })?;
        if !self.bind.is_loopback() {
            warn(
                "the dashboard has no login: whoever reaches it sees the cluster, and can drive a lab",
            );
        }
        Ok(listener)
    }

    pub async fn serve(self, lab: Arc<Lab>, listener: TcpListener) -> ! {
        hustings_lab::serve(lab, vec![listener], self.names).await
    }

    /// The health check of a container, whose image has no other HTTP client.
    async fn probe(&self) -> anyhow::Result<ExitCode> {
        let address = from_this_host(SocketAddr::new(self.bind, self.port));
        let cause = match Client::new(address.to_string(), PROBE_TIMEOUT).probe("/api/status").await
        {
            Ok(status) if status.is_success() => return Ok(ExitCode::SUCCESS),
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        anyhow::bail!("no dashboard answers at {address}: {cause}")
    }
}

pub fn from_this_host(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}

/// The address to open in a browser on this host.
pub fn url(listener: &TcpListener) -> anyhow::Result<String> {
    Ok(format!("http://{}", from_this_host(listener.local_addr()?)))
}

/// Takes the signals that ask a program to end, from now on. The future ends at the first.
pub fn interruption() -> anyhow::Result<impl Future<Output = ()>> {
    let take = |kind| signal(kind).context("cannot take signals");
    let (mut interrupt, mut terminate) =
        (take(SignalKind::interrupt())?, take(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

pub fn run(Args { file, site, probe }: Args) -> anyhow::Result<ExitCode> {
    if probe {
        return crate::block_on(site.probe());
    }
    let config = file.load()?;
    if config.arbiter.is_some() {
        let cause = "the dashboard needs a list of members, and with an arbiter there is none; use `hustings watch`";
        return Err(Usage(cause.into()).into());
    }
    crate::block_on(async {
        let (listener, interrupted) = (site.listen()?, interruption()?);
        let apart = crate::target::hosts(&config).len() > 1;
        if apart && config.members.iter().any(|member| member.api.host.is_loopback()) {
            warn(
                "members whose `api` is on loopback cannot be seen from another host; give each an `api` that this host reaches, such as \"0.0.0.0:7400\"",
            );
        }
        anstream::println!("The dashboard is at {}", url(&listener)?);
        tokio::select! {
            never = site.serve(Lab::new(&config, None), listener) => match never {},
            () = interrupted => Ok(ExitCode::SUCCESS),
        }
    })
}
