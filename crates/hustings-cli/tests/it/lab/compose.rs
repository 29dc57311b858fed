//! The classroom cluster, built from the Dockerfile and run by the Compose file that users get.

use std::process::Command;

use testkit::{Outcome, free_port, has_tools, require, skip, wait_until};

use super::classroom::Classroom;
use super::{Site, root};

fn docker(arguments: &[&str]) -> Outcome {
    testkit::run(Command::new("docker").args(arguments), "")
}

#[track_caller]
fn output(arguments: &[&str]) -> String {
    let outcome = docker(arguments);
    outcome.assert_success();
    outcome.stdout.trim().to_owned()
}

fn has_compose() -> bool {
    if !has_tools(&["docker", "curl"]) {
        return false;
    }
    if !docker(&["info"]).succeeded() {
        skip("a Docker daemon");
        return false;
    }
    docker(&["compose", "version"]).succeeded() || has_tools(&["docker-compose"])
}

/// The cluster, under names and on ports of its own.
struct Compose {
    name: String,
    variables: Vec<(String, String)>,
    site: Site,
}

impl Compose {
    fn up() -> Self {
        let mut script = Command::new(root().join("crates/hustings-cli/tests/it/lab/builder.sh"));
        let builder = testkit::run(script.current_dir(root()), "");
        builder.assert_success();
        let (name, site) = (format!("hustings-test-{}", std::process::id()), Site(free_port()));
        let variables = [
            ("HUSTINGS_BUILDER", builder.stdout.trim()),
            ("HUSTINGS_PROFILE", "dev"),
            ("HUSTINGS_IMAGE", &name),
            ("HUSTINGS_NETWORK", &name),
            ("COMPOSE_PROJECT_NAME", &name),
            ("COMPOSE_HTTP_TIMEOUT", "600"),
            ("DASHBOARD_PORT", &site.0.to_string()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let ports = (1..=5).map(|id| (format!("NODE{id}_PORT"), free_port().to_string()));
        let compose = Self { name, variables: variables.into_iter().chain(ports).collect(), site };
        compose.run(&["up", "-d", "--build"]).assert_success();
        compose
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        let plugin = docker(&["compose", "version"]).succeeded();
        let mut command = Command::new(if plugin { "docker" } else { "docker-compose" });
        command.args(plugin.then_some("compose")).args(arguments);
        testkit::run(command.envs(self.variables.clone()).current_dir(root()), "")
    }

    fn classroom(&self) -> Classroom<'_> {
        let nodes = self.variables.iter().filter(|(name, _)| name.starts_with("NODE"));
        let ports = nodes.map(|(_, port)| port.parse().unwrap()).collect();
        let log = Box::new(|| self.run(&["logs", "--no-color"]).stdout);
        Classroom { site: self.site, ports, log }
    }

    fn container(&self, service: &str) -> String {
        let project = format!("label=com.docker.compose.project={}", self.name);
        let service = format!("label=com.docker.compose.service={service}");
        output(&["ps", "--all", "--quiet", "--filter", &project, "--filter", &service])
    }
}

impl Drop for Compose {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let state = self.site.http("GET /api/status").map(|answer| answer.body);
            eprintln!(
                "{}{}",
                self.run(&["logs", "--tail", "40"]).stdout,
                state.unwrap_or_default()
            );
        }
        self.run(&["down", "--volumes", "--timeout", "1"]);
        // The build's layers stay, so that a run with unchanged sources builds nothing.
        docker(&["image", "rm", "--no-prune", &self.name]);
    }
}

#[test]
fn the_compose_cluster_is_the_classroom_cluster_and_starts_safe_on_request() {
    require!(has_compose());
    let mut compose = Compose::up();
    let classroom = compose.classroom();
    classroom.cascade_by_hand();
    classroom.drive_the_nodes_directly();
    classroom.split_under_both_engines();
    compose.site.pass_scenarios();
    let top = compose.container("node5");
    let health = || output(&["inspect", "--format", "{{.State.Health.Status}}", &top]);
    wait_until("a textbook node is healthy", || health() == "healthy");
    for (command, leader) in [("kill", 4), ("start", 5)] {
        output(&[command, &top]);
        compose.site.wait_for_leader(leader);
    }
    assert_eq!((classroom.log)().matches("node 5 term 0  started; waiting").count(), 2);
    drop(classroom);

    compose.run(&["down"]).assert_success();
    compose.variables.push(("HUSTINGS_TEXTBOOK".into(), "off".into()));
    compose.run(&["up", "-d", "--no-build"]).assert_success();
    stays_safe_through_a_kill_a_pause_and_a_disconnect(&compose);
}

fn stays_safe_through_a_kill_a_pause_and_a_disconnect(compose: &Compose) {
    let (site, top) = (compose.site, compose.container("node5"));
    let inspect = |what: &str, format: &str| output(&["inspect", "--format", format, what]);
    // Members know each other by name alone, so the static binary resolves through Docker's DNS.
    let state = site.wait_for_leader(5);
    assert!(state["mode"] == "lab" && state["scene"]["quorum"] == true, "{state}");
    assert!(inspect(&compose.name, "{{.Size}}").parse::<u64>().unwrap() < 25_000_000);
    assert_eq!(inspect(&top, "{{.Config.User}}"), "65532:65532");
    for container in [&top, &compose.container("dashboard")] {
        assert!(output(&["port", container]).lines().all(|line| line.contains("-> 127.0.0.1:")));
        wait_until("it is healthy", || inspect(container, "{{.State.Health.Status}}") == "healthy");
    }

    // Each fault is undone by the next command. The node is PID 1, so a kill leaves no last will.
    let network = compose.name.as_str();
    let faults: [[&[&str]; 2]; 3] = [
        [&["kill"], &["start"]],
        [&["pause"], &["unpause"]],
        [&["network", "disconnect", network], &["network", "connect", "--alias", "node5", network]],
    ];
    let mut term = 0;
    for [fault, mend] in faults {
        for (command, leader) in [(fault, 4), (mend, 5)] {
            output(&[command, &[&top]].concat());
            let state = site.wait_for_leader(leader);
            let reign = state["timeline"]["reigns"].as_array().unwrap().last().unwrap();
            let later = reign["term"].as_u64().unwrap();
            assert!(later > std::mem::replace(&mut term, later), "P2, after {command:?}");
        }
    }
    site.pass_scenarios();
    let overlaps = &site.state()["timeline"]["overlaps"];
    assert!(overlaps.as_array().unwrap().iter().all(|it| it["certain"] == false), "{overlaps}");
}
