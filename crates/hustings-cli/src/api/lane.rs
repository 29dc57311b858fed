//! The threads that serve the HTTP link. Members have one to themselves, with real-time priority,
//! so that neither a busy host nor a crowd of strangers holds up a renewal.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Handle, Runtime};

use crate::daemon::Member;

/// The members' thread keeps its priority while it works for less than a quarter of each of these.
const REVIEW: Duration = Duration::from_millis(250);

static MEMBERS: OnceLock<Handle> = OnceLock::new();
/// Also for a member whose first request came in pieces, as through some proxies.
static OTHERS: OnceLock<Handle> = OnceLock::new();

/// Starts the threads that do not run yet. No request starts one, so none finds it refused.
pub fn start() -> io::Result<()> {
    start_thread(&MEMBERS, "link", stay_prompt())?;
    start_thread(&OTHERS, "link-others", async {})
}

/// The runtime for a connection that begins with `opening`, if it is not the API's, and whether
/// it is a member's.
pub fn choose(member: &Member, opening: &[u8]) -> Option<(Handle, bool)> {
    let rest = opening.strip_prefix(b"POST /message ")?;
    let body = rest.windows(4).position(|bytes| bytes == b"\r\n\r\n").map(|end| &rest[end + 4..]);
    let is_members = body.is_some_and(|body| super::link::is_from_member(member, body));
    let runtime = if is_members { &MEMBERS } else { &OTHERS }.get()?.clone();
    Some((runtime, is_members))
}

fn start_thread(
    handle: &OnceLock<Handle>,
    name: &str,
    task: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    if handle.get().is_some() {
        return Ok(());
    }
    // The thread comes first: this caller is async, and would panic if it had to drop the runtime.
    let (give, take) = std::sync::mpsc::channel::<Runtime>();
    std::thread::Builder::new().name(name.to_owned()).spawn(move || {
        let Ok(runtime) = take.recv() else { return };
        hustings_sys::make_eager();
        runtime.spawn(task);
        runtime.block_on(std::future::pending::<()>());
    })?;
    let runtime = crate::runtime()?;
    let _ = handle.set(runtime.handle().clone());
    let _ = give.send(runtime);
    Ok(())
}

/// Whoever overhears a packet can open with it too, and must not get a core by flooding.
async fn stay_prompt() {
    let worked = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let mut busy = false;
    loop {
        if busy {
            hustings_sys::make_eager();
        } else {
            let _ = hustings_sys::make_prompt();
        }
        let before = worked();
        tokio::time::sleep(REVIEW).await;
        busy = worked().saturating_sub(before) > REVIEW / 4;
    }
}
