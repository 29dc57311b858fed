//! Logins, and the client against servers that give one answer.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::access::Access;
use super::{Kubernetes, plugin};
use crate::arbiter::backend::Backend;
use crate::arbiter::net::{PATIENCE, Result};
use crate::config;

/// The URL of a server that answers twice, and closes each connection.
fn serve(head: &'static str, body: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(2) {
            BufReader::new(&stream).lines().map_while(std::io::Result::ok).find(String::is_empty);
            let _ = write!(stream, "HTTP/1.1 {head}\r\nconnection: close\r\n\r\n{body}");
        }
    });
    url
}

/// Writes a kubeconfig with contexts `0` and `1`, for these two servers.
fn write(folder: &TempDir, current: &str, servers: [&str; 2], user: &Value) -> config::Kubernetes {
    let extensions = json!([{ "name": "client.authentication.k8s.io/exec", "extension": "x" }]);
    let cluster = |at: usize| {
        let cluster = json!({ "server": servers[at], "extensions": extensions });
        json!({ "name": at.to_string(), "cluster": cluster })
    };
    let context = |name| json!({ "name": name, "context": { "cluster": name, "user": "u" } });
    let tree = json!({
        "current-context": current,
        "contexts": [context("0"), context("1")],
        "clusters": [cluster(0), cluster(1)],
        "users": [{ "name": "u", "user": user }],
    });
    let file = folder.path().join("kubeconfig");
    fs::write(&file, tree.to_string()).unwrap();
    config::Kubernetes { kubeconfig: Some(file), ..<_>::default() }
}

#[tokio::test]
async fn a_running_member_and_its_will_stay_with_their_cluster() {
    let (folder, user) = (TempDir::new().unwrap(), json!({}));
    let (home, other) = (serve("200 OK", r#"{"at": "home"}"#), serve("200 OK", "{}"));
    let settings = write(&folder, "0", [&home, &other], &user);
    let member = Kubernetes::new("a", &settings).unwrap();
    let mut pinned = config::Backend::Kubernetes(settings);
    member.pin(&mut pinned);
    let config::Backend::Kubernetes(pinned) = pinned else { unreachable!() };

    write(&folder, "1", [&home, &other], &user);
    for backend in [&member, &Kubernetes::new("a", &pinned).unwrap()] {
        assert_eq!(backend.get("a", PATIENCE * 10).await.unwrap().unwrap().0["at"], "home");
    }
    write(&folder, "0", [&other, &home], &user);
    let fault = member.get("a", PATIENCE * 10).await.unwrap_err();
    assert!(fault.0.contains(&format!("now names {other}")), "{fault}");
}

#[tokio::test]
async fn a_server_that_asks_for_a_pause_gets_one() {
    let (folder, busy) = (TempDir::new().unwrap(), serve("429 Busy\r\nretry-after: 1", "{}"));
    let member =
        Kubernetes::new("a", &write(&folder, "0", [&busy; 2].map(String::as_str), &json!({})))
            .unwrap();
    let began = Instant::now();
    for _ in 0..2 {
        let fault = member.client.list_and_watch("/").await.err().unwrap();
        assert!(fault.0.contains("Too Many Requests"), "{fault}");
    }
    assert!(began.elapsed() >= Duration::from_secs(1));
}

fn access(user: &Value) -> (TempDir, Access) {
    let folder = TempDir::new().unwrap();
    let access = Access::find(&write(&folder, "0", ["https://127.0.0.1:1"; 2], user)).unwrap();
    (folder, access)
}

async fn log_in(script: &str) -> Result<plugin::Login> {
    let exec = json!({ "command": "sh", "args": ["-c", script], "provideClusterInfo": true });
    plugin::run(&access(&json!({ "exec": exec })).1.plugin.unwrap()).await
}

#[test]
fn a_token_that_is_given_spares_the_plugin() {
    assert!(access(&json!({ "token": "a", "exec": { "command": "false" } })).1.plugin.is_none());
}

#[tokio::test]
async fn a_plugin_is_told_of_the_cluster_if_it_asks() {
    let script = r#"case $KUBERNETES_EXEC_INFO in *'"config":"x"'*) ;; *) exit 1 ;; esac
        case $KUBERNETES_EXEC_INFO in *'"server":"https://127.0.0.1:1"'*) ;; *) exit 1 ;; esac
        echo '{"status": {"token": "a", "expirationTimestamp": "2001-01-01T00:00:00Z"}}'"#;
    let login = log_in(script).await.unwrap();
    assert_eq!((login.left(), login.token.as_deref()), (Duration::ZERO, Some("a")));
}

#[tokio::test]
async fn a_plugin_that_fails_is_not_quoted() {
    for (script, words) in [
        ("echo s3cret >&2; exit 3", "exit status: 3"),
        (r#"echo '{"status": {"clientKeyData": "s3cret"}}'"#, "no credential"),
    ] {
        let fault = log_in(script).await.err().unwrap().0;
        assert!(fault.contains(words) && !fault.contains("s3cret"), "{fault}");
    }
}
