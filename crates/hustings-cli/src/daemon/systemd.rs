//! Tells systemd how the member is, as `sd_notify(3)` describes. Without systemd it does nothing.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use hustings::{Config, Elector};
use hustings_core::State;
use rustix::time::{ClockId, clock_gettime};
use tokio::signal::unix::SignalKind;
use tokio::time::{Instant, sleep};

use super::Member;

/// Added to a wait that systemd is asked to allow for.
const MARGIN: Duration = Duration::from_secs(10);

/// The socket never blocks: a message that systemd has no room for is lost.
static MANAGER: LazyLock<Option<(UnixDatagram, SocketAddr)>> = LazyLock::new(|| {
    let name = std::env::var_os("NOTIFY_SOCKET")?;
    let address = match name.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name),
        None => SocketAddr::from_pathname(name),
    };
    let socket = UnixDatagram::unbound().ok()?;
    socket.set_nonblocking(true).ok()?;
    Some((socket, address.ok()?))
});

/// Whether systemd has been told that the member is up, and not that it is stopping.
static READY: AtomicBool = AtomicBool::new(false);

fn notify(text: &str) -> bool {
    MANAGER.as_ref().is_some_and(|(socket, to)| socket.send_to_addr(text.as_bytes(), to).is_ok())
}

/// A stop signal that other programs ignore.
///
/// systemd signals every process of a unit, or else kills the warden the moment the node is gone,
/// before it can send the last will. With this as `KillSignal`, only the node acts on the signal,
/// and systemd waits for the rest.
pub fn stop_signal() -> Option<SignalKind> {
    MANAGER.as_ref().map(|_| SignalKind::from_raw(rustix::process::Signal::URG.as_raw()))
}

/// Says when the member is ready, and feeds systemd's watchdog while the protocol's loop advances.
pub async fn attend(member: Arc<Member>) {
    if MANAGER.is_none() {
        return;
    }
    tokio::join!(announce_ready(&member), feed_watchdog(&member.elector));
}

/// Ready means able to vote, so that a rolling restart waits long enough. A member with no state
/// may wait for the other voters without end, and holding up its start would help nobody.
async fn announce_ready(member: &Member) {
    let (began, lease) = (Instant::now(), member.setup().config.timing.lease);
    let patience = lease * 3;
    notify(&format!("EXTEND_TIMEOUT_USEC={}", (patience + MARGIN).as_micros()));
    loop {
        sleep((lease / 10).min(Duration::from_millis(100))).await;
        let blank = || async { member.view().await.is_ok_and(|view| is_blank(&view)) };
        let votes = member.elector.state() != State::Starting;
        if (votes || began.elapsed() > patience && blank().await) && notify("READY=1") {
            READY.store(true, Ordering::Relaxed);
            return describe(&member.elector);
        }
    }
}

fn is_blank(view: &hustings_api::View) -> bool {
    view.own().is_some_and(|own| own.reason == Some(hustings_core::Reason::Blank))
}

async fn feed_watchdog(elector: &Elector) {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok();
    let ours = number("WATCHDOG_PID").is_none_or(|pid| pid == u64::from(std::process::id()));
    let Some(micros) = number("WATCHDOG_USEC").filter(|micros| ours && *micros > 0) else { return };
    loop {
        if elector.is_responsive() {
            notify("WATCHDOG=1");
        }
        sleep(Duration::from_micros(micros) / 3).await;
    }
}

/// Sets the line that `systemctl status` shows.
pub fn describe(elector: &Elector) {
    if MANAGER.is_none() {
        return;
    }
    let (id, term) = (elector.id(), elector.term());
    notify(&match (elector.state(), elector.leader()) {
        (State::Starting, _) => format!("STATUS=Member {id} does not vote yet"),
        (State::Leader, _) => format!("STATUS=Member {id} leads, in term {term}"),
        (_, Some(leader)) => format!("STATUS=Member {id} follows {leader}, in term {term}"),
        (_, None) => format!("STATUS=Member {id} sees no leader"),
    });
}

pub fn reloading() {
    if READY.load(Ordering::Relaxed) {
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        notify(&format!("RELOADING=1\nMONOTONIC_USEC={}", now.as_micros()));
    }
}

pub fn reloaded() {
    if READY.load(Ordering::Relaxed) {
        notify("READY=1");
    }
}

/// Asks for as long as the duties may take to stop, should that be more than the unit allows.
pub fn stopping(config: &Config) {
    READY.store(false, Ordering::Relaxed);
    let needed = config.drain + config.hooks.demote_timeout + MARGIN;
    notify(&format!("STOPPING=1\nEXTEND_TIMEOUT_USEC={}", needed.as_micros()));
}
