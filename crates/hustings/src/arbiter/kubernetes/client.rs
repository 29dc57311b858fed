//! Requests and watches to the API server, over HTTP/1.1.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::time::Instant;

use super::access::{Access, text};
use super::plugin::{self, Exec, Login};
use crate::arbiter::net::{Driver, Fault, MAX_ANSWER, PATIENCE, Result, dial, within};
use crate::arbiter::record::decode;
use crate::config;
use crate::lock;

/// A connection is not reused after this long, so that a rotated token is picked up in time.
const MAX_AGE: Duration = Duration::from_mins(1);
/// The longest `Retry-After` that is obeyed.
const MAX_CALM: Duration = Duration::from_secs(5);

struct Connection {
    sender: SendRequest<Full<Bytes>>,
    driver: Driver,
    access: Access,
    /// It is not reused after this.
    until: Instant,
}

/// An answer that is no fault: success, or word that the object is absent or has changed.
pub struct Answer {
    pub status: StatusCode,
    pub body: Value,
}

impl Answer {
    pub fn object(self) -> Option<Value> {
        self.status.is_success().then_some(self.body)
    }

    pub fn success(self) -> Result<Value> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        let reason = self.status.canonical_reason().unwrap_or("no reason given");
        Err(Fault::new(text(&self.body, "message").unwrap_or(reason)))
    }
}

#[derive(Default)]
struct Plugin {
    login: Option<Login>,
    fault: Option<Fault>,
    /// When its latest run began, and whether that has ended.
    run: Option<(Instant, tokio::task::JoinHandle<()>)>,
}

pub struct Client {
    /// They name the context, so `kubectl config use-context` does not move a running member.
    pub settings: config::Kubernetes,
    server: String,
    /// Until when the server has asked to be left alone.
    calm: Mutex<Instant>,
    idle: Mutex<Vec<Connection>>,
    plugin: Arc<Mutex<Plugin>>,
}

impl Client {
    pub fn new(settings: config::Kubernetes, access: &Access) -> Self {
        Self {
            settings,
            server: access.url.to_string(),
            calm: Instant::now().into(),
            idle: Mutex::default(),
            plugin: Arc::default(),
        }
    }

