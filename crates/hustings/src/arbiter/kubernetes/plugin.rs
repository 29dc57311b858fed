//! Logs in through a kubeconfig's `exec` plugin, as managed clusters ask.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::process::Command;

use super::access::text;
use crate::arbiter::net::{Fault, Result, within};
use crate::arbiter::record::decode;
use crate::config::KEY_VARIABLE;

const LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Login {
    pub token: Option<String>,
    pub identity: Option<(String, String)>,
    expiry: Option<Timestamp>,
}

impl Login {
    /// Whether it should be replaced before the server refuses it.
    pub fn is_ageing(&self) -> bool {
        let left = |expiry| Timestamp::now().duration_until(expiry);
        self.expiry.is_some_and(|expiry| left(expiry) < SignedDuration::from_mins(1))
    }
}

pub async fn run(exec: &Value, folder: &Path) -> Result<Login> {
    let program = text(exec, "command").unwrap_or_default();
    let items = |key| exec[key].as_array().into_iter().flatten();
    let request = json!({
        "apiVersion": exec["apiVersion"], "kind": "ExecCredential", "spec": { "interactive": false },
    });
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
            return Err(Fault::new(format!(
                "{}: {}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            )));
        }
        let answer: Value =
            decode(output.stdout).ok_or_else(|| Fault::new("it printed no credential"))?;
        let field = |key| text(&answer["status"], key).map(str::to_owned);
        Ok(Login {
            token: field("token"),
            identity: field("clientCertificateData").zip(field("clientKeyData")),
            expiry: field("expirationTimestamp").and_then(|time| time.parse().ok()),
        })
    });
    login.await.map_err(|fault| fault.at(format!("the login plugin {program}")))
}
