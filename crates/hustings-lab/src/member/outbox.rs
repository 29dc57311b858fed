//! Posts the textbook engine's messages. Each member's keep their order, and wait for no other's.

use std::collections::BTreeMap;
use std::time::Duration;

use hustings::{Config, Member};
use hustings_api::Client;
use hustings_core::MemberId;
use hustings_core::textbook::Message;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

/// The most messages that wait for one member. More are lost, as on any network.
const QUEUE: usize = 64;

/// What has not left when this is dropped never does.
pub struct Outbox {
    queues: BTreeMap<MemberId, mpsc::Sender<(Instant, Message)>>,
    _tasks: JoinSet<()>,
}

/// Where a member takes `POST /message`.
pub fn authority(member: &Member) -> String {
    let link = member.addresses.iter().find(|address| address.is_http());
    link.map_or_else(|| member.api_for_others().to_string(), |link| link.endpoint().to_string())
}

impl Outbox {
    /// A message that cannot be delivered within `patience` is lost.
    pub fn new(config: &Config, patience: Duration, runtime: &Handle) -> Self {
        let mut tasks = JoinSet::new();
        let open = |member: &Member| {
            let (queue, mut messages) = mpsc::channel::<(Instant, Message)>(QUEUE);
            let client = Client::new(authority(member), patience);
            let post = async move {
                while let Some((queued, message)) = messages.recv().await {
                    if queued.elapsed() < patience {
                        let _ = client.post_json("/message", &message).await;
                    }
                }
            };
            tasks.spawn_on(post, runtime);
            (member.id, queue)
        };
        Self { queues: config.members.iter().map(open).collect(), _tasks: tasks }
    }

    pub fn send(&self, to: MemberId, message: Message) {
        if let Some(queue) = self.queues.get(&to) {
            let _ = queue.try_send((Instant::now(), message));
        }
    }
}
