//! Connections to an arbiter, with or without TLS.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::{TlsConnector, rustls};

use crate::blocking::look_up;
use crate::config::{ConfigError, ServerUrl};

/// The time limit of a request that no lease hangs on.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// Each endpoint or address has this long to itself before the next is tried as well.
const HEAD_START: Duration = Duration::from_millis(25);
/// The most bytes in one answer.
pub const MAX_ANSWER: usize = 32 << 20;
/// The most bytes in a file of certificates or logins.
const MAX_FILE: u64 = 16 << 20;

/// Why the arbiter could not be used, in words for the log.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    pub fn new(error: impl Display) -> Self {
        Self(error.to_string().chars().filter(|c| !c.is_control()).take(500).collect())
    }

    pub fn silence(limit: Duration) -> Self {
        Self(format!("no answer within {} ms", limit.as_millis()))
    }

    pub fn at(self, place: impl Display) -> Self {
        Self(format!("{place}: {self}"))
    }
}

impl From<ConfigError> for Fault {
    fn from(error: ConfigError) -> Self {
        Self::new(error.cause())
    }
}

#[cfg(feature = "kubernetes")]
pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.unwrap_or_else(|_| Err(Fault::silence(limit)))
}

pub fn read_file(path: &Path) -> std::result::Result<String, ConfigError> {
    let mut text = String::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE).read_to_string(&mut text));
    read.map_err(|error| {
        let cause = format!("cannot read {}: {error}", path.display());
        ConfigError::new(cause, "name a text file that this user may read")
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Certificates and keys in PEM.
#[derive(Clone, Default)]
pub struct Trust {
    /// Whom the server's certificate must chain to; by default, whom the system trusts.
    pub authorities: Option<String>,
    /// This client's certificate and private key.
    pub identity: Option<(String, String)>,
}

impl Trust {
    /// Sets up TLS for an application `protocol`, such as `h2`.
    pub fn connector(&self, protocol: &str) -> std::result::Result<TlsConnector, ConfigError> {
        let unusable = |what: &str, error: &dyn Display| {
            let cause = format!("cannot use the arbiter's {what}: {error}");
            ConfigError::new(cause, "give it in PEM, and keys with no passphrase")
        };
        let certificates = |what: &str, pem: &str| {
            let all: std::result::Result<Vec<_>, _> =
                CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
            match all {
                Ok(all) if all.is_empty() => Err(unusable(what, &"it holds no certificate")),
                all => all.map_err(|error| unusable(what, &error)),
            }
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authorities {
            Some(pem) => certificates("certificate authority", pem)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[expect(
            deprecated,
            reason = "ring has no post-quantum exchange, but is far smaller to build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(|error| unusable("TLS", &error))?
            .with_root_certificates(roots);
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                // The parser's own words could quote the key.
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
                    .map_err(|_| unusable("client key", &"it holds no private key"))?;
                builder
                    .with_client_auth_cert(certificates("client certificate", certificate)?, key)
                    .map_err(|error| unusable("client certificate", &error))?
            }
        };
        config.alpn_protocols = vec![protocol.into()];
        Ok(Arc::new(config).into())
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Gives the first of `tries` that succeeds, or every fault. Each has a head start on the next,
/// which ends early if it fails.
pub async fn race<T, F>(tries: impl IntoIterator<Item = F>) -> Result<T>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let (mut tries, mut running) = (tries.into_iter().peekable(), JoinSet::new());
    let mut faults = Vec::new();
    loop {
        tries.next().into_iter().for_each(|next| drop(running.spawn(next)));
        let wait = if tries.peek().is_some() { HEAD_START } else { Duration::MAX };
        match timeout(wait, running.join_next()).await {
            Ok(Some(Ok(Ok(won)))) => return Ok(won),
            Ok(Some(Ok(Err(fault)))) if !faults.contains(&fault.0) => faults.push(fault.0),
            Ok(None) => return Err(Fault::new(faults.join("; "))),
            _ => {}
        }
    }
}

/// Connects to the first of `url`'s addresses that gets through `greet`. With `tls`, the certificate
/// must bear `name`, or else the URL's host.
pub async fn dial<T, F>(
    url: &ServerUrl,
    tls: Option<TlsConnector>,
    name: Option<&str>,
    greet: fn(Box<dyn Stream>) -> F,
) -> Result<T>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let host = url.endpoint.host.to_string();
    let name = ServerName::try_from(name.unwrap_or(host.trim_matches(['[', ']'])).to_owned());
    let tls = tls.map(|tls| name.map(|name| (tls, name))).transpose().map_err(Fault::new)?;
    let mut addresses = look_up(&url.endpoint.to_string()).await.map_err(Fault::new)?;
    // A server that connects and then fails its calls is not chosen for ever.
    fastrand::shuffle(&mut addresses);
    let connect = |address, tls: Option<(TlsConnector, ServerName<'static>)>| async move {
        let tcp = TcpStream::connect::<SocketAddr>(address).await.map_err(Fault::new)?;
        tcp.set_nodelay(true).map_err(Fault::new)?;
        let stream: Box<dyn Stream> = match tls {
            Some((tls, name)) => Box::new(tls.connect(name, tcp).await.map_err(Fault::new)?),
            None => Box::new(tcp),
        };
        greet(stream).await
    };
    let tries: Vec<_> =
        addresses.into_iter().map(|address| connect(address, tls.clone())).collect();
    race(tries).await
}

/// Drives a connection, and closes it when dropped.
pub struct Driver(tokio::task::JoinHandle<()>);

impl Driver {
    pub fn spawn(connection: impl Future + Send + 'static) -> Self {
        Self(tokio::spawn(async { drop(connection.await) }))
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}
