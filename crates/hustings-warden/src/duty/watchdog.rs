//! The watchdog: armed before the duties start, fed while the lease holds, and disarmed only once
//! they are known to be gone.

use std::time::Duration;

use hustings_core::{DutyEvent, Instant};
use hustings_sys::watchdog::{Device, is_nowayout};

use crate::keeper::Outbox;
use crate::plan;
use crate::wait::{Interest, NEVER, now};

/// Between two keep-alives.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const NO_WAY_OUT: &str = "it cannot be disarmed (nowayout)";

#[derive(Debug, Default)]
pub struct Watchdog {
    settings: Option<plan::Watchdog>,
    /// How long after the last keep-alive the device resets the host, as found when it was tried.
    timeout: Option<Duration>,
    armed: Option<Armed>,
}

#[derive(Debug)]
struct Armed {
    device: Device,
    feed_at: Instant,
    /// It could not be disarmed. With no duty to guard, it is fed for as long as the warden lives.
    for_good: bool,
}

impl Watchdog {
    /// Takes new settings. No duty may be running.
    pub fn set(&mut self, settings: Option<&plan::Watchdog>) {
        if self.settings.as_ref() != settings {
            (self.settings, self.timeout) = (settings.cloned(), None);
        }
    }

    /// How long after the last keep-alive the host may live. No duty may be running.
    ///
    /// The first call tries the device, which also disarms one that an earlier warden left armed.
    pub fn overrun(&mut self) -> Result<Duration, String> {
        if self.timeout.is_none() && self.settings.is_some() {
            let timeout = self.open()?;
            if !self.close() {
                return Err(self.complaint(NO_WAY_OUT));
            }
            self.timeout = Some(timeout);
        }
        // If the warden dies just before the reset, the closing of the device feeds it once more.
        Ok(self.timeout.unwrap_or_default() * 2)
    }

    pub fn arm(&mut self, out: &mut Outbox) -> Result<(), String> {
        let Some(declared) = self.timeout.take() else { return Ok(()) };
        let timeout = self.open()?;
        if timeout > declared {
            self.close();
            return Err(self.complaint("its timeout has grown"));
        }
        self.timeout = Some(timeout);
        out.event(DutyEvent::WatchdogArmed { timeout });
        Ok(())
    }

    fn open(&mut self) -> Result<Duration, String> {
        let Some(settings) = self.settings.clone() else { return Ok(Duration::ZERO) };
        if self.armed.is_some() || is_nowayout(&settings.device) {
            return Err(self.complaint(NO_WAY_OUT));
        }
        let device = Device::arm(&settings.device).map_err(|error| self.complaint(error))?;
        let timeout = if device.is_alarm_only() {
            Err("it only raises an alarm, and would not reset this host".to_owned())
        } else if device.has_magic_close() {
            let refused =
                |error| format!("it refuses a timeout of {:?} ({error})", settings.timeout);
            device.set_timeout(settings.timeout).map(|set| set * device.stages()).map_err(refused)
        } else {
            Err("its driver declares no magic close, so a crash might disarm it".to_owned())
        };
        self.armed = Some(Armed { device, feed_at: now(), for_good: false });
        timeout.map_err(|reason| {
            self.close();
            self.complaint(reason)
        })
    }

    /// Returns whether the device is now stopped.
    fn close(&mut self) -> bool {
        let still_armed = self.armed.take().and_then(|armed| armed.device.disarm().err());
        self.armed = still_armed.map(|device| Armed { device, feed_at: now(), for_good: true });
        self.armed.is_none()
    }

    /// The duties must be known to be gone.
    pub fn disarm(&mut self, out: &mut Outbox) {
        if self.armed.as_ref().is_some_and(|armed| !armed.for_good) {
            if self.close() {
                out.event(DutyEvent::WatchdogDisarmed);
            } else {
                self.timeout = None;
            }
        }
    }

    /// Feeds it if that is due and `now` is before `until`.
    pub fn feed(&mut self, now: Instant, until: Instant) -> Result<(), String> {
        let Some(armed) = &mut self.armed else { return Ok(()) };
        if now < armed.feed_at {
            return Ok(());
        }
        let first_stage = self.timeout.map_or(LONGEST_PAUSE, |it| it / armed.device.stages());
        armed.feed_at = now + (first_stage / 4).min(LONGEST_PAUSE);
        if now >= until && !armed.for_good {
            return Ok(());
        }
        armed.device.feed().map_err(|error| self.complaint(error))
    }

    fn complaint(&self, reason: impl std::fmt::Display) -> String {
        let device = self.settings.as_ref().map(|settings| settings.device.clone());
        format!("the watchdog {} cannot be used: {reason}", device.unwrap_or_default().display())
    }

    pub fn interest(&self, interest: &mut Interest<'_>) {
        interest.at(self.armed.as_ref().map_or(NEVER, |armed| armed.feed_at));
    }
}
