//! Reads the tables of checks and duties.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use toml::de::DeValue;

use super::field::{Field, Result, SOME_WAIT};
use super::members::{endpoint, member_id};
use crate::config::{
    Address, Config, Endpoint, Fence, FenceAction, FloatingIp, HealthCheck, Hooks, Probe, Watchdog,
};

const MAX_ENTRIES: usize = 1000;
const SECOND: Duration = Duration::from_secs(1);

pub fn health(field: Field) -> Result<HealthCheck> {
    let table = field.table(&["command", "http", "tcp", "interval", "timeout", "rise", "fall"])?;
    let probe = match ["command", "http", "tcp"].map(|key| table.get(key)) {
        [Some(field), None, None] => Probe::Command(command(field)?),
        [None, Some(field), None] => page(field)?,
        [None, None, Some(field)] => Probe::Tcp(endpoint(field, None)?),
        _ => {
            let mend = "set exactly one of `command`, `http` and `tcp`";
            return Err(field.error("a health check needs one thing to try", mend));
        }
    };
    let count = |key| table.read(key, |field| field.number(1..=1000));
    Ok(HealthCheck {
        probe,
        interval: table.duration("interval", SOME_WAIT, SECOND)?,
        timeout: table.duration("timeout", SOME_WAIT, 2 * SECOND)?,
        rise: count("rise")?.unwrap_or(2),
        fall: count("fall")?.unwrap_or(3),
    })
}

