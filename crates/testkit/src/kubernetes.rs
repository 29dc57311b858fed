//! A real `kube-apiserver` on a test host, with an etcd of its own and RBAC switched on.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::server::Server;
use crate::{Etcd, Host, Lan, Must, PATIENCE, poll, run};

/// Who may log in: a token, a name, a number and groups.
const TOKENS: &str = "admin-token,admin,1,system:masters\nmember-token,member,2\n";
const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

/// An API server with no nodes and no controllers.
#[derive(Debug)]
pub struct Kubernetes {
    host: Host,
    address: SocketAddr,
    folder: PathBuf,
    server: Server,
    _store: Etcd,
}

impl Kubernetes {
    /// Starts it on host `id`, with its files in `folder`, and waits until it serves.
    #[must_use]
    pub fn start(lan: &Lan, id: u32, folder: &Path, etcd_flags: &[&str]) -> Self {
        // Starting takes seconds of processor time, so several at once would starve other tests.
        static STARTING: Mutex<()> = Mutex::new(());
        let _turn = STARTING.lock();
        let store = Etcd::alone(lan, id, folder, etcd_flags);
        let (host, address) = (lan.host(id), SocketAddr::from((lan.ipv4(id), 6443)));
        fs::write(folder.join("tokens.csv"), TOKENS).must("write the tokens");
        let mut key = Command::new("openssl");
        key.args(["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "accounts.pem"]);
        run(key.current_dir(folder), "").assert_success();
        let mut command = host.command("kube-apiserver");
        command.current_dir(folder).env("GOGC", "400").args([
            &format!("--etcd-servers=http://{}", store.address()),
            &format!("--bind-address={}", address.ip()),
            &format!("--advertise-address={}", address.ip()),
            "--endpoint-reconciler-type=none",
            "--cert-dir=.",
            "--service-account-key-file=accounts.pem",
            "--service-account-signing-key-file=accounts.pem",
            "--service-account-issuer=https://kubernetes.test",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=198.51.100.0/24",
        ]);
        let server = Server::start(command, folder.join("kube-apiserver.log"));
        let this = Self { host, address, folder: folder.to_owned(), server, _store: store };
        this.wait_until_ready();
        for user in ["admin", "member"] {
            let login = format!("token: {user}-token");
            fs::write(folder.join(format!("{user}.yaml")), this.kubeconfig_for(&login))
                .must("write a kubeconfig");
        }
        this.admit_members(true);
        this
    }

    fn wait_until_ready(&self) {
        let is_ready = || {
            sleep(Duration::from_millis(250));
            (self.request("GET /readyz", "").0 == 200).then_some(())
        };
        poll(PATIENCE * 3, is_ready).must("see the API server ready");
    }

    /// Where clients reach it.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The certificates that its own chains to.
    #[must_use]
    pub fn authority(&self) -> PathBuf {
        self.folder.join("apiserver.crt")
    }

    /// The kubeconfig of `admin` or `member`.
    #[must_use]
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.folder.join(format!("{user}.yaml"))
    }

    /// The text of a kubeconfig whose user logs in as `login` says, in YAML's flow style.
    #[must_use]
    pub fn kubeconfig_for(&self, login: &str) -> String {
        let (address, authority) = (self.address, self.authority());
        format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: test\n\
             contexts:\n- name: test\n  context: {{cluster: test, user: test}}\n\
             clusters:\n- name: test\n  cluster: {{server: 'https://{address}', certificate-authority: '{}'}}\n\
             users:\n- name: test\n  user: {{{login}}}\n",
            authority.display()
        )
    }

    /// Gives the user `member` every right, or takes them away.
    pub fn admit_members(&self, admit: bool) {
        let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, \
            metadata: {name: member}, subjects: [{kind: User, name: member}], \
            roleRef: {kind: ClusterRole, name: cluster-admin}}";
        let done = if admit {
            self.request(&format!("POST {BINDINGS}"), binding)
        } else {
            self.request(&format!("DELETE {BINDINGS}/member"), "")
        };
        (200..300)
            .contains(&done.0)
            .then_some(())
            .must(format_args!("change the binding: {done:?}"));
    }

    /// Sends a request such as `GET /readyz` as the administrator. The body is YAML, or for `PATCH`
    /// a JSON merge patch. Gives the status, which is 0 if there was no answer, and the answer.
    #[must_use]
    pub fn request(&self, line: &str, body: &str) -> (u16, Value) {
        self.request_as("admin-token", line, body)
    }

    /// Like [`Kubernetes::request`], with another token.
    #[must_use]
    pub fn request_as(&self, token: &str, line: &str, body: &str) -> (u16, Value) {
        let (method, path) = line.split_once(' ').must("split the request line");
        let format = if method == "PATCH" { "merge-patch+json" } else { "yaml" };
        let mut curl = self.host.command("curl");
        curl.args(["--silent", "--noproxy", "*", "--max-time", "20", "--data-binary", "@-"])
            .args(["--write-out", "\n%{http_code}", "--request", method, "--oauth2-bearer", token])
            .args(["--header", &format!("Content-Type: application/{format}"), "--cacert"])
            .arg(self.authority())
            .arg(format!("https://{}{path}", self.address));
        let output = run(&mut curl, body).stdout;
        let (answer, status) = output.rsplit_once('\n').unwrap_or_default();
        (status.parse().unwrap_or(0), serde_json::from_str(answer).unwrap_or_default())
    }

    /// Kills the API server.
    pub fn kill(&mut self) {
        self.server.kill();
    }

    /// Starts it again, and waits until it serves.
    pub fn revive(&mut self) {
        self.server.revive();
        self.wait_until_ready();
    }
}
