//! Calls to whichever member of an etcd cluster answers, logged in if need be.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use prost::Message;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::grpc::{Call, Connection};
use super::proto::{
    Empty, Event, Lease, LeaseGrant, LeaseId, Login, Range, TimeToLive, Token, Txn, TxnOutcome,
    WatchCreate, WatchRequest, Watched,
};
use crate::arbiter::net::{Fault, PATIENCE, Result, Trust, race, read_file};
use crate::arbiter::record::seconds;
use crate::config::{self, ConfigError, ServerUrl};
use crate::lock;

/// etcd's words for a token that is missing or no longer good.
const LOG_IN: [&str; 3] = ["user name is empty", "invalid auth token", "auth store is old"];
/// Its words for refusals that any of its members would give.
const FINAL: [&str; 4] =
    ["permission denied", "authentication", "lease not found", "space exceeded"];

/// What makes a first call quick.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Session {
    endpoint: usize,
    token: Option<String>,
}

pub struct Client {
    settings: config::Etcd,
    urls: Vec<ServerUrl>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    login: tokio::sync::Mutex<()>,
    pub session: Mutex<Session>,
}

fn says(fault: &Fault, words: &[&str]) -> bool {
    words.iter().any(|word| fault.0.contains(word))
}

impl Client {
    pub fn new(settings: &config::Etcd) -> std::result::Result<Self, ConfigError> {
        let urls = settings.urls()?;
        let session = Session { endpoint: fastrand::usize(..urls.len()), token: None };
        let client = Self {
            settings: settings.clone(),
            urls,
            connection: None.into(),
            login: ().into(),
            session: session.into(),
        };
        client.tls()?;
        client.credentials()?;
        Ok(client)
    }

    /// Files are read for each connection and each login, so renewed ones need no restart.
    fn tls(&self) -> std::result::Result<Option<TlsConnector>, ConfigError> {
        let config::Etcd { ca_file, cert_file, cert_key_file, .. } = &self.settings;
        if !self.urls.iter().any(|url| url.tls) {
            return Ok(None);
        }
        let read = |file: &Option<std::path::PathBuf>| file.as_deref().map(read_file).transpose();
        let identity = read(cert_file)?.zip(read(cert_key_file)?);
        Trust { authorities: read(ca_file)?, identity }.connector("h2").map(Some)
    }

    fn credentials(&self) -> std::result::Result<Option<Login>, ConfigError> {
        let (Some(name), Some(file)) = (&self.settings.user, &self.settings.password_file) else {
            return Ok(None);
        };
        let password = read_file(file)?.trim_end_matches(['\r', '\n']).to_owned();
        Ok(Some(Login { name: name.clone(), password }))
    }

    async fn connect(&self) -> Result<Arc<Connection>> {
        let mut current = self.connection.lock().await;
        match current.take() {
            Some(sound) if sound.is_sound() => return Ok(current.insert(sound).clone()),
            Some(_) => lock(&self.session).endpoint += 1,
            None => {}
        }
        let (first, tls) = (lock(&self.session).endpoint, self.tls()?);
        let open = |index: usize| {
            let index = index % self.urls.len();
            let (url, tls) = (self.urls[index].clone(), tls.clone());
            async move {
                let opened = Connection::open(url.clone(), tls).await;
                Ok((index, opened.map_err(|fault| fault.at(url))?))
            }
        };
        let tries: Vec<_> = (first..first + self.urls.len()).map(open).collect();
        let (index, connection) = race(tries).await?;
        lock(&self.session).endpoint = index;
        Ok(current.insert(Arc::new(connection)).clone())
    }

    /// Replaces the token `stale`, unless another task just has.
    async fn log_in(&self, connection: &Connection, stale: Option<String>) -> Result<()> {
        let _alone = self.login.lock().await;
        if lock(&self.session).token != stale {
            return Ok(());
        }
        let wanted = "etcd wants a login: set `user` and `password_file`";
        let login = self.credentials()?.ok_or_else(|| Fault::new(wanted))?;
        let mut call = connection.begin("Auth/Authenticate", None).await?;
        call.send(&login, true)?;
        let token = match call.receive::<Token>().await {
            Err(fault) if says(&fault, &["authentication is not enabled"]) => String::new(),
            answer => answer?.token,
        };
        lock(&self.session).token = Some(token);
        Ok(())
    }

    /// Does `work` within `limit`, and once more after a login if etcd asks for one.
    async fn attempt<T>(
        &self,
        limit: Duration,
        work: impl AsyncFn(&Arc<Connection>, Option<&str>) -> Result<T>,
    ) -> Result<T> {
        let end = tokio::time::Instant::now() + limit;
        let connection = timeout(limit, self.connect()).await.unwrap_or_else(|_| {
            Err(Fault::silence(limit).at(self.settings.endpoints.join(", ")))
        })?;
        let token = || lock(&self.session).token.clone();
        let with = async |token: &Option<String>| {
            work(&connection, token.as_deref().filter(|token| !token.is_empty())).await
        };
        let logged_in = async {
            if self.settings.user.is_some() && token().is_none() {
                self.log_in(&connection, None).await?;
            }
            let used = token();
            match with(&used).await {
                Err(fault) if says(&fault, &LOG_IN) => self.log_in(&connection, used).await?,
                outcome => return outcome,
            }
            with(&token()).await
        };
        let outcome = tokio::time::timeout_at(end, logged_in).await;
        outcome.unwrap_or_else(|_| Err(Fault::silence(limit))).map_err(|f| blame(&connection, f))
    }

