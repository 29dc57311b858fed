//! Finds the file that a command would run.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Searched after `PATH`. Fence agents live in `sbin`, which a user's `PATH` often lacks.
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Why a command cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum Unrunnable {
    #[error("the command is empty")]
    Empty,
    #[error("the command holds a zero byte")]
    ZeroByte,
    #[error("there is no `{0}` on PATH")]
    NotOnPath(PathBuf),
    #[error("{0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is not a file")]
    NotAFile(PathBuf),
    #[error("{0} is not executable; try chmod +x")]
    NotExecutable(PathBuf),
    #[error("{0} has Windows line ends, so its #! line names no program; save it with LF")]
    WindowsLineEnds(PathBuf),
    #[error("{0} needs the interpreter {1}, which cannot be run")]
    NoInterpreter(PathBuf, PathBuf),
}

/// The file that `name` stands for: itself if it has a slash, or else the first on `PATH`.
pub fn find_program(name: &OsStr) -> Result<PathBuf, Unrunnable> {
    let path = if name.is_empty() {
        return Err(Unrunnable::Empty);
    } else if name.as_bytes().contains(&b'/') {
        check_file(Path::new(name))?;
        PathBuf::from(name)
    } else {
        let own = env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        let folders = env::split_paths(&own).chain(env::split_paths(SYSTEM_PATH));
        let mut candidates = folders.map(|folder| Path::new(".").join(folder).join(name));
        let found = candidates.find(|path| check_file(path).is_ok());
        found.ok_or_else(|| Unrunnable::NotOnPath(name.into()))?
    };
    check_interpreter(&path)?;
    Ok(path)
}

fn check_file(path: &Path) -> Result<(), Unrunnable> {
    let metadata =
        fs::metadata(path).map_err(|error| Unrunnable::Unreadable(path.into(), error))?;
    if !metadata.is_file() {
        return Err(Unrunnable::NotAFile(path.into()));
    }
    access(path, Access::EXEC_OK).map_err(|_| Unrunnable::NotExecutable(path.into()))
}

fn check_interpreter(path: &Path) -> Result<(), Unrunnable> {
    let mut line = Vec::new();
    // A program need not be readable. The kernel looks no further than this.
    let _ = File::open(path)
        .and_then(|file| BufReader::new(file.take(256)).read_until(b'\n', &mut line));
    let Some(rest) = line.strip_prefix(b"#!") else { return Ok(()) };
    if rest.ends_with(b"\r\n") {
        return Err(Unrunnable::WindowsLineEnds(path.into()));
    }
    let Some(word) = rest.split(u8::is_ascii_whitespace).find(|word| !word.is_empty()) else {
        return Ok(());
    };
    let interpreter = Path::new(OsStr::from_bytes(word));
    check_file(interpreter).map_err(|_| Unrunnable::NoInterpreter(path.into(), interpreter.into()))
}
