//! Settings for taking the lease from another service.

use std::fmt;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use hustings_core::{MemberId, Role, Timing};
use serde::{Deserialize, Serialize};

use super::{Config, ConfigError, Endpoint, KeySource, Keys, Member};

type Result<T> = std::result::Result<T, ConfigError>;

/// A renewal goes through the arbiter's own consensus, which takes too long for a shorter lease.
pub(super) const MIN_LEASE: Duration = Duration::from_millis(250);
pub(super) const MAX_ENDPOINTS: usize = 16;
const ETCD_PORT: u16 = 2379;
const MAX_ETCD_NAME: usize = 255;
/// The longest value of a label in Kubernetes.
const MAX_KUBERNETES_NAME: usize = 63;

/// A service that grants the lease, in place of a majority of the members.
///
/// It needs the cargo feature `etcd` or `kubernetes`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arbiter {
    /// The name of the election.
    pub name: String,
    /// The service.
    pub backend: Backend,
}

/// The kinds of [`Arbiter`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backend {
    /// An etcd cluster.
    Etcd(Etcd),
    /// A Kubernetes Lease.
    Kubernetes(Kubernetes),
}

/// How to reach an etcd cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Etcd {
    /// The URL of each of its members.
    pub endpoints: Vec<String>,
    /// The certificates that its own must chain to; by default, the system's.
    pub ca_file: Option<PathBuf>,
    /// This client's certificate.
    pub cert_file: Option<PathBuf>,
    /// That certificate's private key.
    pub cert_key_file: Option<PathBuf>,
    /// The user to log in as.
    pub user: Option<String>,
    /// The file that holds that user's password.
    pub password_file: Option<PathBuf>,
}

/// How to reach a Kubernetes Lease. What is left out comes from the pod or the user's kubeconfig.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kubernetes {
    /// The Lease's namespace.
    pub namespace: Option<String>,
    /// The kubeconfig file.
    pub kubeconfig: Option<PathBuf>,
    /// The context in that file.
    pub context: Option<String>,
    /// In a pod, the folder with `token`, `ca.crt` and `namespace`, if it is not the usual one.
    pub service_account: Option<PathBuf>,
}

impl Arbiter {
    /// The default lease. It outlasts an election inside etcd, or a short stall of an API server.
    pub const LEASE: Duration = Duration::from_secs(10);

    /// Checks these settings and the files that they name. It opens no connection.
    ///
    /// # Errors
    /// If one cannot be used, or this build lacks the arbiter's feature.
    pub fn check(&self) -> Result<()> {
        #[cfg(any(feature = "etcd", feature = "kubernetes"))]
        return crate::arbiter::check(self);
        #[cfg(not(any(feature = "etcd", feature = "kubernetes")))]
        Err(self.not_built())
    }

    #[cfg(not(all(feature = "etcd", feature = "kubernetes")))]
    pub(crate) fn not_built(&self) -> ConfigError {
        let feature = if matches!(self.backend, Backend::Etcd(_)) { "etcd" } else { "kubernetes" };
        let mend = format!("build it with the cargo feature `{feature}`");
        ConfigError::new("this build has no support for that arbiter", mend)
    }

    pub(crate) fn check_name(&self) -> Result<()> {
        let name = &self.name;
        let clash = |mend| ConfigError::new("this `name` would clash with another election", mend);
        if matches!(self.backend, Backend::Kubernetes(_)) {
            if name.rsplit_once("-member-").is_some_and(|(_, id)| id.parse::<u32>().is_ok()) {
                return Err(clash("do not end it in \"-member-\" and a number"));
            }
            return check_kubernetes_name("name", name);
        }
        if name.is_empty() || name.len() > MAX_ETCD_NAME || name.contains(char::is_control) {
            let mend = format!("use 1 to {MAX_ETCD_NAME} bytes of text on one line");
            return Err(ConfigError::new("etcd cannot use this `name`", mend));
        }
        if name.ends_with('/') || name.split('/').any(|part| part.ends_with(".hustings")) {
            return Err(clash("end it, and each part of it, in neither \"/\" nor \".hustings\""));
        }
        Ok(())
    }
}

pub(crate) fn check_kubernetes_name(what: &str, name: &str) -> Result<()> {
    let is_label = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !label.is_empty() && label.bytes().all(allowed) && label.trim_matches('-') == label
    };
    let dotted = what != "namespace";
    if name.len() <= MAX_KUBERNETES_NAME && name.split(|c| dotted && c == '.').all(is_label) {
        return Ok(());
    }
    Err(ConfigError::new(
        format!("Kubernetes does not allow the {what} {name:?}"),
        format!(
            "use at most {MAX_KUBERNETES_NAME} lower-case letters and digits, with \"-\"{} between",
            if dotted { " or \".\"" } else { "" }
        ),
    ))
}

