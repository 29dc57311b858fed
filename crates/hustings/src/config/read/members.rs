//! Reads the `[[member]]` tables.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use hustings_core::{MAX_MEMBERS, MAX_VOTERS, MemberId, Role, SettingsError};

use super::field::{Field, Result};
use crate::config::member::default_api;
use crate::config::{Address, AddressError, DEFAULT_PORT, Endpoint, Member};

pub const KEYS: [&str; 6] = ["id", "address", "listen", "api", "priority", "role"];
const MAX_ADDRESSES: usize = 4;
const ROLES: [(&str, Role); 3] =
    [("full", Role::Full), ("witness", Role::Witness), ("contender", Role::Contender)];

/// `common_api` is the top key `api`, for the members that set none.
pub fn members(list: Field, common_api: Option<Field>) -> Result<Vec<Member>> {
    let mut members = Vec::<Member>::new();
    let mut owners = BTreeMap::new();
    let entries = list.list(usize::MAX)?;
    if let Some(extra) = entries.get(MAX_MEMBERS) {
        return Err(extra.error(SettingsError::TooManyMembers(entries.len()).to_string(), ""));
    }
    for entry in entries {
        let table = entry.table(&KEYS)?;
        let id_field = table.need("id", "1")?;
        let id = member_id(id_field)?;
        if members.iter().any(|other| other.id == id) {
            let cause = format!("member {id} is listed twice");
            return Err(id_field.error(cause, "give each member its own id"));
        }
        let addresses = addresses(table.need("address", "\"host:7400\"")?, id, &mut owners)?;
        let mut member = Member::at(id, addresses);
        member.listen = table.read("listen", |field| listen(field, &member))?.unwrap_or_default();
        member.api = default_api(&member.addresses, &member.listen);
        if let Some(field) = table.get("api").or(common_api) {
            member.api = api(field, member.api.port)?;
        }
        member.priority = table.read("priority", |f| f.number(i32::MIN..=i32::MAX))?.unwrap_or(0);
        member.role = table.read("role", |field| field.choice(&ROLES))?.unwrap_or_default();
        members.push(member);
        if members.iter().filter(|member| member.role.votes()).count() > MAX_VOTERS {
            let cause = format!("more than {MAX_VOTERS} members vote");
            return Err(entry.error(cause, "give this one and the rest role = \"contender\""));
        }
    }
    Ok(members)
}

pub fn member_id(field: Field) -> Result<MemberId> {
    field.number(0..=u32::MAX).map(MemberId)
}

fn addresses(
    list: Field,
    id: MemberId,
    owners: &mut BTreeMap<(bool, Endpoint), MemberId>,
) -> Result<Vec<Address>> {
    let mut addresses = Vec::new();
    for field in list.list(MAX_ADDRESSES)? {
        let address: Address = field.text()?.parse().map_err(|error| malformed(field, error))?;
        let endpoint = address.endpoint();
        let place = endpoint.literal().map_or_else(|| endpoint.clone(), Endpoint::from);
        if let Some(owner) = owners.insert((address.is_http(), place), id) {
            let cause = format!("{address} is already an address of member {owner}");
            return Err(field.error(cause, "members on one host need a port each"));
        }
        addresses.push(address);
    }
    if addresses.is_empty() {
        return Err(list.error(format!("member {id} has no address"), "write \"host:7400\""));
    }
    Ok(addresses)
}

fn listen(list: Field, member: &Member) -> Result<Vec<SocketAddr>> {
    let udp = member.addresses.iter().find(|address| !address.is_http());
    let port = udp.map_or(DEFAULT_PORT, |address| address.endpoint().port);
    let literal = |field: Field| {
        let endpoint = endpoint(field, Some(port))?;
        endpoint.literal().ok_or_else(|| {
            field.error("`listen` must be an IP address", format!("write \"0.0.0.0:{port}\", say"))
        })
    };
    list.list(MAX_ADDRESSES)?.into_iter().map(literal).collect()
}

pub fn api(field: Field, default_port: u16) -> Result<Endpoint> {
    Endpoint::parse_api_or(field.text()?, default_port).map_err(|error| malformed(field, error))
}

pub fn endpoint(field: Field, default_port: Option<u16>) -> Result<Endpoint> {
    Endpoint::parse(field.text()?, default_port).map_err(|error| malformed(field, error))
}

fn malformed(field: Field, error: AddressError) -> crate::ConfigError {
    let mend = match error {
        AddressError::Unreachable => "name the host itself, and put a wildcard in `listen`",
        AddressError::Scheme => "write \"host:7400\" or \"http://host:8080\"",
        _ => "write HOST:PORT, where HOST is like db1.example, 192.0.2.1 or [2001:db8::1]",
    };
    field.error(format!("bad `{}`: {error}", field.name), mend)
}
