//! The cluster's keys, and the file that holds them.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fmt};

use hustings_core::Key;
use zeroize::Zeroizing;

use super::{ConfigError, read_text};

/// The environment variable whose keys take the place of the key file's.
pub const KEY_VARIABLE: &str = "HUSTINGS_KEY";

/// Each key is tried on each foreign packet, so there may be only a few.
const MAX_KEYS: usize = 4;

/// Where the cluster's keys come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeySource {
    /// This file, unless `HUSTINGS_KEY` is set.
    File(PathBuf),
    /// The program has them.
    Given(Keys),
}

/// A cluster's keys. The first seals messages and all open them, so a key can be changed while the
/// cluster runs. As text, each is 64 hexadecimal digits on a line of its own.
///
/// ```
/// use hustings::Keys;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("hustings.key");
/// let keys = Keys::generate()?;
/// keys.write_new(&path)?;
/// assert_eq!(Keys::read(&path)?, keys);
/// assert!(keys.write_new(&path).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    keys: Vec<Key>,
    /// The same keys, in a form that can be written.
    secrets: Vec<Zeroizing<[u8; 32]>>,
}

impl Keys {
    /// One new random key.
    ///
    /// # Errors
    /// If the kernel gives no random bytes.
    pub fn generate() -> io::Result<Self> {
        Ok(Self::of(vec![Zeroizing::new(crate::random()?)]))
    }

    /// Reads a key file.
    ///
    /// # Errors
    /// If it cannot be read, or holds anything but keys, blank lines and `#` comments.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let name = path.display();
        let text = read_text(path).map(Zeroizing::new).map_err(|error| {
            let mend = match error.kind() {
                io::ErrorKind::NotFound => {
                    "copy it from another member, or make the first with `hustings keygen`"
                }
                io::ErrorKind::PermissionDenied => "run this as the user who owns the key",
                _ => "a key file is plain text, as `hustings keygen` writes it",
            };
            ConfigError::new(format!("cannot read the key file {name}: {error}"), mend)
        })?;
        Self::parse(&text, &format!("the key file {name}"))
    }

    pub(super) fn from_environment() -> Option<Result<Self, ConfigError>> {
        let text = env::var_os(KEY_VARIABLE).filter(|text| !text.is_empty())?;
        Some(Self::parse(&text.to_string_lossy(), KEY_VARIABLE))
    }

    fn parse(text: &str, source: &str) -> Result<Self, ConfigError> {
        let mut secrets = Vec::with_capacity(MAX_KEYS);
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let words = line.split('#').next().unwrap_or_default();
            for word in words.split(',').flat_map(str::split_whitespace) {
                let mut secret = Zeroizing::new([0; 32]);
                if word.len() != 64 || base16ct::mixed::decode(word, &mut *secret).is_err() {
                    return Err(ConfigError::new(
                        format!("line {} of {source} is not a key", index + 1),
                        "a key is 64 hexadecimal digits, as `hustings keygen` writes them",
                    ));
                }
                secrets.push(secret);
            }
        }
        match secrets.len() {
            0 => Err(ConfigError::new(
                format!("{source} holds no key"),
                "make one with `hustings keygen`",
            )),
            1..=MAX_KEYS => Ok(Self::of(secrets)),
            count => Err(ConfigError::new(
                format!("{source} holds {count} keys, and the limit is {MAX_KEYS}"),
                "remove those that no member seals with",
            )),
        }
    }

    /// Writes a new key file with mode 0600.
    ///
    /// # Errors
    /// If the file exists, which is then left alone, or cannot be written.
    pub fn write_new(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        let line = |secret: &Zeroizing<[u8; 32]>| {
            writeln!(file, "{}", *Zeroizing::new(base16ct::lower::encode_string(&**secret)))
        };
        let written = self.secrets.iter().try_for_each(line).and_then(|()| file.sync_all());
        if written.is_err() {
            let _ = fs::remove_file(&path);
        }
        written
    }

    /// The key that seals.
    #[must_use]
    pub fn current(&self) -> &Key {
        &self.keys[0]
    }

    /// Every key, the current one first.
    pub fn all(&self) -> std::slice::Iter<'_, Key> {
        self.keys.iter()
    }

    fn of(secrets: Vec<Zeroizing<[u8; 32]>>) -> Self {
        Self { keys: secrets.iter().map(|secret| Key::new(**secret)).collect(), secrets }
    }
}

/// Reads keys as a key file holds them.
impl FromStr for Keys {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Self::parse(text, "the text")
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}
