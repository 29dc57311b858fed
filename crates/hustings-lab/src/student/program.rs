//! Runs a student's program, and speaks HTTP with it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::Full;
use hustings_api::{Client, Error, Plain, is_foreign_page, is_known_host, read_body};
use hustings_core::textbook::{Message, Settings};
use hustings_core::{MemberId, Term, millis};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::judge::Rule;
use crate::lock;
use crate::member::{MAX_MESSAGE, Rate, Rejection, read_message};

/// Its status is asked for this often, and soon after each message.
const POLL: Duration = Duration::from_millis(250);
const SOON: Duration = Duration::from_millis(20);
const QUEUE: usize = 1024;
const MAX_SENDS_A_SECOND: u32 = 500;
const MAX_LINES_A_SECOND: u32 = 50;
/// A longer line of its output is split.
const MAX_LINE: u64 = 400;

/// Its answer to `GET /status`.
#[derive(Clone, Copy, Deserialize)]
pub struct Belief {
    /// The field must be there, though it may be null.
    #[serde(deserialize_with = "Option::deserialize")]
    pub leader: Option<MemberId>,
    pub term: Term,
}

pub enum News {
    Sent(MemberId, Message),
    Believes(Belief),
    Printed(String),
    Broke(Rule, String),
    Ended(String),
}

pub enum Request {
    Message(Message),
    Election,
}

/// A running program. Its process group is killed when this is dropped, or this process dies.
pub struct Program {
    requests: mpsc::Sender<Request>,
    news: mpsc::Receiver<News>,
    _task: JoinSet<()>,
}

/// What the program's tasks share.
struct Gateway {
    settings: Settings,
    news: mpsc::Sender<News>,
    wake: Arc<dyn Fn() + Send + Sync>,
    /// Raised when its status may have changed.
    active: Notify,
    sends: Mutex<Rate>,
}

impl Program {
    pub fn start(
        command: &[OsString],
        settings: Settings,
        recovered: Option<Term>,
        wake: Arc<dyn Fn() + Send + Sync>,
        runtime: &Handle,
    ) -> Self {
        let ((requests, asked), (told, news)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let (active, sends) = (Notify::new(), Mutex::new(Rate::per_second(MAX_SENDS_A_SECOND)));
        let gateway = Arc::new(Gateway { settings, news: told, wake, active, sends });
        let (command, mut task) = (command.to_vec(), JoinSet::new());
        let run = async move {
            let end = gateway.run(&command, recovered, asked).await;
            let name = command[0].to_string_lossy();
            gateway.tell(News::Ended(
                end.unwrap_or_else(|error| format!("could not be started: {name}: {error}")),
            ));
        };
        task.spawn_on(run, runtime);
        Self { requests, news, _task: task }
    }

    /// False if too many wait already.
    pub fn ask(&self, request: Request) -> bool {
        self.requests.try_send(request).is_ok()
    }

    pub fn poll(&mut self) -> Option<News> {
        self.news.try_recv().ok()
    }
}

/// Starts a shell in the program's process group, which kills that group when its input ends.
fn guard(program: &Child) -> io::Result<Child> {
    let group = program.id().and_then(|id| id.try_into().ok());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "read -r _; kill -s KILL 0"]).stdin(Stdio::piped());
    shell.process_group(group.ok_or(io::ErrorKind::NotFound)?).spawn()
}

impl Gateway {
    fn tell(&self, news: News) {
        let _ = self.news.try_send(news);
        (self.wake)();
    }

    fn variables(
        &self,
        port: u16,
        own: SocketAddr,
        recovered: Option<Term>,
    ) -> [(&str, String); 14] {
        let Settings { id, members, algorithm, timing, .. } = &self.settings;
        let others = members.iter().filter(|other| *other != id);
        let peers: BTreeMap<_, _> = others.map(|id| (id.0, format!("http://{own}/{id}"))).collect();
        let (waits, ms) = (self.settings.waits(), |time| millis(time).to_string());
        [
            ("HUSTINGS_ID", id.to_string()),
            ("HUSTINGS_PORT", port.to_string()),
            ("HUSTINGS_PEERS", json!(peers).to_string()),
            ("HUSTINGS_ALGORITHM", algorithm.to_string()),
            ("HUSTINGS_TERM", recovered.unwrap_or_default().to_string()),
            ("HUSTINGS_RECOVERED", u8::from(recovered.is_some()).to_string()),
            ("HUSTINGS_START_MS", ms(self.settings.start_wait())),
            ("HUSTINGS_HEARTBEAT_MS", ms(timing.heartbeat)),
            ("HUSTINGS_TIMEOUT_MS", ms(timing.timeout)),
            ("HUSTINGS_OK_MS", ms(waits.answer)),
            ("HUSTINGS_COORDINATOR_MS", ms(waits.result)),
            ("PYTHONUNBUFFERED", "1".into()),
            ("no_proxy", "127.0.0.1".into()),
            ("NO_PROXY", "127.0.0.1".into()),
        ]
    }

