//! The demo, the dashboard in a real browser, the scenario script and the Compose cluster.

mod browser;
mod classroom;
mod compose;
mod demo;
mod figures;
mod page;
mod student;
mod textbook;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use testkit::{Outcome, PATIENCE, Process, Response, free_port, wait_for, wait_until};

const BINARY: &str = env!("CARGO_BIN_EXE_hustings");

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A dashboard on a port of this host.
#[derive(Clone, Copy)]
struct Site(u16);

impl Site {
    fn url(self) -> String {
        format!("http://127.0.0.1:{}", self.0)
    }

    fn http(self, line: &str) -> Option<Response> {
        testkit::request(SocketAddr::from((Ipv4Addr::LOCALHOST, self.0)), line, "", PATIENCE).ok()
    }

    /// What a page would be told; null while nothing answers.
    fn state(self) -> Value {
        self.http("GET /api/state").map_or(Value::Null, |answer| answer.json())
    }

    fn post(self, path: &str) {
        let answer = self.http(&format!("POST /api/{path}")).unwrap();
        assert!(
            answer.status == 200 && !answer.body.contains("failed:"),
            "{path}: {}",
            answer.body
        );
    }

    /// Waits until the member leads, is seen on the timeline, and all that are up follow it.
    fn wait_for_leader(self, id: u32) -> Value {
        wait_for(&format!("member {id} leads"), || {
            let state = self.state();
            let members = state["scene"]["members"].as_array()?;
            let up = |member: &&Value| member["look"] != "lost" && member["reaches"] != 0;
            let leads = |member: &Value| member["id"] == id && member["look"] == "leader";
            let reigns = state["timeline"]["reigns"].as_array()?.last()?["member"] == id;
            let agreed = members.iter().filter(up).all(|member| member["follows"] == id);
            (reigns && agreed && members.iter().any(leads)).then_some(state)
        })
    }

    /// Waits until the member has led in one term for longer than an election takes, and gives that.
    fn wait_for_rest(self, id: u32) -> u64 {
        let term = || self.wait_for_leader(id)["scene"]["members"][0]["term"].as_u64().unwrap();
        wait_for("no more elections are held", || {
            let before = term();
            std::thread::sleep(std::time::Duration::from_secs(3));
            (term() == before).then_some(before)
        })
    }

    fn bully(self, arguments: &[&str]) -> Outcome {
        let mut script = Command::new(root().join("scripts/bully.sh"));
        testkit::run(script.args(arguments).env("DASHBOARD_URL", self.url()), "")
    }

    /// Runs both scenarios, and checks who led after each step.
    fn pass_scenarios(self) {
        let [three, four, five] = [3, 4, 5].map(|id| format!("member {id} leads in term"));
        let is_safe = self.state()["scene"]["quorum"] == true;
        let split = if is_safe { three.as_str() } else { "3 and 5 both lead" };
        let cascade = [four.as_str(), &three, &five];
        for (scenario, expected) in [("cascade", cascade.as_slice()), ("split", &[split, &five])] {
            let outcome = self.bully(&[&format!("scenario-{scenario}")]);
            outcome.assert_success();
            let mut lines = outcome.stdout.lines();
            for told in expected {
                assert!(lines.any(|line| line.contains(told)), "{told}: {}", outcome.stdout);
            }
        }
    }
}

/// The port before a run of free ones. They lie below those of `free_port`, and the port that
/// names the run is held as a claim on it.
fn base_port() -> (u16, UdpSocket) {
    let claim = |base| Some((base, UdpSocket::bind((Ipv4Addr::LOCALHOST, base)).ok()?));
    let free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    let mut claims = (10_100..11_900).step_by(30).filter_map(claim);
    claims.find(|&(base, _)| (base + 1..base + 30).all(free)).unwrap()
}

/// A running `hustings demo`.
struct Demo {
    process: Process,
    site: Site,
    base: (u16, UdpSocket),
    folder: TempDir,
}

impl Demo {
    fn spawn(binary: &str, flags: &[&str]) -> Self {
        let (site, base, folder) = (Site(free_port()), base_port(), TempDir::new().unwrap());
        let mut command = Command::new(binary);
        command.args(["demo", "--port", &site.0.to_string(), "--base-port", &base.0.to_string()]);
        command.args(flags).env("TMPDIR", folder.path());
        Self { process: Process::spawn(&command, &folder.path().join("log")), site, base, folder }
    }

    fn start() -> Self {
        let demo = Self::spawn(BINARY, &[]);
        demo.site.wait_for_leader(5);
        demo
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    fn wait_for_log(&self, text: &str) {
        wait_until(&format!("the demo prints {text:?}"), || self.log().contains(text));
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
