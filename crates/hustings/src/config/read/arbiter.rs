//! Reads the `[arbiter]` table.

use super::field::{Field, Result, Table};
use crate::config::arbiter::{MAX_ENDPOINTS, check_kubernetes_name};
use crate::config::{Arbiter, Backend, Etcd, Kubernetes};

const ETCD_KEYS: [&str; 5] = ["ca_file", "cert_file", "cert_key_file", "user", "password_file"];

/// Keys of the file that an arbiter cannot honour, and why.
const UNHONOURED: [(&str, &str); 4] = [
    ("member", "members come and go; give each its --id"),
    ("algorithm", "the arbiter orders the contenders; remove it"),
    ("fence", "fencing needs a fixed list of members; remove it"),
    ("fence_delay", "fencing needs a fixed list of members; remove it"),
];

pub fn arbiter(field: Field, top: &Table) -> Result<Arbiter> {
    refuse(top, "an arbiter", UNHONOURED)?;
    let table = field.table(&[["name", "etcd", "kubernetes"].as_slice(), &ETCD_KEYS].concat())?;
    let backend = match (table.get("etcd"), table.get("kubernetes")) {
        (Some(endpoints), None) => Backend::Etcd(etcd(endpoints, &table)?),
        (None, Some(field)) => {
            refuse(&table, "Kubernetes", ETCD_KEYS.map(|key| (key, "put it in a kubeconfig")))?;
            Backend::Kubernetes(kubernetes(field)?)
        }
        _ => {
            let mend = "set exactly one of `etcd` and `kubernetes`";
            return Err(field.error("an arbiter is one service", mend));
        }
    };
    let name = table.need("name", "\"billing\"")?;
    let arbiter = Arbiter { name: name.string()?, backend };
    arbiter.check_name().map_err(|error| error.at(Some(name.place())))?;
    Ok(arbiter)
}

fn refuse<const N: usize>(table: &Table, with: &str, keys: [(&str, &str); N]) -> Result<()> {
    keys.into_iter().try_for_each(|(key, mend)| match table.get(key) {
        Some(field) => Err(field.error(format!("`{key}` cannot be used with {with}"), mend)),
        None => Ok(()),
    })
}

fn etcd(list: Field, table: &Table) -> Result<Etcd> {
    let endpoints = list.list(MAX_ENDPOINTS)?.into_iter().map(Field::string);
    // `etcdctl` takes its endpoints with commas between.
    let endpoints = endpoints.collect::<Result<Vec<_>>>()?.join(",");
    let endpoints = endpoints.split(',').map(str::trim).filter(|url| !url.is_empty());
    for pair in [["cert_file", "cert_key_file"], ["user", "password_file"]] {
        if pair.iter().any(|key| table.get(key).is_some()) {
            pair.iter().try_for_each(|key| table.need(key, "\"...\"").map(drop))?;
        }
    }
    let etcd = Etcd {
        endpoints: endpoints.map(str::to_owned).collect(),
        ca_file: table.read("ca_file", Field::path)?,
        cert_file: table.read("cert_file", Field::path)?,
        cert_key_file: table.read("cert_key_file", Field::path)?,
        user: table.read("user", Field::string)?,
        password_file: table.read("password_file", Field::path)?,
    };
    // A URL may hold a password, so such a line is not shown.
    let place = etcd.endpoints.iter().all(|url| !url.contains('@')).then(|| list.place());
    etcd.urls().map_err(|error| error.at(place))?;
    Ok(etcd)
}

fn kubernetes(field: Field) -> Result<Kubernetes> {
    let table = field.table(&["namespace", "kubeconfig", "context", "service_account"])?;
    if table.get("service_account").is_some() {
        let keys = ["kubeconfig", "context"].map(|key| (key, "log in by one or the other"));
        refuse(&table, "`service_account`", keys)?;
    }
    let namespace = |field: Field| {
        let checked = check_kubernetes_name("namespace", field.text()?);
        checked.map_err(|error| error.at(Some(field.place())))?;
        field.string()
    };
    Ok(Kubernetes {
        namespace: table.read("namespace", namespace)?,
        kubeconfig: table.read("kubeconfig", Field::path)?,
        context: table.read("context", Field::string)?,
        service_account: table.read("service_account", Field::path)?,
    })
}
