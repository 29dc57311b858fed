//! The Linux watchdog device, which resets the host unless it is fed.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{major, minor};
use rustix::ioctl::{Opcode, opcode};

use crate::checked;

/// `struct watchdog_info`: the options, a version, and a name of 32 bytes.
type Info = [u32; 10];

const GET_SUPPORT: Opcode = opcode::read::<Info>(b'W', 0);
const SET_OPTIONS: Opcode = opcode::read::<i32>(b'W', 4);
const SET_TIMEOUT: Opcode = opcode::read_write::<i32>(b'W', 6);
const GET_TIMEOUT: Opcode = opcode::read::<i32>(b'W', 7);
const HAS_SET_TIMEOUT: u32 = 0x80;
const HAS_MAGIC_CLOSE: u32 = 0x100;
const ALARM_ONLY: u32 = 0x400;
const DISABLE_CARD: u32 = 1;
/// Drivers whose device may only raise an interrupt when the timeout runs out, and reset the host
/// when it has run out again. `wdat_wdt` can be Intel's TCO timer too, driven through ACPI.
const TWO_STAGES: [&str; 3] = ["iTCO_wdt", "wdat_wdt", "SBSA Generic Watchdog"];

/// Whether the kernel says that the device, once opened, can never be disarmed. This opens nothing.
#[must_use]
pub fn is_nowayout(path: &Path) -> bool {
    let Ok(device) = fs::metadata(path).map(|metadata| metadata.rdev()) else { return false };
    let flag = match (major(device), minor(device)) {
        // `/dev/watchdog` is another name for the first one.
        (10, 130) => "/sys/class/watchdog/watchdog0/nowayout".to_owned(),
        (major, minor) => format!("/sys/dev/char/{major}:{minor}/nowayout"),
    };
    fs::read_to_string(flag).is_ok_and(|flag| flag.trim() == "1")
}

/// An armed watchdog. Dropping it leaves it armed, if it has magic close.
#[derive(Debug)]
pub struct Device {
    file: File,
    options: u32,
    driver: String,
}

impl Device {
    /// Opens the device, which arms it.
    ///
    /// # Errors
    /// If it is missing, forbidden, held by another program, or no watchdog.
    pub fn arm(path: &Path) -> io::Result<Self> {
        // The flags matter only if the path names something else, such as a pipe or a terminal.
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        let file = OpenOptions::new().write(true).custom_flags(flags).open(path)?;
        let mut device = Self { file, options: 0, driver: String::new() };
        let mut info = Info::default();
        device
            .control(GET_SUPPORT, &mut info)
            .map_err(|error| io::Error::other(format!("it is not a watchdog ({error})")))?;
        device.options = info[0];
        let name = info[2..].iter().flat_map(|word| word.to_ne_bytes());
        device.driver = name.take_while(|&byte| byte != 0).map(char::from).collect();
        Ok(device)
    }

    /// Whether it says that it stays armed when its holder dies.
    #[must_use]
    pub const fn has_magic_close(&self) -> bool {
        self.options & HAS_MAGIC_CLOSE != 0
    }

    /// Whether it only tells a management processor when it runs out, and resets nothing.
    #[must_use]
    pub const fn is_alarm_only(&self) -> bool {
        self.options & ALARM_ONLY != 0
    }

    /// How many times its timeout may run out before it resets the host.
    #[must_use]
    pub fn stages(&self) -> u32 {
        if TWO_STAGES.contains(&self.driver.as_str()) { 2 } else { 1 }
    }

    /// Asks for a timeout, if the device takes one, and returns the one that it really has.
    ///
    /// # Errors
    /// If the device refuses the timeout, or does not tell its own.
    pub fn set_timeout(&self, wanted: Duration) -> io::Result<Duration> {
        let mut seconds = Info::default();
        seconds[0] = u32::try_from(wanted.as_millis().div_ceil(1000)).unwrap_or(u32::MAX);
        let request = if self.options & HAS_SET_TIMEOUT == 0 { GET_TIMEOUT } else { SET_TIMEOUT };
        self.control(request, &mut seconds)?;
        Ok(Duration::from_secs(seconds[0].into()))
    }

    /// Starts its timeout again.
    ///
    /// # Errors
    /// If the device fails.
    pub fn feed(&self) -> io::Result<()> {
        (&self.file).write_all(b"\0")
    }

    /// Stops it.
    ///
    /// # Errors
    /// The device, still armed, if it cannot be stopped.
    pub fn disarm(self) -> Result<(), Self> {
        // Under `nowayout` the magic close fails silently, and this request does not.
        let mut option = Info::default();
        option[0] = DISABLE_CARD;
        let refused = self
            .control(SET_OPTIONS, &mut option)
            .is_err_and(|error| error.raw_os_error() == Some(libc::EBUSY));
        if refused || (&self.file).write_all(b"V").is_err() { Err(self) } else { Ok(()) }
    }

    fn control(&self, request: Opcode, argument: &mut Info) -> io::Result<()> {
        let request = libc::Ioctl::from(request);
        // SAFETY: none of these requests reads or writes more than an `Info`.
        checked(unsafe { libc::ioctl(self.file.as_raw_fd(), request, argument.as_mut_ptr()) })
            .map(drop)
    }
}
