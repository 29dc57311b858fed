//! Turns the text of a settings file into a [`Config`].

mod arbiter;
mod duties;
mod field;
mod members;

use std::path::{self, Path};

use field::{ANY_WAIT, Field, Result, Source, Table};
use hustings_core::{Algorithm, MemberId, Timing};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Arbiter, Config, ConfigError, DEFAULT_PORT, KeySource};

const PLAIN_KEYS: [&str; 10] = [
    "key_file",
    "state_dir",
    "api",
    "algorithm",
    "lease",
    "heartbeat",
    "grace",
    "drain",
    "preempt",
    "fence_delay",
];
const TABLES: [&str; 7] =
    ["member", "health", "hooks", "floating_ip", "fence", "watchdog", "arbiter"];

pub fn file(text: &str, path: &Path) -> Result<Config> {
    // The folder is absolute, so that paths outlive a change of working directory.
    let whole_path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let folder = whole_path.parent().unwrap_or(Path::new("."));
    let source = Source { text, path, folder };
    let tree = DeTable::parse(text).map_err(|error| syntax(&source, &error))?;
    let tree = Spanned::new(0..0, DeValue::Table(tree.into_inner()));
    let top = Field { source: &source, name: "file", value: &tree };
    let top = top.table(&[PLAIN_KEYS.as_slice(), &TABLES].concat())?;

    let mut config = Config::defaults(folder.to_owned());
    if let Some(field) = top.get("key_file") {
        config.key = KeySource::File(field.path()?);
        config.origin.key_file = Some(field.place());
    }
    config.state_dir = top.read("state_dir", Field::path)?.unwrap_or(config.state_dir);
    config.algorithm = top.read("algorithm", algorithm)?.unwrap_or_default();
    config.timing = timing(&top)?;
    config.drain = top.duration("drain", ANY_WAIT, config.drain)?;
    config.arbiter = top.read("arbiter", |field| arbiter::arbiter(field, &top))?;
    config.api = top.read("api", |field| members::api(field, DEFAULT_PORT))?.unwrap_or(config.api);
    let members = top.read("member", |list| members::members(list, top.get("api")));
    config.members = members?.unwrap_or_default();
    config.health = top.read("health", duties::health)?;
    config.hooks = top.read("hooks", duties::hooks)?.unwrap_or_default();
    config.watchdog = top.read("watchdog", duties::watchdog)?;
    let floating_ips = top.read("floating_ip", |field| duties::floating_ips(field, &config));
    config.floating_ips = floating_ips?.unwrap_or_default();
    config.fences = top.read("fence", |field| duties::fences(field, &config))?.unwrap_or_default();

    if config.arbiter.is_some() {
        config.check_for_arbiter().map_err(|error| error.at(top.get("lease").map(Field::place)))?;
    } else {
        if config.members.is_empty() {
            return Err(ConfigError::new(
                format!("{} lists no member", path.display()),
                "add a [[member]] with `id` and `address` for each host",
            ));
        }
        let place = top.get("member").map(Field::place);
        let checked = config.settings(MemberId::default()).check();
        checked.map_err(|error| ConfigError::from(error).at(place))?;
    }
    Ok(config)
}

fn syntax(source: &Source, error: &toml::de::Error) -> ConfigError {
    let span = error.span().unwrap_or_default();
    let rest = source.text.get(span.start..).unwrap_or_default();
    let line = rest.lines().next().unwrap_or_default();
    let mend = if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes, not curly ones"
    } else if line.contains('\u{a0}') {
        "replace the no-break space with a plain one"
    } else if source.text.contains('\r') && !source.text.contains('\n') {
        "save the file with LF or CRLF line ends, not CR alone"
    } else if source.text.trim_start().starts_with("```") {
        "remove the ``` lines that came with the pasted text"
    } else if error.message().contains("duplicate") {
        "set it once; each of several members, addresses or fences opens with [[double brackets]]"
    } else {
        "write key = value, with text, durations and addresses in double quotes"
    };
    ConfigError::new(format!("not valid TOML: {}", error.message()), mend)
        .at(Some(source.place(span)))
}

/// Where a key belongs that was found elsewhere.
fn home_of(key: &str) -> Option<String> {
    let home = if PLAIN_KEYS.contains(&key) {
        "above the first [table] of the file"
    } else if members::KEYS.contains(&key) {
        "under a [[member]]"
    } else if key == "key" {
        "in the file that `key_file` names, or in HUSTINGS_KEY"
    } else {
        return None;
    };
    Some(format!("it belongs {home}"))
}

fn algorithm(field: Field) -> Result<Algorithm> {
    let named = field.text()?.parse();
    named.or_else(|_| field.choice(&Algorithm::ALL.map(|algorithm| (algorithm.name(), algorithm))))
}

fn timing(top: &Table) -> Result<Timing> {
    let default = top.get("arbiter").map_or(Timing::default().lease, |_| Arbiter::LEASE);
    let lease = top.duration("lease", Timing::MIN_LEASE..=Timing::MAX_LEASE, default)?;
    let usual = Timing::new(lease);
    Ok(Timing {
        lease,
        heartbeat: top.duration("heartbeat", lease / 100..=lease / 3, usual.heartbeat)?,
        grace: top.duration("grace", ANY_WAIT, usual.grace)?,
        preempt: top
            .read("preempt", |field| field.duration_or_never(ANY_WAIT))?
            .unwrap_or(usual.preempt),
        preempt_by_id: top.get("preempt").is_some(),
        fence_delay: top.duration("fence_delay", ANY_WAIT, usual.fence_delay)?,
        ..usual
    })
}
