//! The settings of a cluster, from a file or from code.

mod address;
mod arbiter;
mod duties;
mod error;
mod identify;
mod keys;
mod member;
mod read;
mod warning;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use address::{Address, AddressError, DEFAULT_PORT, Endpoint, Host};
#[cfg(any(feature = "etcd", feature = "kubernetes"))]
pub(crate) use arbiter::ServerUrl;
#[cfg(feature = "kubernetes")]
pub(crate) use arbiter::check_kubernetes_name;
pub use arbiter::{Arbiter, Backend, Etcd, Kubernetes};
pub use duties::{Fence, FenceAction, FloatingIp, HealthCheck, Hooks, Probe, Watchdog};
pub use error::ConfigError;
use hustings_core::{Algorithm, Listing, MemberId, Settings, Timing};
pub use keys::{KEY_VARIABLE, KeySource, Keys};
pub use member::Member;
pub use warning::Warning;

/// The most bytes in a settings file or a key file.
const MAX_FILE: u64 = 1 << 20;
/// Parsing a file takes at most this many times its size in memory.
const PARSED_SIZE: usize = 128;

/// The settings of a cluster. They are the same on every host.
///
/// ```
/// use std::time::Duration;
/// use hustings::{Config, Keys, Member, Timing};
///
/// let from_text = Config::parse(
///     r#"
///     lease = "500ms"
///     member = [{ id = 1, address = "a.example" }, { id = 2, address = "b.example" }]
///     "#,
///     "hustings.toml",
/// )?;
///
/// let members = vec![Member::new(1, "a.example")?, Member::new(2, "b.example")?];
/// let mut from_code = Config::new(members, Keys::generate()?);
/// from_code.timing = Timing::new(Duration::from_millis(500));
///
/// assert_eq!(from_code.members, from_text.members);
/// assert_eq!(from_code.timing, from_text.timing);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The folder of the file. Every path here already starts from it.
    pub folder: PathBuf,
    /// Where the cluster's keys come from.
    pub key: KeySource,
    /// Member N keeps its state in this folder's `N`.
    pub state_dir: PathBuf,
    /// Where `hustings run` serves its HTTP API with an arbiter. A listed member has [`Member::api`].
    pub api: Endpoint,
    /// How the member that should stand is picked.
    pub algorithm: Algorithm,
    /// The lease and the other waits.
    pub timing: Timing,
    /// The time that work has to stop when the stop is planned.
    pub drain: Duration,
    /// Every member. With an arbiter it is this member alone: see [`Config::contend`].
    pub members: Vec<Member>,
    /// The check that a member must pass to lead.
    pub health: Option<HealthCheck>,
    /// What runs when a member begins and ceases to lead.
    pub hooks: Hooks,
    /// The addresses that follow the leader.
    pub floating_ips: Vec<FloatingIp>,
    /// How members are powered off, in the order to try.
    pub fences: Vec<Fence>,
    /// The device that resets a leader which cannot stop its duties.
    pub watchdog: Option<Watchdog>,
    /// Who grants the lease, if not a majority of the members.
    pub arbiter: Option<Arbiter>,
    origin: error::Origin,
}

impl Config {
    /// The default settings for `members`, with state in `state` under the working directory.
    #[must_use]
    pub fn new(members: Vec<Member>, keys: Keys) -> Self {
        Self { members, key: KeySource::Given(keys), ..Self::defaults(PathBuf::from(".")) }
    }

    fn defaults(folder: PathBuf) -> Self {
        Self {
            key: KeySource::File(folder.join("hustings.key")),
            state_dir: folder.join("state"),
            folder,
            api: member::default_api(&[], &[]),
            algorithm: Algorithm::default(),
            timing: Timing::default(),
            drain: Duration::from_secs(30),
            members: Vec::new(),
            health: None,
            hooks: Hooks::default(),
            floating_ips: Vec::new(),
            fences: Vec::new(),
            watchdog: None,
            arbiter: None,
            origin: error::Origin::default(),
        }
    }

    /// Reads and checks a settings file. It reads no key and looks up no name.
    ///
    /// # Errors
    /// If the file cannot be read or is wrong.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let text = read_text(path).map_err(|error| {
            let mend = match error.kind() {
                io::ErrorKind::NotFound => "check the path, or write one with `hustings init`",
                io::ErrorKind::InvalidData => "save it as plain UTF-8 text",
                io::ErrorKind::OutOfMemory => "raise this process's limit on memory",
                _ => "name a settings file that this user may read",
            };
            ConfigError::new(format!("cannot read {}: {error}", path.display()), mend)
        })?;
        Self::parse(&text, path)
    }

    /// Checks the text of a settings file, as if it had been read from `path`.
    ///
    /// # Errors
    /// If the text is wrong.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        read::file(text.trim_start_matches('\u{feff}'), path.as_ref())
    }

    /// Reads the keys: those given in code, or else those in `HUSTINGS_KEY`, or else the key file's.
    ///
    /// # Errors
    /// If there is no key, or one is malformed.
    pub fn keys(&self) -> Result<Keys, ConfigError> {
        match &self.key {
            KeySource::Given(keys) => Ok(keys.clone()),
            KeySource::File(path) => Keys::from_environment().unwrap_or_else(|| {
                Keys::read(path).map_err(|error| error.at(self.origin.key_file.clone()))
            }),
        }
    }

    /// The entry of a member.
    #[must_use]
    pub fn member(&self, id: MemberId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    /// With an arbiter there is no list: this makes `id` the one member known, and gives its entry.
    pub fn contend(&mut self, id: MemberId, priority: i32) -> &mut Member {
        self.members =
            vec![Member { priority, api: self.api.clone(), ..Member::at(id, Vec::new()) }];
        &mut self.members[0]
    }

    /// What the protocol needs of these settings, for member `id`.
    pub(crate) fn settings(&self, id: MemberId) -> Settings {
        let listing = |member: &Member| Listing {
            id: member.id,
            priority: member.priority,
            role: member.role,
            fenced: self.fences.iter().any(|fence| fence.member == member.id),
        };
        let members = self.members.iter().map(listing).collect();
        Settings { algorithm: self.algorithm, timing: self.timing, ..Settings::new(id, members) }
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE + 1))?;
    if text.len() as u64 > MAX_FILE {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is over the limit of 1 MiB"));
    }
    if !hustings_sys::has_memory_for(text.len() * PARSED_SIZE) {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    Ok(text)
}
