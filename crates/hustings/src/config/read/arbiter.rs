//! Reads the `[arbiter]` table.

use super::field::{Field, Result, Table};
use crate::config::{Arbiter, Backend, Etcd, Kubernetes};

const MAX_ENDPOINTS: usize = 16;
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
    Ok(Arbiter { name: table.need("name", "\"billing\"")?.string()?, backend })
}

fn refuse<const N: usize>(table: &Table, with: &str, keys: [(&str, &str); N]) -> Result<()> {
    keys.into_iter().try_for_each(|(key, mend)| match table.get(key) {
        Some(field) => Err(field.error(format!("`{key}` cannot be used with {with}"), mend)),
        None => Ok(()),
    })
}

fn etcd(list: Field, table: &Table) -> Result<Etcd> {
    let endpoints = list.list(MAX_ENDPOINTS)?.into_iter().map(Field::string);
    let endpoints = endpoints.collect::<Result<Vec<_>>>()?;
    if endpoints.is_empty() {
        return Err(list.error("`etcd` has no endpoint", "write [\"http://127.0.0.1:2379\"]"));
    }
    for pair in [["cert_file", "cert_key_file"], ["user", "password_file"]] {
        if pair.iter().any(|key| table.get(key).is_some()) {
            pair.iter().try_for_each(|key| table.need(key, "\"...\"").map(drop))?;
        }
    }
    Ok(Etcd {
        endpoints,
        ca_file: table.read("ca_file", Field::path)?,
        cert_file: table.read("cert_file", Field::path)?,
        cert_key_file: table.read("cert_key_file", Field::path)?,
        user: table.read("user", Field::string)?,
        password_file: table.read("password_file", Field::path)?,
    })
}

fn kubernetes(field: Field) -> Result<Kubernetes> {
    let table = field.table(&["namespace", "kubeconfig", "context"])?;
    Ok(Kubernetes {
        namespace: table.read("namespace", Field::string)?,
        kubeconfig: table.read("kubeconfig", Field::path)?,
        context: table.read("context", Field::string)?,
    })
}
