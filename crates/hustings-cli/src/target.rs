//! Which file and member a command is about, and how to reach that member.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::StreamExt;
use hustings::{Address, Config, Endpoint, Member};
use hustings_api::{Client, Error, Standing, View};
use hustings_core::MemberId;
use hyper::StatusCode;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

const TIMEOUT: Duration = Duration::from_secs(5);

/// The settings file.
#[derive(Clone, clap::Args)]
pub struct File {
    /// The settings file
    #[arg(short, long, global = true, value_name = "FILE", env = "HUSTINGS_CONFIG")]
    #[arg(default_value = "hustings.toml")]
    pub config: PathBuf,
}

impl File {
    /// From here on the process may hold keys and passwords, so it leaves no core dump and other
    /// processes of its user cannot read its memory. Programs that it starts are not affected.
    pub fn load(&self) -> anyhow::Result<Config> {
        set_dumpable_behavior(DumpableBehavior::NotDumpable).context("cannot forbid core dumps")?;
        Ok(Config::load(&self.config)?)
    }
}

/// A member of the cluster in a file.
#[derive(Clone, clap::Args)]
pub struct Target {
    #[command(flatten)]
    pub file: File,
    /// The member [default: the one whose address is this host's]
    #[arg(long, global = true, value_name = "N", env = "HUSTINGS_ID", value_parser = member_id)]
    pub id: Option<MemberId>,
    /// The address of the member's API [default: its `api` in the file]
    #[arg(long, global = true, value_name = "HOST:PORT", env = "HUSTINGS_API")]
    #[arg(value_parser = Endpoint::parse_api)]
    pub api: Option<Endpoint>,
}

pub fn member_id(text: &str) -> Result<MemberId, &'static str> {
    text.trim().parse().map(MemberId).map_err(|_| "a member's id is a whole number")
}

/// A member's addresses, by which its answers are told from those of another cluster's member.
/// With an arbiter there are none, and the election's name stands in.
pub fn addresses(config: &Config, id: MemberId) -> Vec<String> {
    if let Some(arbiter) = &config.arbiter {
        return vec![format!("arbiter:{}", arbiter.name)];
    }
    config.member(id).iter().flat_map(|m| &m.addresses).map(ToString::to_string).collect()
}

/// A member that has answered, and is the one that was meant.
pub struct Remote {
    pub config: Config,
    pub client: Client,
    /// What it answered.
    pub standing: Standing,
}

impl Target {
    /// Reaches the member that is named, or else this host's.
    pub async fn reach(&self) -> anyhow::Result<Remote> {
        let config = self.file.load()?;
        let (client, standing) = self.find(&config).await?;
        Ok(Remote { config, client, standing })
    }

    /// Like [`Target::reach`], but any member will do if this host has several or none.
    pub async fn reach_any(&self) -> anyhow::Result<Remote> {
        let config = self.file.load()?;
        let is_named = self.id.is_some() || self.api.is_some() || config.arbiter.is_some();
        let (client, standing) = match self.find(&config).await {
            Err(_) if !is_named && config.identify(None).is_err() => find_any(&config).await?,
            found => found?,
        };
        Ok(Remote { config, client, standing })
    }

    async fn find(&self, config: &Config) -> anyhow::Result<(Client, Standing)> {
        if let Some(api) = &self.api {
            return ask(config, self.id, reachable(api)).await;
        }
        if config.arbiter.is_some() {
            return ask_here(config, self.id, &config.api).await;
        }
        if let Some(api) = common_api(config).filter(|_| self.id.is_none()) {
            return ask_here(config, None, api).await;
        }
        let id = config.identify(self.id)?;
        find_member(config, config.member(id).context("the member is not in the file")?).await
    }
}

/// The API address of all the members, if they have one and are on separate hosts. Whoever
/// answers there is then this host's member, which spares a lookup of every member's name.
fn common_api(config: &Config) -> Option<&Endpoint> {
    let api = &config.members.first()?.api;
    let apart = hosts(config).len() == config.members.len();
    (apart && config.members.iter().all(|member| member.api == *api)).then_some(api)
}

/// The hosts that the members are on.
pub fn hosts(config: &Config) -> BTreeSet<String> {
    config.members.iter().filter_map(|member| member.addresses.first()).map(host_of).collect()
}

/// A name for an address's host; every loopback address has the same.
pub fn host_of(address: &Address) -> String {
    let host = &address.endpoint().host;
    if host.is_loopback() { "localhost".to_owned() } else { host.to_string() }
}

/// Where this host reaches a server of its own that listens on `api`.
fn reachable(api: &Endpoint) -> String {
    match api.host.ip() {
        Some(ip) if ip.is_unspecified() => format!("127.0.0.1:{}", api.port),
        _ => api.to_string(),
    }
}

/// Looks on this host first, so that a member's own commands need no name service.
async fn find_member(config: &Config, member: &Member) -> anyhow::Result<(Client, Standing)> {
    let (near, far) = (reachable(&member.api), member.api_for_others().to_string());
    match ask_here(config, Some(member.id), &member.api).await {
        Err(_) if far != near && far != member.api.to_string() => {
            let found = ask(config, Some(member.id), far).await?;
            if config.identify(None).is_ok_and(|own| own == member.id) {
                check_running(config, &found)?;
            }
            Ok(found)
        }
        outcome => outcome,
    }
}