    /// Gives how the program ended.
    async fn run(
        self: &Arc<Self>,
        command: &[OsString],
        recovered: Option<Term>,
        requests: mpsc::Receiver<Request>,
    ) -> io::Result<String> {
        let any = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        let listener = hustings_api::listen(any)?;
        let address = std::net::TcpListener::bind(any)?.local_addr()?;
        let mut program = Command::new(&command[0]);
        program.args(&command[1..]).process_group(0).kill_on_drop(true);
        program.envs(self.variables(address.port(), listener.local_addr()?, recovered));
        program.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut program = program.spawn()?;
        let guard = guard(&program)?;
        let (stdout, stderr) = (program.stdout.take(), program.stderr.take());
        let client = Client::new(address.to_string(), self.settings.timing.timeout);
        let gateway = Arc::clone(self);
        let service = service_fn(move |request| Arc::clone(&gateway).answer(request));
        let ended = async {
            let status = program.wait().await;
            drop(guard);
            status
        };
        let output = async { tokio::join!(ended, self.relay(stdout), self.relay(stderr)).0 };
        tokio::select! {
            status = output => Ok(format!("ended ({}); it must run until it is killed", status?)),
            never = hustings_api::serve(vec![listener], service) => never,
            never = self.watch(&client) => never,
            never = self.deliver(&client, requests) => never,
        }
    }

    /// Puts what it prints in the log.
    async fn relay(&self, output: Option<impl AsyncRead + Unpin>) {
        let Some(mut output) = output.map(BufReader::new) else { return };
        let (mut rate, mut line) = (Rate::per_second(MAX_LINES_A_SECOND), Vec::new());
        while let Ok(1..) = (&mut output).take(MAX_LINE).read_until(b'\n', &mut line).await {
            let text = String::from_utf8_lossy_owned(std::mem::take(&mut line));
            // Most servers log each request, and these are the member's own.
            if !text.contains("GET /status HTTP/") && rate.admits(hustings::now()) {
                self.tell(News::Printed(text.trim_end().to_owned()));
            }
        }
    }

    async fn watch(&self, client: &Client) -> ! {
        loop {
            if let Ok(answer) = client.get("/status").await {
                self.tell(self.read_status(answer.status, &answer.body));
            }
            let _ = timeout(POLL, self.active.notified()).await;
            sleep(SOON).await;
        }
    }

    fn read_status(&self, status: StatusCode, body: &[u8]) -> News {
        let cause = match serde_json::from_slice::<Belief>(body) {
            _ if !status.is_success() => status.to_string(),
            Ok(Belief { leader: Some(id), .. }) if !self.settings.members.contains(&id) => {
                format!("leader {id}, which is not a member")
            }
            Ok(belief) => return News::Believes(belief),
            Err(error) => format!("JSON that cannot be read ({:.200})", error.to_string()),
        };
        let wanted = r#"{"leader": 4, "term": 2}, where leader is null during an election"#;
        News::Broke(Rule::Status, format!("answered GET /status with {cause}; give {wanted}"))
    }

    async fn deliver(&self, client: &Client, mut requests: mpsc::Receiver<Request>) -> ! {
        while let Some(request) = requests.recv().await {
            let (path, body) = match request {
                Request::Message(message) => ("/message", json!(message)),
                Request::Election => ("/election", json!({})),
            };
            let cause = match client.post_json(path, &body).await {
                Ok(answer) if !answer.status.is_success() => Some(answer.status.to_string()),
                Err(Error::Closed | Error::Strange(_)) => Some("no HTTP answer".into()),
                _ => None,
            };
            if let Some(cause) = cause {
                let text = format!("met POST {path} {body} with {cause}; answer 200 to each");
                self.tell(News::Broke(Rule::Takes, text));
            }
            self.active.notify_one();
        }
        std::future::pending().await
    }

    /// Answers the program as a network would: whether a message arrives is not told.
    async fn answer(
        self: Arc<Self>,
        request: hyper::Request<Incoming>,
    ) -> Result<Response<Full<Bytes>>, !> {
        let headers = request.headers();
        let (status, body) = if is_foreign_page(headers) || !is_known_host(headers, []) {
            (StatusCode::FORBIDDEN, json!({ "error": "a web page may not send messages" }))
        } else if let Err((status, cause)) = self.send(request).await {
            self.tell(News::Broke(Rule::Json, format!("sent what cannot be delivered: {cause}")));
            (status, json!({ "error": cause }))
        } else {
            (StatusCode::OK, json!({ "ok": true }))
        };
        let mut response = Response::new(Full::from(body.to_string()));
        *response.status_mut() = status;
        Ok(response)
    }

    async fn send(&self, request: hyper::Request<Incoming>) -> Result<(), Rejection> {
        let Settings { id, members, .. } = &self.settings;
        let (method, path) = (request.method(), request.uri().path());
        let to = path.strip_suffix("/message").and_then(|to| to.trim_matches('/').parse().ok());
        let to = to.map(MemberId).filter(|to| to != id && members.contains(to));
        let Some(to) = to.filter(|_| method == Method::POST) else {
            let cause =
                format!("{method} {path:.100}; POST to a URL in HUSTINGS_PEERS plus /message");
            return Err((StatusCode::NOT_FOUND, Plain(&cause).to_string()));
        };
        if !lock(&self.sends).admits(hustings::now()) {
            let cause = format!("more than {MAX_SENDS_A_SECOND} messages in a second");
            return Err((StatusCode::TOO_MANY_REQUESTS, cause));
        }
        let body = read_body(request.into_body(), MAX_MESSAGE).await.map_err(|_| {
            (
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("a body cut short, or over {MAX_MESSAGE} bytes"),
            )
        })?;
        let message = read_message(&body, &Settings { id: to, ..self.settings.clone() });
        let message = message.map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
        if message.from != *id {
            let cause = format!("\"from\" is {}, and this member is {id}", message.from);
            return Err((StatusCode::BAD_REQUEST, cause));
        }
        self.tell(News::Sent(to, message));
        self.active.notify_one();
        Ok(())
    }
}