    /// The plugin runs as a task of its own, so that a slow one holds up no renewal.
    async fn log_in(&self, exec: &Exec) -> Result<Login> {
        let rested = |(began, task): &(Instant, tokio::task::JoinHandle<()>)| {
            task.is_finished() && began.elapsed() > PATIENCE
        };
        loop {
            {
                let mut plugin = lock(&self.plugin);
                if plugin.login.as_ref().is_none_or(|login| login.left() < MAX_AGE)
                    && plugin.run.as_ref().is_none_or(rested)
                {
                    let (shared, exec) = (self.plugin.clone(), exec.clone());
                    let task = tokio::spawn(async move {
                        match plugin::run(&exec).await {
                            Ok(login) => lock(&shared).login = Some(login),
                            Err(fault) => lock(&shared).fault = Some(fault),
                        }
                    });
                    (plugin.run, plugin.fault) = (Some((Instant::now(), task)), None);
                }
                if let Some(outcome) =
                    plugin.login.clone().map(Ok).or(plugin.fault.clone().map(Err))
                {
                    return outcome;
                }
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn connect(&self) -> Result<Connection> {
        while let Some(idle) = lock(&self.idle).pop() {
            if !idle.driver.is_closed() && Instant::now() < idle.until {
                return Ok(idle);
            }
        }
        let mut access = Access::find(&self.settings)?;
        // Another cluster would seat a second leader.
        if access.url.to_string() != self.server {
            let cause = format!("the kubeconfig now names {}; restart to go there", access.url);
            return Err(Fault::new(cause));
        }
        let mut life = MAX_AGE;
        if let Some(exec) = &access.plugin {
            let login = self.log_in(exec).await?;
            life = (login.left() / 2).clamp(PATIENCE, MAX_AGE);
            (access.token, access.trust.identity) = (login.token, login.identity);
        }
        let tls = access.url.tls.then(|| access.trust.connector("http/1.1")).transpose()?;
        let greet = |stream| async { handshake(TokioIo::new(stream)).await.map_err(Fault::new) };
        let (sender, connection) =
            dial(&access.url, tls, access.server_name.as_deref(), greet).await?;
        let (driver, until) = (Driver::spawn(connection), Instant::now() + life);
        Ok(Connection { sender, driver, access, until })
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(Connection, Response<Incoming>)> {
        let mut connection = self.connect().await?;
        let Access { url, token, .. } = &connection.access;
        let format = if method == Method::PATCH {
            "application/apply-patch+yaml"
        } else {
            "application/json"
        };
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", url.path))
            .header("host", url.endpoint.to_string())
            .header("user-agent", concat!("hustings/", env!("CARGO_PKG_VERSION")))
            .header("accept", "application/json")
            .header("content-type", format);
        // As with kubectl, no token is sent in the clear.
        if let Some(token) = token.as_ref().filter(|_| url.tls) {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let body = Full::from(body.map_or_default(Value::to_string));
        let request = request.body(body).map_err(Fault::new)?;
        connection.sender.ready().await.map_err(Fault::new)?;
        let response = connection.sender.send_request(request).await.map_err(Fault::new)?;
        Ok((connection, response))
    }

    async fn read(&self, connection: Connection, response: Response<Incoming>) -> Result<Answer> {
        let status = response.status();
        let asked = response.headers().get("retry-after");
        if let Some(seconds) = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok()) {
            *lock(&self.calm) = Instant::now() + Duration::from_secs(seconds).min(MAX_CALM);
        }
        let (mut body, mut bytes) = (Limited::new(response.into_body(), MAX_ANSWER), Vec::new());
        // Each piece is copied, since it pins a whole read buffer.
        while let Some(frame) = body.frame().await {
            bytes.extend(frame.map_err(Fault::new)?.into_data().unwrap_or_default());
        }
        let answer = Answer { status, body: decode(bytes).unwrap_or_default() };
        match status {
            StatusCode::UNAUTHORIZED => lock(&self.plugin).login = None,
            _ => lock(&self.idle).push(connection),
        }
        match status {
            StatusCode::NOT_FOUND | StatusCode::CONFLICT => Ok(answer),
            _ if status.is_success() && !answer.body.is_object() => {
                Err(Fault::new("the answer is not Kubernetes'"))
            }
            _ => answer.success().map(|body| Answer { status, body }),
        }
    }

    /// After a fault, the other open connections are as likely to be dead or logged out.
    fn blame(&self, fault: Fault) -> Fault {
        lock(&self.idle).clear();
        fault.at(&self.server)
    }

    /// Waits out a `Retry-After`. The seat's own requests do not, since a lease hangs on them.
    pub async fn give_way(&self) {
        let calm = *lock(&self.calm);
        if calm > Instant::now() {
            tokio::time::sleep_until(calm).await;
        }
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        limit: Duration,
    ) -> Result<Answer> {
        let call = within(limit, async {
            let (connection, response) = self.send(method, path, body).await?;
            self.read(connection, response).await
        });
        call.await.map_err(|fault| self.blame(fault))
    }

    /// The objects that `query` selects, and a watch for what happens to them afterwards.
    pub async fn list_and_watch(&self, query: &str) -> Result<(Vec<Value>, Watch)> {
        self.give_way().await;
        let mut list = self.call(Method::GET, query, None, PATIENCE).await?.success()?;
        let version = text(&list["metadata"], "resourceVersion").unwrap_or_default();
        let path = format!("{query}&watch=true&resourceVersion={version}");
        let watch = within(PATIENCE, async {
            let (connection, response) = self.send(Method::GET, &path, None).await?;
            if !response.status().is_success() {
                self.read(connection, response).await?.success()?;
                return Err(Fault::new("the watch was refused"));
            }
            Ok(Watch { body: response.into_body(), buffer: Vec::new(), _connection: connection })
        });
        let watch = watch.await.map_err(|fault| self.blame(fault))?;
        Ok((list["items"].as_array_mut().map_or_default(std::mem::take), watch))
    }
}

pub struct Watch {
    body: Incoming,
    buffer: Vec<u8>,
    _connection: Connection,
}

pub struct Change {
    pub object: Value,
    pub deleted: bool,
}

impl Watch {
    /// The next change, or nothing once the watch has ended, as the server ends each in time.
    /// Nothing is lost if this is dropped while it waits.
    pub async fn next(&mut self) -> Option<Change> {
        loop {
            if let Some(end) = self.buffer.iter().position(|&byte| byte == b'\n') {
                let mut event: Value = decode(self.buffer.drain(..=end).as_slice())?;
                let deleted = match text(&event, "type")? {
                    "ADDED" | "MODIFIED" => false,
                    "DELETED" => true,
                    _ => return None,
                };
                return Some(Change { object: event["object"].take(), deleted });
            }
            self.buffer.extend_from_slice(self.body.frame().await?.ok()?.data_ref()?);
            if self.buffer.len() > MAX_ANSWER {
                return None;
            }
        }
    }
}