fn page(field: Field) -> Result<Probe> {
    let text = field.text()?;
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    if !scheme.eq_ignore_ascii_case("http") {
        let mend = "for anything else use command = [\"curl\", \"-fs\", URL]";
        return Err(field.error("a health check speaks plain http:// only", mend));
    }
    let (host, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    match Endpoint::parse(host, Some(80)) {
        Ok(endpoint) if target.bytes().all(|byte| byte.is_ascii_graphic()) => {
            let target = format!("/{}", target.trim_prefix('/'));
            Ok(Probe::Http { endpoint, target })
        }
        _ => Err(field.error("`http` is not a URL", "write \"http://127.0.0.1:8000/health\"")),
    }
}

pub fn hooks(field: Field) -> Result<Hooks> {
    let table =
        field.table(&["promote", "demote", "timeout", "promote_timeout", "demote_timeout"])?;
    let limit =
        |key, usual| table.duration(key, SOME_WAIT, table.duration("timeout", SOME_WAIT, usual)?);
    let usual = Hooks::default();
    Ok(Hooks {
        promote: table.read("promote", command)?,
        demote: table.read("demote", command)?,
        promote_timeout: limit("promote_timeout", usual.promote_timeout)?,
        demote_timeout: limit("demote_timeout", usual.demote_timeout)?,
    })
}

/// A list is run as it is, a string by `sh` in the file's folder.
fn command(field: Field) -> Result<Vec<String>> {
    if !field.value.get_ref().is_array() {
        let folder = field.source.folder.to_string_lossy().replace('\'', r"'\''");
        // If the folder is gone, a demote hook must run all the same.
        let script = format!("cd '{folder}'; {}", field.text()?.replace("\r\n", "\n"));
        return Ok(vec!["/bin/sh".into(), "-c".into(), script]);
    }
    let words = field.list(MAX_ENTRIES)?;
    let Some((&first, arguments)) = words.split_first() else {
        return Err(field.error(format!("`{}` is empty", field.name), "name a program"));
    };
    let first = program(first).map(|path| path.to_string_lossy().into_owned());
    std::iter::once(first).chain(arguments.iter().map(|&word| scalar(word))).collect()
}

/// A bare name is left for `PATH`.
fn program(field: Field) -> Result<PathBuf> {
    let text = field.text()?;
    if text.contains('/') { field.path() } else { Ok(text.into()) }
}

/// A string, or a number or truth value as it was written.
fn scalar(field: Field) -> Result<String> {
    match field.value.get_ref() {
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => {
            Ok(field.source.text[field.value.span()].to_owned())
        }
        _ => field.verbatim().map(str::to_owned),
    }
}

pub fn floating_ips(list: Field, config: &Config) -> Result<Vec<FloatingIp>> {
    let addresses = config.members.iter().flat_map(|member| &member.addresses);
    let mut taken: BTreeSet<_> =
        addresses.map(Address::endpoint).filter_map(|own| own.host.ip()).collect();
    let read = |entry: Field| {
        let table = entry.table(&["address", "interface"])?;
        let field = table.need("address", "\"192.0.2.10/24\"")?;
        let (address, prefix) = network(field.text()?).ok_or_else(|| {
            let mend = "write \"192.0.2.10/24\" or \"2001:db8::10/64\"";
            field.error("`address` is not one host's IP address with a prefix length", mend)
        })?;
        if !taken.insert(address) {
            let cause = format!("{address} is already a member's address or a floating one");
            return Err(field.error(cause, "a floating IP needs an address of its own"));
        }
        let field = table.need("interface", "\"eth0\"")?;
        let interface = field.string()?;
        if interface.len() > 15 || interface.contains(['/', ' ']) {
            return Err(field.error("no interface can have this name", "`ip link` lists them"));
        }
        Ok(FloatingIp { address, prefix, interface })
    };
    list.list(MAX_ENTRIES)?.into_iter().map(read).collect()
}

fn network(text: &str) -> Option<(IpAddr, u8)> {
    let (address, prefix) = text.split_once('/').map_or((text, None), |(a, p)| (a, Some(p)));
    let address: IpAddr = address.trim().trim_matches(['[', ']']).parse().ok()?;
    let longest = if address.is_ipv4() { 32 } else { 128 };
    let prefix = prefix.map_or(Some(longest), |prefix| prefix.trim().parse().ok())?;
    let sound = (1..=longest).contains(&prefix) && !address.is_unspecified();
    (sound && !address.is_multicast()).then_some((address, prefix))
}

pub fn fences(list: Field, config: &Config) -> Result<Vec<Fence>> {
    list.list(MAX_ENTRIES)?.into_iter().map(|entry| fence(entry, config)).collect()
}

fn fence(entry: Field, config: &Config) -> Result<Fence> {
    let keys =
        ["member", "agent", "options", "option_files", "action", "timeout", "retries", "monitor"];
    let table = entry.table(&keys)?;
    let field = table.need("member", "1")?;
    let member = member_id(field)?;
    if config.member(member).is_none() {
        return Err(
            field.error(format!("there is no member {member}"), "use the id of a [[member]]")
        );
    }
    let actions = [("off", FenceAction::Off), ("reboot", FenceAction::Reboot)];
    Ok(Fence {
        member,
        agent: program(table.need("agent", "\"fence_ipmilan\"")?)?,
        options: table.read("options", |field| options(field, option_value))?.unwrap_or_default(),
        option_files: table.read("option_files", |f| options(f, Field::path))?.unwrap_or_default(),
        action: table.read("action", |field| field.choice(&actions))?.unwrap_or_default(),
        timeout: table.duration("timeout", SOME_WAIT, 60 * SECOND)?,
        retries: table.read("retries", |field| field.number(0..=100))?.unwrap_or(2),
        monitor: (table.read("monitor", |field| field.duration_or_never(SOME_WAIT))?)
            .unwrap_or(Some(300 * SECOND)),
    })
}

/// An agent reads `name=value` lines, which have no quoting.
fn options<'a, T>(
    table: Field<'a>,
    value: fn(Field<'a>) -> Result<T>,
) -> Result<BTreeMap<String, T>> {
    let option = |(_, field): (_, Field<'a>)| {
        let name = field.name;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            let mend = "use the names that `AGENT -o metadata` lists";
            return Err(field.error(format!("no agent has an option {name:?}"), mend));
        }
        if name.eq_ignore_ascii_case("action") {
            let mend = "set action = \"off\" or \"reboot\" beside `agent`";
            return Err(field.error("the action is not one of the options", mend));
        }
        Ok((name.to_owned(), value(field)?))
    };
    table.entries()?.into_iter().map(option).collect()
}

fn option_value(field: Field) -> Result<String> {
    let value = scalar(field)?;
    if value.contains(['\n', '\r']) {
        return Err(field.error("an agent's option cannot hold a line break", "remove it"));
    }
    Ok(value)
}

pub fn watchdog(field: Field) -> Result<Watchdog> {
    let table = field.table(&["device", "timeout"])?;
    let timeout = table.duration("timeout", SECOND..=600 * SECOND, 5 * SECOND)?;
    if let Some(field) = table.get("timeout").filter(|_| timeout.subsec_nanos() > 0) {
        let mend = format!("write \"{}s\"", timeout.as_secs() + 1);
        return Err(field.error("a watchdog counts whole seconds", mend));
    }
    let device = table.read("device", Field::path)?.unwrap_or_else(|| "/dev/watchdog".into());
    Ok(Watchdog { device, timeout })
}
