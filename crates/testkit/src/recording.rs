//! The file in which recording jobs note when they ran. `c/job.c` writes it.

use std::fs::Permissions;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::{Must, wait_for};

/// The size of the header and of each run: eight words.
const ENTRY: usize = 64;
const CAPACITY: u64 = 65_535;

/// One life of the job, its children included. Times are on the clock of [`now`](crate::now).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The member that started it.
    pub host: u32,
    /// Its term, or 0 under an elector that has none.
    pub term: u64,
    /// When it began.
    pub first: Duration,
    /// When any of its processes last ran.
    pub last: Duration,
    /// When it first got SIGTERM.
    pub asked_to_stop: Option<Duration>,
    /// How many of its writes a store that checks terms would have refused.
    pub refused: u64,
}

/// The runs of one cluster's job. It lives in memory, so a busy disk cannot delay the job.
#[derive(Debug)]
pub struct Recording {
    file: NamedTempFile,
}

impl Default for Recording {
    fn default() -> Self {
        let file = NamedTempFile::with_prefix_in("testkit-", "/dev/shm").must("make a recording");
        file.as_file().set_len((CAPACITY + 1) * ENTRY as u64).must("size the recording");
        // Some tests run the job as another user.
        file.as_file().set_permissions(Permissions::from_mode(0o666)).must("share the recording");
        Self { file }
    }
}

impl Recording {
    /// Where the file is.
    #[must_use]
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Every run so far, in the order in which they began.
    #[must_use]
    pub fn runs(&self) -> Vec<Run> {
        let count = word(&self.entries(0, 1), 0).min(CAPACITY);
        let entries = self.entries(1, usize::try_from(count).must("count the runs"));
        let mut runs: Vec<Run> = entries.chunks(ENTRY).filter_map(parse).collect();
        runs.sort_by_key(|run| run.first);
        runs
    }

    /// The run that began last.
    #[must_use]
    pub fn latest(&self) -> Option<Run> {
        self.runs().pop()
    }

    /// A fresh reading of `run`.
    #[must_use]
    pub fn reread(&self, run: &Run) -> Run {
        self.runs().into_iter().find(|other| other.first == run.first).must("find the run again")
    }

    /// Waits for the first run that begins after `time`.
    #[must_use]
    #[track_caller]
    pub fn wait_for_run_after(&self, time: Duration) -> Run {
        wait_for("a job starts", || self.runs().into_iter().find(|run| run.first > time))
    }

    fn entries(&self, first: u64, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count * ENTRY];
        let offset = first * ENTRY as u64;
        self.file.as_file().read_exact_at(&mut bytes, offset).must("read the recording");
        bytes
    }
}

fn word(entry: &[u8], index: usize) -> u64 {
    u64::from_ne_bytes(entry.as_chunks().0[index])
}

/// The run in an entry, unless its job has yet to fill it in.
fn parse(entry: &[u8]) -> Option<Run> {
    let time = |index| Some(Duration::from_nanos(word(entry, index))).filter(|t| !t.is_zero());
    let first = time(2)?;
    Some(Run {
        host: u32::try_from(word(entry, 0)).ok()?,
        term: word(entry, 1),
        first,
        last: time(3).unwrap_or(first),
        asked_to_stop: time(4),
        refused: word(entry, 5),
    })
}
