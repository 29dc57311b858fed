//! The client, against a server that acts as versions of etcd after Debian's do.

use std::time::Duration;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use hyper::{Request, Response};
use prost::Message;
use tokio::net::TcpListener;

use super::client::Client;
use super::proto::{Event, Header, Range, WatchRequest, Watched};
use crate::config;

const REVISION: i64 = 7;

/// Answers a probe only if the watch's first revision has come, and the second with an event
/// whose kind is that revision.
async fn serve_watch(request: Request<RecvStream>, mut respond: SendResponse<Bytes>) {
    let mut input = request.into_body();
    let Ok(mut output) = respond.send_response(Response::new(()), false) else { return };
    let (mut start, mut probes) = (0, 0);
    while let Some(Ok(frame)) = input.data().await {
        let mut answer = Watched { header: Some(Header { revision: REVISION }), ..<_>::default() };
        match WatchRequest::decode(&frame[5..]).unwrap().create {
            Some(create) => start = create.start_revision,
            None if start > REVISION => continue,
            None => probes += 1,
        }
        if probes == 2 {
            answer.events.push(Event { kind: start.try_into().unwrap(), entry: None });
        }
        let head = [0, 0, 0, 0, answer.encoded_len().try_into().unwrap()];
        let _ = output.send_data([&head[..], &answer.encode_to_vec()].concat().into(), false);
    }
}

#[tokio::test]
async fn a_watch_on_an_idle_etcd_is_answered_and_one_on_a_busy_etcd_misses_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoints = vec![listener.local_addr().unwrap().to_string()];
    tokio::spawn(async move {
        let mut server = h2::server::handshake(listener.accept().await.unwrap().0).await.unwrap();
        while let Some(Ok((request, respond))) = server.accept().await {
            tokio::spawn(serve_watch(request, respond));
        }
    });
    let client = Client::new(&config::Etcd { endpoints, ..<_>::default() }).unwrap();
    let first_revision = async |read_at| {
        let watch = client.watch(Range::key("a"), read_at, Duration::from_secs(3)).await;
        watch.unwrap().next().await.unwrap()[0].kind
    };
    assert_eq!(tokio::join!(first_revision(REVISION), first_revision(REVISION - 2)), (0, 6));
}