async fn find_any(config: &Config) -> anyhow::Result<(Client, Standing)> {
    let searches = config.members.iter().map(|member| find_member(config, member));
    let mut searches = futures_util::stream::iter(searches).buffer_unordered(3);
    let mut first_error = None;
    while let Some(outcome) = searches.next().await {
        match outcome {
            Ok(found) => return Ok(found),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.context("the file lists no member")?.context("no member in the file answers"))
}

/// Asks at an `api` of the file, as a program on the member's own host would.
async fn ask_here(
    config: &Config,
    wanted: Option<MemberId>,
    api: &Endpoint,
) -> anyhow::Result<(Client, Standing)> {
    let found = ask(config, wanted, reachable(api)).await?;
    let is_own = |ip: IpAddr| ip.is_unspecified() || hustings_sys::is_local(ip).unwrap_or(false);
    if api.host.ip().is_some_and(is_own) {
        check_running(config, &found)?;
    }
    Ok(found)
}

/// A member holds its port for as long as it locks its state. So if that lock is free, the answer
/// came from another program, however well it is made.
fn check_running(config: &Config, (client, standing): &(Client, Standing)) -> anyhow::Result<()> {
    let (id, api) = (standing.id, client.authority());
    let lock = config.state_dir.join(id.to_string()).join("lock");
    if std::fs::File::open(&lock).is_ok_and(|file| file.try_lock_shared().is_ok()) {
        bail!(
            "member {id} is not running, since nothing locks {}, and yet a program answers in its \
             name at {api}; stop that program or, if the member runs from another file, name that \
             file with -c",
            lock.display()
        );
    }
    Ok(())
}

async fn ask(
    config: &Config,
    wanted: Option<MemberId>,
    api: String,
) -> anyhow::Result<(Client, Standing)> {
    let client = Client::new(&api, TIMEOUT);
    let who = wanted.map_or("this host's member".to_owned(), |id| format!("member {id}"));
    let standing: Standing = match client.get("/leader").await.and_then(|answer| answer.json()) {
        Ok(standing) => standing,
        Err(error @ Error::Unreachable(_)) => {
            bail!("{who} does not answer at {api}: {error}; is `hustings run` running there?")
        }
        Err(error) => {
            bail!(
                "{who} does not answer at {api}: {error}; see whether another program has its port"
            )
        }
    };
    let id = standing.id;
    if wanted.is_some_and(|wanted| wanted != id) {
        bail!(
            "member {id} answers at {api}, and not {who}; run this on that member's host, or give \
             each member an `api` of its own in the file"
        );
    }
    let listed = addresses(config, id);
    if !listed.iter().any(|a| standing.addresses.contains(a)) {
        bail!(
            "the member {id} that answers at {api} has the address {}, which this file does not \
             give it; if it is of another cluster, give each an `api` of its own, and if the file \
             has changed, reload it",
            standing.addresses.join(", ")
        );
    }
    Ok((client, standing))
}

impl Remote {
    pub fn id(&self) -> MemberId {
        self.standing.id
    }

    pub async fn status(&self) -> anyhow::Result<View> {
        let status = self.client.status().await.and_then(|view| self.check(&view).map(|()| view));
        status.with_context(|| format!("member {} gave no status", self.id()))
    }

    /// Each request has a connection of its own, and the port may have changed hands meanwhile.
    pub fn check(&self, view: &View) -> Result<(), Error> {
        let listed = addresses(&self.config, self.id());
        if view.status.id == self.id() && listed.iter().any(|it| view.addresses.contains(it)) {
            return Ok(());
        }
        Err(Error::Strange(format!("member {} now answers there", view.status.id)))
    }

    /// Has the member do something. The key is needed only if the member asks for a credential.
    pub async fn post(&self, target: &str) -> anyhow::Result<()> {
        let keys = self.config.keys();
        let signer = keys.as_ref().ok().map(|keys| (self.id(), keys.current()));
        match (self.client.post(target, signer).await, keys) {
            (Ok(()), _) => Ok(()),
            (Err(Error::Refused(StatusCode::UNAUTHORIZED, _)), Err(error)) => Err(error.into()),
            (Err(Error::Refused(StatusCode::UNAUTHORIZED, _)), _) => {
                bail!(
                    "member {} runs with another key; if the key file is new, reload it",
                    self.id()
                )
            }
            (Err(error @ Error::Refused(..)), _) => Err(error.into()),
            (Err(error), _) => Err(anyhow!(
                "member {} did not answer: {error}; `hustings status` shows whether it acted",
                self.id()
            )),
        }
    }

    /// The first status that is `wanted`, if one comes within the time that a leader may need to
    /// stop in order and be replaced.
    pub async fn wait_for(&self, wanted: impl Fn(&View) -> bool) -> anyhow::Result<Option<View>> {
        let Config { drain, hooks, timing, .. } = &self.config;
        let limit = *drain + hooks.demote_timeout + timing.lease * 4 + TIMEOUT;
        let began = tokio::time::Instant::now();
        while began.elapsed() < limit {
            let view = self.status().await?;
            if wanted(&view) {
                return Ok(Some(view));
            }
            let pause = (began.elapsed() / 4).min(Duration::from_millis(200));
            tokio::time::sleep(pause).await;
        }
        Ok(None)
    }
}
