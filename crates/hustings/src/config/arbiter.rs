//! Settings for taking the lease from another service.

use std::path::PathBuf;

/// A service that grants the lease, in place of a majority of the members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arbiter {
    /// The name of the election.
    pub name: String,
    /// The service.
    pub backend: Backend,
}

/// The kinds of [`Arbiter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    /// An etcd cluster.
    Etcd(Etcd),
    /// A Kubernetes Lease.
    Kubernetes(Kubernetes),
}

/// How to reach an etcd cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Etcd {
    /// The URL of each of its members.
    pub endpoints: Vec<String>,
    /// The certificates that its own must chain to.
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kubernetes {
    /// The Lease's namespace.
    pub namespace: Option<String>,
    /// The kubeconfig file.
    pub kubeconfig: Option<PathBuf>,
    /// The context in that file.
    pub context: Option<String>,
}
