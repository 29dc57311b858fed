//! Calls that may hang, for async code. Tokio's own panic when the system refuses a thread.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use tokio::sync::Semaphore;

/// The most calls at once, so that a hung disk or name service cannot use up the host's threads.
static THREADS: Semaphore = Semaphore::const_new(16);
/// What a new thread maps for its stacks.
const THREAD_MEMORY: usize = 3 << 20;

/// Runs `work` on a thread of its own, within the caller's runtime.
///
/// # Errors
/// If the system refuses the thread.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let place = THREADS.acquire().await;
    let (runtime, (give, take)) = (tokio::runtime::Handle::current(), oneshot::channel());
    let run = move || {
        let _held = (place, runtime.enter());
        let _ = give.send(work());
    };
    let started = if hustings_sys::has_memory_for(THREAD_MEMORY) {
        crate::spawn("call", run)
    } else {
        Err(io::ErrorKind::OutOfMemory.into())
    };
    started.map_err(|error| {
        let mend = "raise this process's limit on tasks or memory";
        io::Error::new(error.kind(), format!("cannot start a thread: {error}; {mend}"))
    })?;
    take.await.map_err(io::Error::other)
}

/// The addresses of `HOST:PORT`. An IP address needs no thread.
///
/// # Errors
/// If the name has none, or the system refuses the thread.
pub async fn look_up(authority: &str) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = authority.parse() {
        return Ok(vec![address]);
    }
    let authority = authority.to_owned();
    off_thread(move || Ok(authority.to_socket_addrs()?.collect())).await?
}