impl Etcd {
    /// An endpoint with no scheme uses TLS if a certificate is set, or a password would be sent.
    pub(crate) fn urls(&self) -> Result<Vec<ServerUrl>> {
        let certified = self.ca_file.is_some() || self.cert_file.is_some();
        if !(1..=MAX_ENDPOINTS).contains(&self.endpoints.len()) {
            let cause = format!("`etcd` must have 1 to {MAX_ENDPOINTS} endpoints");
            return Err(ConfigError::new(cause, "write [\"http://127.0.0.1:2379\"]"));
        }
        // A comma in a password has split it, and an error must quote neither half.
        ServerUrl::refuse_login(&self.endpoints.concat())?;
        let parse = |text: &String| {
            let scheme = if text.contains("://") {
                ""
            } else if certified || self.user.is_some() {
                "https://"
            } else {
                "http://"
            };
            ServerUrl::parse(&format!("{scheme}{}", text.trim()), Some(ETCD_PORT))
        };
        let urls = self.endpoints.iter().map(parse).collect::<Result<Vec<_>>>()?;
        if urls.iter().any(|url| !url.path.is_empty()) {
            return Err(ConfigError::new("an endpoint of etcd has no path", "end it at the port"));
        }
        if urls.iter().any(|url| !url.tls) && (certified || urls.iter().any(|url| url.tls)) {
            return Err(ConfigError::new(
                "an http:// endpoint would go without TLS",
                "write https://",
            ));
        }
        Ok(urls)
    }
}

/// Where an arbiter listens.
#[derive(Clone, Debug)]
pub(crate) struct ServerUrl {
    pub tls: bool,
    pub endpoint: Endpoint,
    /// Empty, or a prefix with no slash at its end.
    pub path: String,
}

impl ServerUrl {
    fn refuse_login(text: &str) -> Result<()> {
        if text.contains('@') {
            let mend = "give it in `user` and `password_file`, or as a kubeconfig's user";
            return Err(ConfigError::new("the arbiter's URL holds a login", mend));
        }
        Ok(())
    }

    /// With no port in it and no `default_port`, the port is the scheme's.
    pub fn parse(text: &str, default_port: Option<u16>) -> Result<Self> {
        let wrong = |why: &dyn fmt::Display| {
            let mend = "write each as \"https://HOST:PORT\" or \"http://HOST:PORT\"";
            ConfigError::new(format!("cannot use the arbiter's URL: {why}"), mend)
        };
        Self::refuse_login(text)?;
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("https", text.trim()));
        let tls = scheme.eq_ignore_ascii_case("https");
        if !tls && !scheme.eq_ignore_ascii_case("http") {
            return Err(wrong(&"its scheme is unknown"));
        }
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let port = default_port.unwrap_or(if tls { 443 } else { 80 });
        let endpoint = Endpoint::parse(authority, Some(port)).map_err(|error| wrong(&error))?;
        Ok(Self { tls, endpoint, path: path.trim_end_matches('/').to_owned() })
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", if self.tls { "https" } else { "http" }, self.endpoint, self.path)
    }
}

impl Config {
    /// The default settings for an election at `arbiter`, with a lease of [`Arbiter::LEASE`].
    ///
    /// ```
    /// use hustings::{Arbiter, Backend, Config, Kubernetes};
    ///
    /// let backend = Backend::Kubernetes(Kubernetes::default());
    /// let config = Config::with_arbiter(Arbiter { name: "billing".into(), backend });
    /// assert_eq!(config.timing.lease.as_secs(), 10);
    /// ```
    #[must_use]
    pub fn with_arbiter(arbiter: Arbiter) -> Self {
        let timing = Timing::new(Arbiter::LEASE);
        Self { arbiter: Some(arbiter), timing, ..Self::defaults(PathBuf::from(".")) }
    }

    /// Like [`Config::keys`]. But with an arbiter they serve the API alone, so there are none if
    /// none are named and the default file is absent.
    ///
    /// # Errors
    /// If keys that are needed, named or present cannot be used.
    pub fn keys_if_any(&self) -> Result<Option<Keys>> {
        if let KeySource::File(path) = &self.key
            && self.arbiter.is_some()
            && self.origin.key_file.is_none()
            && path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        {
            return Keys::from_environment().transpose();
        }
        self.keys().map(Some)
    }

    /// Refuses what an arbiter cannot honour.
    pub(crate) fn check_for_arbiter(&self) -> Result<()> {
        if self.timing.lease < MIN_LEASE {
            let cause = "an arbiter cannot renew so short a lease in time";
            return Err(ConfigError::new(
                cause,
                format!("use at least \"{}ms\"", MIN_LEASE.as_millis()),
            ));
        }
        if !self.fences.is_empty() || self.members.iter().any(|member| member.role == Role::Witness)
        {
            let cause = "an arbiter has no fencing and no witnesses";
            return Err(ConfigError::new(cause, "they need a fixed list of members; remove them"));
        }
        let alone = Self { members: vec![Member::at(MemberId(1), Vec::new())], ..self.clone() };
        Ok(alone.settings(MemberId(1)).check()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_without_tls_only_if_the_endpoint_says_so() {
        let uses_tls = |endpoint: &str, user: Option<&str>| {
            let (endpoints, user) = (vec![endpoint.into()], user.map(Into::into));
            Etcd { endpoints, user, ..Etcd::default() }.urls().unwrap()[0].tls
        };
        assert!(uses_tls("db1.example", Some("billing")));
        assert!(!uses_tls("http://db1.example", Some("billing")));
        assert!(!uses_tls("db1.example", None));
    }
}
