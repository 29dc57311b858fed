//! gRPC calls over one HTTP/2 connection.

use std::sync::atomic::{AtomicBool, Ordering};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use hyper::http::{HeaderMap, Request};
use prost::Message;
use tokio_rustls::TlsConnector;

use crate::arbiter::net::{Driver, Fault, MAX_ANSWER, Result, dial};
use crate::config::ServerUrl;

/// Each message follows a byte that says whether it is compressed, and its length.
const PREFIX: usize = 5;

pub struct Connection {
    pub url: ServerUrl,
    sender: SendRequest<Bytes>,
    driver: Driver,
    spoilt: AtomicBool,
}

impl Connection {
    /// Connects, and waits for the server's own first answer: its kernel accepts for a frozen one.
    pub async fn open(url: ServerUrl, tls: Option<TlsConnector>) -> Result<Self> {
        let greet = |stream| async {
            let (sender, mut connection) =
                h2::client::handshake(stream).await.map_err(Fault::new)?;
            let pings = connection.ping_pong();
            let driver = Driver::spawn(connection);
            if let Some(mut pings) = pings {
                let hint = "check the port, the client certificate, and http:// against https://";
                let refused = |error| Fault::new(format!("no gRPC here ({error}); {hint}"));
                pings.ping(h2::Ping::opaque()).await.map_err(refused)?;
            }
            Ok((sender, driver))
        };
        let (sender, driver) = dial(&url, tls, None, greet).await?;
        Ok(Self { url, sender, driver, spoilt: AtomicBool::new(false) })
    }

    /// Keeps later calls off this connection.
    pub fn spoil(&self) {
        self.spoilt.store(true, Ordering::Relaxed);
    }

    pub fn is_sound(&self) -> bool {
        !self.spoilt.load(Ordering::Relaxed) && !self.driver.is_closed()
    }

    pub async fn begin(&self, method: &str, token: Option<&str>) -> Result<Call> {
        let mut request = Request::post(format!("{}/etcdserverpb.{method}", self.url))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            // A member of etcd that has lost its own leader then refuses, and ends its watches.
            .header("hasleader", "true");
        if let Some(token) = token {
            request = request.header("token", token);
        }
        let request = request.body(()).map_err(Fault::new)?;
        let mut sender = self.sender.clone().ready().await.map_err(Fault::new)?;
        let (head, output) = sender.send_request(request, false).map_err(Fault::new)?;
        Ok(Call { head, output, input: None, buffer: BytesMut::new() })
    }
}

pub struct Call {
    head: ResponseFuture,
    output: SendStream<Bytes>,
    input: Option<RecvStream>,
    buffer: BytesMut,
}

impl Call {
    pub fn send(&mut self, message: &impl Message, last: bool) -> Result<()> {
        let body = message.encode_to_vec();
        let mut frame = BytesMut::with_capacity(PREFIX + body.len());
        frame.put_u8(0);
        frame.put_u32(u32::try_from(body.len()).map_err(Fault::new)?);
        frame.put_slice(&body);
        self.output.send_data(frame.freeze(), last).map_err(Fault::new)
    }

    /// The next message. Nothing is lost if this is dropped while it waits.
    pub async fn receive<M: Message + Default>(&mut self) -> Result<M> {
        let input = if let Some(input) = &mut self.input {
            input
        } else {
            let (head, input) = (&mut self.head).await.map_err(Fault::new)?.into_parts();
            if head.headers.contains_key("grpc-status") {
                return Err(refusal(Some(&head.headers)));
            }
            if !head.status.is_success() {
                return Err(Fault::new(head.status));
            }
            self.input.insert(input)
        };
        loop {
            if let Some(mut length) = self.buffer.get(1..PREFIX) {
                let length = length.get_u32() as usize;
                if length > MAX_ANSWER {
                    return Err(Fault::new("an answer is over the limit of 32 MiB"));
                }
                if self.buffer.len() >= PREFIX + length {
                    let frame = self.buffer.split_to(PREFIX + length);
                    return M::decode(&frame[PREFIX..]).map_err(Fault::new);
                }
            }
            let Some(data) = input.data().await else {
                return Err(refusal(input.trailers().await.map_err(Fault::new)?.as_ref()));
            };
            let data = data.map_err(Fault::new)?;
            input.flow_control().release_capacity(data.len()).map_err(Fault::new)?;
            self.buffer.put(data);
        }
    }

    /// Reads to the end. A call that is dropped sooner is reset, and servers limit resets.
    pub async fn finish(mut self) {
        while self.receive::<()>().await.is_ok() {}
    }
}

fn refusal(headers: Option<&HeaderMap>) -> Fault {
    let message = headers.and_then(|headers| headers.get("grpc-message")?.to_str().ok());
    Fault::new(message.filter(|text| !text.is_empty()).unwrap_or("the call was ended"))
}
