//! Logs in through a kubeconfig's `exec` plugin, as managed clusters ask.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::process::Command;

use super::access::text;
use crate::arbiter::net::{Fault, Result, within};
use crate::arbiter::record::decode;
use crate::config::KEY_VARIABLE;

const LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Exec {
    pub table: Value,
    /// That of the kubeconfig.
    pub folder: PathBuf,
    /// What the plugin is told, if it asks.
    pub cluster: Value,
}

#[derive(Clone)]
pub struct Login {
    pub token: Option<String>,
    pub identity: Option<(String, String)>,
    expiry: Option<Timestamp>,
}

impl Login {
    /// How long the server will take it.
    pub fn left(&self) -> Duration {
        let left = |expiry| Timestamp::now().duration_until(expiry).try_into().unwrap_or_default();
        self.expiry.map_or(Duration::MAX, left)
    }
}

pub async fn run(Exec { table: exec, folder, cluster }: &Exec) -> Result<Login> {
    let program = text(exec, "command").unwrap_or_default();
    let items = |key| exec[key].as_array().into_iter().flatten();
    let mut request = json!({
        "apiVersion": exec["apiVersion"], "kind": "ExecCredential", "spec": { "interactive": false },
    });
    if exec["provideClusterInfo"] == true {
        request["spec"]["cluster"] = cluster.clone();
    }
    let mut command =
        Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    command
        .args(items("args").filter_map(Value::as_str))
        .envs(items("env").filter_map(|pair| pair["name"].as_str().zip(pair["value"].as_str())))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .env_remove(KEY_VARIABLE)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let login = within(LIMIT, async {
        let output = command.output().await.map_err(Fault::new)?;
        if !output.status.success() {
            // Its own words could quote a secret, and a fault reaches the log and the API.
            return Err(Fault::new(format!("{}; run it, or kubectl, to see why", output.status)));
        }
        let answer: Value = decode(output.stdout).unwrap_or_default();
        let field = |key| text(&answer["status"], key).map(str::to_owned);
        let (token, identity) =
            (field("token"), field("clientCertificateData").zip(field("clientKeyData")));
        if token.is_none() && identity.is_none() {
            return Err(Fault::new("it printed no credential"));
        }
        let expiry = field("expirationTimestamp").and_then(|time| time.parse().ok());
        Ok(Login { token, identity, expiry })
    });
    login.await.map_err(|fault| fault.at(format!("the login plugin {program}")))
}