    async fn call<A>(&self, method: &str, request: &impl Message, limit: Duration) -> Result<A>
    where
        A: Message + Default,
    {
        self.attempt(limit, async |connection, token| {
            let mut call = connection.begin(method, token).await?;
            call.send(request, true)?;
            let answer = call.receive().await?;
            call.finish().await;
            Ok(answer)
        })
        .await
    }

    pub async fn txn(&self, txn: Txn, limit: Duration) -> Result<TxnOutcome> {
        self.call("KV/Txn", &txn, limit).await
    }

    /// A new lease of `life` or, if etcd raises that, longer.
    pub async fn grant(&self, life: Duration) -> Result<i64> {
        let request = LeaseGrant { ttl: seconds(life).into() };
        let lease: Lease = self.call("Lease/LeaseGrant", &request, PATIENCE).await?;
        if lease.ttl < request.ttl {
            return Err(Fault::new("etcd granted a shorter lease than was asked for"));
        }
        Ok(lease.id)
    }

    /// Gives whether the lease still exists.
    pub async fn keep_alive(&self, id: i64, limit: Duration) -> Result<bool> {
        let lease: Lease = self.call("Lease/LeaseKeepAlive", &LeaseId { id }, limit).await?;
        Ok(lease.ttl > 0)
    }

    /// For at least how long a lease has not been kept alive, as far as etcd's leader knows.
    pub async fn neglect(&self, id: i64) -> Result<Duration> {
        let TimeToLive { left, granted } =
            self.call("Lease/LeaseTimeToLive", &LeaseId { id }, PATIENCE).await?;
        Ok(Duration::from_secs((granted.saturating_sub(left) - 1).try_into().unwrap_or(0)))
    }

    /// A lease that cannot be revoked runs out.
    pub async fn revoke(&self, id: i64) {
        let _: Result<Empty> = self.call("Lease/LeaseRevoke", &LeaseId { id }, PATIENCE).await;
    }

    /// Watches `range` for what happens after `revision`. A stall is noticed within `lease`.
    pub async fn watch(&self, range: Range, revision: i64, lease: Duration) -> Result<Watch> {
        let Range { key, end, .. } = range;
        self.attempt(PATIENCE, async |connection, token| {
            // etcd 3.6 answers no probe of a watch that starts at a revision yet to come. So it
            // starts now, which is 0, unless etcd has moved on already.
            let mut start_revision = 0;
            loop {
                let create = WatchCreate { key: key.clone(), end: end.clone(), start_revision };
                let mut call = connection.begin("Watch/Watch", token).await?;
                call.send(&WatchRequest { create: Some(create), progress: None }, false)?;
                let created: Watched = call.receive().await?;
                let moved_on = created.header.as_ref().is_none_or(|it| it.revision > revision);
                events(created)?;
                if start_revision != 0 || !moved_on {
                    let connection = connection.clone();
                    return Ok(Watch { connection, call, quiet: lease / 2, probed: false });
                }
                start_revision = revision + 1;
            }
        })
        .await
    }
}

/// Names the endpoint in a fault, and moves on to the next if that might do better.
fn blame(connection: &Connection, fault: Fault) -> Fault {
    if !says(&fault, &FINAL) {
        connection.spoil();
    }
    fault.at(&connection.url)
}

fn events(answer: Watched) -> Result<Vec<Event>> {
    if answer.canceled {
        // etcd gives a reason for all else.
        let reason = Some(answer.cancel_reason.as_str()).filter(|reason| !reason.is_empty());
        let reason = reason.unwrap_or("its history has been compacted");
        return Err(Fault::new(format!("the watch was cancelled: {reason}")));
    }
    Ok(answer.events)
}

pub struct Watch {
    connection: Arc<Connection>,
    call: Call,
    quiet: Duration,
    probed: bool,
}

impl Watch {
    /// The next changes. A watch that is quiet is asked, on its own stream, whether it still runs.
    pub async fn next(&mut self) -> Result<Vec<Event>> {
        self.listen().await.map_err(|fault| blame(&self.connection, fault))
    }

    async fn listen(&mut self) -> Result<Vec<Event>> {
        loop {
            if let Ok(answer) = timeout(self.quiet, self.call.receive()).await {
                self.probed = false;
                let events = events(answer?)?;
                if !events.is_empty() {
                    return Ok(events);
                }
            } else if std::mem::replace(&mut self.probed, true) {
                return Err(Fault::new("the watch has stalled"));
            } else {
                self.call.send(&WatchRequest { create: None, progress: Some(Empty {}) }, false)?;
            }
        }
    }
}
