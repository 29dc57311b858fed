//! Berkeley clock synchronisation: the leader polls each member's time of day, allows for half the
//! round trip, and tells each how far to move to the mean. No member knows the true time.

use hustings_core::Instant;

use super::Message::Clocks;
use crate::world::World;

/// Times are nanoseconds. A poll is known by the leader's time as it was sent.
#[derive(Clone, Copy, Debug)]
pub(in crate::world) enum Message {
    Poll(i128),
    Time {
        poll: i128,
        reading: i128,
    },
    Adjust(i128),
    /// The leader's own timer: the silent members are left out.
    Close(i128),
}

impl Message {
    pub fn describe(self) -> (&'static str, Option<String>) {
        match self {
            Self::Poll(_) | Self::Close(_) => ("poll", None),
            Self::Time { poll, reading } => ("time", Some(seconds(reading - poll))),
            Self::Adjust(by) => ("adjust", Some(seconds(by))),
        }
    }
}

/// With its sign, to the nearest tenth of a second.
fn seconds(nanos: i128) -> String {
    let tenths = (nanos.abs() + 50_000_000) / 100_000_000;
    let sign = if nanos < 0 && tenths > 0 { '-' } else { '+' };
    format!("{sign}{}.{} s", tenths / 10, tenths % 10)
}

#[derive(Default)]
pub(super) struct State {
    /// What is added to the host's clock to give its time of day.
    base: i128,
    /// The poll under way, with how far ahead of the leader each member is.
    poll: Option<(i128, Vec<(usize, i128)>)>,
}

impl State {
    /// A time of day that is right at the true time `now`.
    pub fn new(reading: Instant, now: u64) -> Self {
        Self { base: i128::from(now) - i128::from(reading.0), poll: None }
    }
}

impl World {
    fn time_of_day(&self, index: usize) -> i128 {
        i128::from(self.hosts[index].clock.read(self.now).0) + self.uses.members[index].clock.base
    }

    fn clock_error(&self, index: usize) -> i128 {
        self.time_of_day(index) - i128::from(self.now)
    }

    /// Sets a member's time of day this far ahead of the true time.
    pub(super) fn set_time(&mut self, index: usize, ahead: i128) {
        self.uses.members[index].clock.base += ahead - self.clock_error(index);
    }

    pub(super) fn poll_clocks(&mut self, index: usize) {
        let poll = self.time_of_day(index);
        self.uses.members[index].clock.poll = Some((poll, Vec::new()));
        self.set_timer(index, Clocks(Message::Close(poll)));
        for member in self.everyone().iter() {
            self.send_use(index, member, Clocks(Message::Poll(poll)));
        }
    }

    pub(super) fn hear_clocks(&mut self, from: usize, to: usize, message: Message) {
        let now = self.time_of_day(to);
        let state = &mut self.uses.members[to].clock;
        match message {
            Message::Poll(poll) => {
                self.send_use(to, from, Clocks(Message::Time { poll, reading: now }));
            }
            Message::Time { poll, reading } => {
                let Some((_, ahead)) = state.poll.as_mut().filter(|it| it.0 == poll) else {
                    return;
                };
                if ahead.iter().all(|&(member, _)| member != from) {
                    ahead.push((from, reading - poll.midpoint(now)));
                }
                if ahead.len() == self.ids.len() {
                    self.hear_clocks(to, to, Message::Close(poll));
                }
            }
            Message::Close(poll) => {
                let Some((_, ahead)) = state.poll.take_if(|it| it.0 == poll) else { return };
                let count = ahead.len();
                let mean = ahead.iter().map(|it| it.1).sum::<i128>() / count.max(1) as i128;
                self.say(to, format!("the mean of {count} clocks is {} from mine", seconds(mean)));
                for (member, ahead) in ahead {
                    self.send_use(to, member, Clocks(Message::Adjust(mean - ahead)));
                }
            }
            Message::Adjust(by) => {
                state.base += by;
                let (by, error) = (seconds(by), seconds(self.clock_error(to)));
                self.say(to, format!("moves its clock by {by}, to {error} from the true time"));
            }
        }
    }
}
