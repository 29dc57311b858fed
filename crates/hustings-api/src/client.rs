//! A client for one member's API. It uses no proxy and follows no redirect.

use std::io;
use std::time::Duration;

use http_body_util::Full;
use hustings_core::{Key, MemberId};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::credential::proof;
use crate::{Plain, Stream, View, read_body};

/// No answer or frame of a member's is nearly this long.
pub(crate) const MAX_ANSWER: usize = 1 << 20;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No connection could be made.
    #[error("{0}")]
    Unreachable(io::Error),
    /// Nothing came in time.
    #[error("silent for {0:?}")]
    Silent(Duration),
    /// The connection ended too soon.
    #[error("the connection was closed")]
    Closed,
    /// What came is not a member's answer.
    #[error("unexpected answer: {}", Plain(.0))]
    Strange(String),
    /// The member said no.
    #[error("{}", Plain(.1))]
    Refused(StatusCode, String),
}

impl Error {
    pub(crate) fn strange(cause: impl std::fmt::Display) -> Self {
        Self::Strange(cause.to_string())
    }
}

/// A whole answer, whatever its status.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Its status.
    pub status: StatusCode,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Bytes,
}

impl Answer {
    /// Reads the body.
    ///
    /// # Errors
    /// If it has another shape.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|_| self.refusal())
    }

    fn refusal(&self) -> Error {
        #[derive(Deserialize)]
        struct Refusal {
            error: String,
        }
        match serde_json::from_slice(&self.body) {
            Ok(Refusal { error }) => Error::Refused(self.status, error),
            Err(_) => Error::Strange(format!("{}, not from a hustings member", self.status)),
        }
    }
}

/// A client for one server. Each request has a connection of its own.
#[derive(Clone, Debug)]
pub struct Client {
    authority: String,
    timeout: Duration,
}

/// A response whose body can be read for as long as the task beside it is kept.
type Open = (Response<Incoming>, JoinSet<hyper::Result<()>>);

impl Client {
    /// A client for `host:port`, which gives up on each request after `timeout`.
    #[must_use]
    pub fn new(authority: impl Into<String>, timeout: Duration) -> Self {
        Self { authority: authority.into(), timeout }
    }

    /// The server's `host:port`.
    #[must_use]
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// `GET`s a path.
    ///
    /// # Errors
    /// If no whole answer comes in time.
    pub async fn get(&self, target: &str) -> Result<Answer, Error> {
        self.exchange(Method::GET, target, None).await
    }

    /// The status code that a `GET` is answered with. The body is not waited for.
    ///
    /// # Errors
    /// If no answer begins in time.
    pub async fn probe(&self, target: &str) -> Result<StatusCode, Error> {
        Ok(self.timed(self.open(Method::GET, target, None, None)).await?.0.status())
    }

    /// `GET /status`.
    ///
    /// # Errors
    /// If no status comes in time.
    pub async fn status(&self) -> Result<View, Error> {
        self.get("/status").await?.json()
    }

    /// `POST`s to a path with its query. If a credential is asked for, it is made for this member
    /// from this key.
    ///
    /// # Errors
    /// If the member does not answer, or refuses.
    pub async fn post(&self, target: &str, signer: Option<(MemberId, &Key)>) -> Result<(), Error> {
        let mut answer = self.exchange(Method::POST, target, None).await?;
        let mut answered = None;
        // A new challenge means that another client's request came between ours.
        for _ in 0..16 {
            let challenge = answer.headers.remove(WWW_AUTHENTICATE);
            let Some((fresh, (member, key))) = challenge.zip(signer) else { break };
            if answered.as_ref() == Some(&fresh) {
                break;
            }
            let proof = proof(key, fresh.to_str().map_err(Error::strange)?, member, target);
            answer = self.exchange(Method::POST, target, Some(proof)).await?;
            answered = Some(fresh);
        }
        let taken = answer.json::<serde_json::Value>().is_ok_and(|body| body["ok"] == true);
        if answer.status.is_success() && taken { Ok(()) } else { Err(answer.refusal()) }
    }

    /// `POST`s a JSON body.
    ///
    /// # Errors
    /// If no whole answer comes in time.
    pub async fn post_json(&self, target: &str, body: &impl Serialize) -> Result<Answer, Error> {
        let json = Some(serde_json::to_vec(body).map_err(Error::strange)?);
        self.timed(async { read(self.open(Method::POST, target, None, json).await?).await }).await
    }

    /// Opens `GET /events` with a query, which may be empty.
    ///
    /// # Errors
    /// If the member does not answer, or refuses.
    pub async fn events(&self, query: &str) -> Result<Stream, Error> {
        self.timed(async {
            let open = self.open(Method::GET, &format!("/events?{query}"), None, None).await?;
            if open.0.status() != StatusCode::OK {
                return Err(read(open).await?.refusal());
            }
            Ok(Stream::new(open.0.into_body(), open.1, self.timeout))
        })
        .await
    }

    async fn exchange(
        &self,
        method: Method,
        target: &str,
        proof: Option<String>,
    ) -> Result<Answer, Error> {
        self.timed(async { read(self.open(method, target, proof, None).await?).await }).await
    }

    async fn timed<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::time::timeout(self.timeout, work).await.map_err(|_| Error::Silent(self.timeout))?
    }

    async fn open(
        &self,
        method: Method,
        target: &str,
        proof: Option<String>,
        json: Option<Vec<u8>>,
    ) -> Result<Open, Error> {
        let mut request = Request::builder().method(method).uri(target);
        request = request.header(HOST, &self.authority).header(USER_AGENT, "hustings");
        if let Some(proof) = proof {
            request = request.header(AUTHORIZATION, proof);
        }
        if json.is_some() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let body = Full::<Bytes>::from(json.unwrap_or_default());
        let request = request.body(body).map_err(Error::strange)?;
        let stream = connect(&self.authority).await.map_err(Error::Unreachable)?;
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
        let (mut sender, connection) = handshake.await.map_err(Error::strange)?;
        let mut task = JoinSet::new();
        task.spawn(connection);
        match sender.send_request(request).await {
            Ok(response) => Ok((response, task)),
            Err(error) if error.is_parse() => Err(Error::strange(error)),
            Err(_) => Err(Error::Closed),
        }
    }
}

/// Connects to `HOST:PORT`.
///
/// # Errors
/// If the name cannot be looked up, or none of its addresses takes the connection.
pub async fn connect(authority: &str) -> io::Result<TcpStream> {
    TcpStream::connect(&*hustings::blocking::look_up(authority).await?).await
}

async fn read((response, _task): Open) -> Result<Answer, Error> {
    let (head, body) = response.into_parts();
    let body = read_body(body, MAX_ANSWER).await.map_err(Error::strange)?.into();
    Ok(Answer { status: head.status, headers: head.headers, body })
}
