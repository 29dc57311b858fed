//! `GET /events`. Each frame is made once and shared by all readers.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::OptionFuture;
use futures_util::{StreamExt, stream};
use http_body_util::StreamBody;
use hustings::{Direction, Subscription, Traffic};
use hustings_api::{Beat, Frame, Record, TextbookTraffic, View, beat_period, connection_limit};
use hustings_core::Message;
use hustings_core::textbook::Kind;
use hyper::StatusCode;
use hyper::body::Bytes;
use serde::Deserialize;
use tokio::sync::{Notify, Semaphore, SemaphorePermit, broadcast};

use super::reply::{self, Refusal, Reply};
use crate::daemon::Member;

/// How many records a late reader can ask for.
const BACKLOG: usize = 256;
/// A reader that falls this many bursts of frames behind is disconnected.
const LAG: usize = 128;
/// The most readers of messages. Each has its own frames made, and there are many.
const MAX_TRAFFIC_READERS: usize = 16;

static TRAFFIC_PLACES: Semaphore = Semaphore::const_new(MAX_TRAFFIC_READERS);

/// Where frames are handed to the readers.
#[derive(Default)]
pub struct Hub {
    state: Mutex<State>,
    news: Notify,
}

#[derive(Default)]
struct State {
    backlog: VecDeque<Bytes>,
    /// It exists, and so does the task that beats, only while there are readers.
    channel: Option<broadcast::Sender<Option<Bytes>>>,
    /// The status that every reader has, if they have the same, without its times.
    told: Option<View>,
}

impl Hub {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn readers(&self) -> usize {
        self.state().channel.as_ref().map_or(0, broadcast::Sender::receiver_count)
    }

    pub fn publish(&self, records: Vec<Record>) {
        let frames: Vec<_> =
            records.into_iter().map(|r| Frame::Record(r.into()).encode()).collect();
        let mut state = self.state();
        if let Some(channel) = &state.channel {
            let _ = channel.send(Some(frames.concat().into()));
            self.news.notify_one();
        }
        state.backlog.extend(frames);
        let excess = state.backlog.len().saturating_sub(BACKLOG);
        state.backlog.drain(..excess);
    }

    /// Ends every stream, because it would otherwise have a gap.
    pub fn disconnect_all(&self) {
        if let Some(channel) = &self.state().channel {
            let _ = channel.send(None);
        }
    }

    fn close_if_unread(&self) -> bool {
        let mut state = self.state();
        state.channel.take_if(|channel| channel.receiver_count() == 0).is_some()
    }

    /// Sends the status if it has changed, and else a beat.
    fn tell(&self, view: View) {
        let mut state = self.state();
        let earlier = state.told.replace(timeless(&view));
        let frame = if earlier == state.told {
            Frame::Beat(Beat::from(&view))
        } else {
            Frame::Status(view.into())
        };
        if let Some(channel) = &state.channel {
            let _ = channel.send(Some(frame.encode()));
        }
    }
}

/// A status without what changes all the time.
fn timeless(view: &View) -> View {
    let mut view = view.clone();
    view.now_ns = hustings_core::Instant::default();
    view.lead.iter_mut().for_each(|lead| lead.until_ns = view.now_ns);
    view.status.election.lease_left_ms = None;
    view.status.packets = hustings::Packets::default();
    view.status.links.iter_mut().for_each(|link| link.heard_ms_ago = None);
    view
}

/// Each beat is an answer of the protocol's thread, so the stream falls silent if that is stuck.
async fn beat(member: Arc<Member>) {
    let hub = &member.hub;
    let mut period = Duration::ZERO;
    while !hub.close_if_unread() {
        if let Ok(view) = member.view().await {
            period = beat_period(Duration::from_millis(view.status.lease_ms));
            hub.tell(view);
        }
        let _ = tokio::time::timeout(period, hub.news.notified()).await;
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wishes {
    #[serde(default)]
    backlog: bool,
    #[serde(default)]
    messages: Messages,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
enum Messages {
    #[default]
    #[serde(rename = "false")]
    None,
    #[serde(rename = "true")]
    NotRoutine,
    #[serde(rename = "renew")]
    AndRenewals,
    #[serde(rename = "all")]
    All,
}

impl Messages {
    fn include(self, Traffic { direction, message, .. }: &Traffic) -> bool {
        let own_renewal = matches!(message, Message::Renew(_)) && *direction != Direction::Received;
        self.admits(message.is_routine(), own_renewal)
    }

    fn include_textbook(
        self,
        TextbookTraffic { direction, message, .. }: &TextbookTraffic,
    ) -> bool {
        self.admits(message.kind == Kind::Heartbeat, *direction != Direction::Received)
    }

    fn admits(self, is_routine: bool, is_own_renewal: bool) -> bool {
        !is_routine || self == Self::All || self == Self::AndRenewals && is_own_renewal
    }
}

struct Reader {
    frames: broadcast::Receiver<Option<Bytes>>,
    traffic: Option<(Subscription<Traffic>, SemaphorePermit<'static>)>,
    textbook: Option<broadcast::Receiver<TextbookTraffic>>,
    messages: Messages,
}

impl Reader {
    /// The next bytes, unless this reader has missed something.
    async fn next(&mut self) -> Option<Bytes> {
        let Some((traffic, _)) = &mut self.traffic else { return self.frames.recv().await.ok()? };
        loop {
            let record = tokio::select! {
                biased;
                frames = self.frames.recv() => return frames.ok()?,
                record = traffic.recv() => record.ok()?,
                Some(plain) = OptionFuture::from(self.textbook.as_mut().map(broadcast::Receiver::recv)) => {
                    let plain = plain.ok()?;
                    if self.messages.include_textbook(&plain) {
                        return Some(Frame::Textbook(plain.into()).encode());
                    }
                    continue;
                }
            };
            if self.messages.include(&record.event) {
                return Some(Frame::Traffic(record.into()).encode());
            }
        }
    }
}

pub async fn subscribe(member: &Arc<Member>, wishes: Wishes) -> Result<Reply, Refusal> {
    let Wishes { backlog, messages } = wishes;
    // The rest of the connections are left to load balancers, the link and the commands.
    let limit = connection_limit() * 3 / 4;
    let full = |limit, what| {
        let why = format!("this member has {limit} readers of {what}, which is its limit");
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why)
    };
    if member.hub.readers() >= limit {
        return Err(full(limit, "events"));
    }
    let place = (messages != Messages::None).then(|| TRAFFIC_PLACES.try_acquire()).transpose();
    let place = place.map_err(|_| full(MAX_TRAFFIC_READERS, "messages"))?;
    let (frames, earlier) = {
        let mut state = member.hub.state();
        state.told = None;
        let channel = state.channel.get_or_insert_with(|| {
            tokio::spawn(beat(member.clone()));
            broadcast::Sender::new(LAG)
        });
        let frames = channel.subscribe();
        (frames, if backlog { state.backlog.clone() } else { VecDeque::new() })
    };
    let traffic = place.map(|place| (member.elector.traffic(), place));
    let textbook =
        member.lab.as_ref().filter(|_| traffic.is_some()).map(hustings_lab::LabMember::traffic);
    let first = Frame::Status(member.view().await?.into()).encode();
    let live = stream::unfold(Reader { frames, traffic, textbook, messages }, |mut reader| async {
        Some((reader.next().await?, reader))
    });
    let all = stream::iter([first].into_iter().chain(earlier)).chain(live);
    let body = StreamBody::new(all.map(|bytes| Ok(hyper::body::Frame::data(bytes))));
    Ok(reply::with_body("text/event-stream", body))
}
