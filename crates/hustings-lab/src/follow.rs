//! Follows the members' event streams.

use std::time::Duration;

use futures_util::future::join_all;
use hustings_api::{Error, Frame};
use hustings_core::MemberId;
use tokio::time::sleep;

use crate::lab::{Lab, Peer};

const TICK: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LAST_RETRY: Duration = Duration::from_millis(400);
const CLOCK_CHECK: Duration = Duration::from_secs(5);

impl Lab {
    /// Keeps the board up to date, for ever.
    pub(crate) async fn follow(&self) -> ! {
        let streams = join_all(self.peers.iter().map(|(&id, peer)| self.follow_member(id, peer)));
        let ticks = async {
            loop {
                self.board().tick(self.now());
                self.reap();
                sleep(TICK).await;
            }
        };
        tokio::select! { _ = streams => unreachable!("a file lists a member"), never = ticks => never }
    }

    async fn follow_member(&self, id: MemberId, peer: &Peer) -> ! {
        let mut pause = FIRST_RETRY;
        loop {
            let began = tokio::time::Instant::now();
            let Err(error) = self.read(id, peer).await;
            let cause = format!("{error} ({})", peer.client.authority());
            self.change(|board, now| board.lose(now, id, cause));
            pause = if began.elapsed() > LAST_RETRY {
                FIRST_RETRY
            } else {
                (pause * 2).min(LAST_RETRY)
            };
            sleep(pause).await;
        }
    }

    async fn read(&self, id: MemberId, peer: &Peer) -> Result<!, Error> {
        let asked = self.now();
        let mut stream = peer.client.events("backlog=true&messages=renew").await?;
        let Frame::Status(view) = stream.next().await? else {
            return Err(Error::Strange("a stream that begins with no status".into()));
        };
        if view.status.id != id || !view.addresses.iter().any(|it| peer.addresses.contains(it)) {
            let (other, addresses) = (view.status.id, view.addresses.join(", "));
            return Err(Error::Strange(format!(
                "member {other} of {addresses} answers there; give each member an `api` that this host can reach"
            )));
        }
        let clock = self.clock(asked, &view.clock, view.now_ns);
        let is_lab = view.lab.is_some();
        self.change(|board, now| board.found(now, *view, clock));
        let frames = async {
            loop {
                let frame = stream.next().await?;
                let record =
                    if let Frame::Record(it) = &frame { Some((**it).clone()) } else { None };
                if self.board().frame(self.now(), id, frame) {
                    self.news.send_replace(());
                    if let Some(record) = record {
                        let _ = self.story.send(record);
                    }
                }
            }
        };
        let upkeep = async {
            if is_lab {
                self.restore(id).await;
            }
            if clock.is_shared() {
                return std::future::pending().await;
            }
            loop {
                let asked = self.now();
                if let Ok(view) = peer.client.status().await {
                    let clock = self.clock(asked, &view.clock, view.now_ns);
                    self.board().improve_clock(self.now(), id, clock);
                }
                sleep(CLOCK_CHECK).await;
            }
        };
        tokio::select! { end = frames => end, never = upkeep => never }
    }
}
