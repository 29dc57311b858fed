//! What is Kubernetes' own: client-go, logins, and the manifests' rights.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::Value;
use testkit::{
    Arbiter, ArbiterKind, Cluster, Kubernetes, Process, Signal, has_tools, holds_for, require,
    wait_until,
};

use super::{Election, LEASE, SERVER, settle, wait_for_complaint, wait_for_no_leader};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

fn start() -> Option<(Cluster, Box<Kubernetes>)> {
    let Election { cluster, arbiter } = Election::new(ArbiterKind::Kubernetes)?;
    let Arbiter::Kubernetes(server) = arbiter else { unreachable!() };
    Some((cluster, server))
}

#[test]
fn client_go_contends_for_the_same_lease() {
    require!(has_tools(&["kube-scheduler"]));
    let Some((mut cluster, server)) = start() else { return };
    let lease = || server.request(&format!("GET {LEASES}/test"), "").1;
    let ours =
        |lease: &Value| lease["spec"]["holderIdentity"].as_str().unwrap().starts_with("hustings-");
    cluster.start(1);
    let job = settle(&cluster);
    let label = r#"{"metadata": {"labels": {"team": "billing"}}}"#;
    assert_eq!(server.request(&format!("PATCH {LEASES}/test"), label).0, 200);

    let log = cluster.dir().join("scheduler.log");
    let logged = |words| fs::read_to_string(&log).unwrap().to_lowercase().contains(words);
    let mut command = cluster.lan().host(SERVER).command("kube-scheduler");
    command.arg("--kubeconfig").arg(server.kubeconfig("admin")).args([
        "--secure-port=0",
        "--leader-elect-resource-namespace=default",
        "--leader-elect-resource-name=test",
        "--leader-elect-lease-duration=5s",
        "--leader-elect-renew-deadline=4s",
        "--leader-elect-retry-period=300ms",
    ]);
    let scheduler = Process::spawn(&command, &log);
    wait_until("the scheduler contends", || logged("attempting to acquire leader lease"));
    cluster.assert_job_stays(&job, LEASE * 2);
    assert!(!logged("successfully acquired lease"));
    assert_eq!(lease()["metadata"]["labels"]["team"], "billing", "others' metadata is kept");

    cluster.kill(1);
    wait_until("the scheduler leads", || logged("successfully acquired lease"));
    cluster.start(2);
    wait_for_complaint(&cluster, 2, "another program holds the lease");
    holds_for(LEASE * 2, "the scheduler keeps the Lease", || !ours(&lease()));
    let (transitions, killed) =
        (lease()["spec"]["leaseTransitions"].as_u64().unwrap(), testkit::now());
    scheduler.pid().signal(Signal::KILL);
    let next = cluster.wait_for_job_after(&job);
    assert!(next.first > killed + LEASE * 2, "its own duration is waited out, not ours");
    assert_eq!(lease()["spec"]["leaseTransitions"], transitions + 1);
}

#[test]
fn another_programs_own_duration_is_waited_out_when_its_lease_is_deleted() {
    let Some((mut cluster, server)) = start() else { return };
    let theirs = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: test}, \
                  spec: {holderIdentity: other, leaseDurationSeconds: 9}}";
    assert_eq!(server.request(&format!("POST {LEASES}"), theirs).0, 201);
    cluster.start(1);
    wait_for_complaint(&cluster, 1, "another program holds the lease");
    let deleted = testkit::now();
    assert_eq!(server.request(&format!("DELETE {LEASES}/test"), "").0, 200);
    assert!(cluster.wait_for_job_on(1).first > deleted + Duration::from_secs(9));
    wait_until("the wait is no longer part of its own hold", || {
        server.request(&format!("GET {LEASES}/test"), "").1["spec"]["leaseDurationSeconds"] == 3
    });
    cluster.start(2);
    settle(&cluster);
    cluster.kill(1);
    cluster.wait_for_log(2, "1 is dead, says its last will");
}

#[test]
fn members_log_in_by_plugin_or_token_file_and_stop_when_their_rights_are_taken() {
    let Some((mut cluster, server)) = start() else { return };
    let dir = cluster.dir().to_owned();
    let plugin = r#"#!/bin/sh
        case $KUBERNETES_EXEC_INFO in *ExecCredential*) ;; *) exit 1 ;; esac
        echo "{\"status\": {\"token\": \"$1-$KIND\"}}""#;
    fs::write(dir.join("plugin"), plugin).unwrap();
    fs::set_permissions(dir.join("plugin"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(dir.join("token"), "expired\n").unwrap();
    let exec = "exec: {command: ./plugin, args: [member], env: [{name: KIND, value: token}]}";
    for (id, login) in [(1, exec), (2, "tokenFile: token")] {
        let text = format!("\u{feff}{}", server.kubeconfig_for(login).replace('\n', "\r\n"));
        fs::write(dir.join(format!("{id}.yaml")), text).unwrap();
        cluster
            .set_for(id, "[arbiter]\nname = 'test'\nkubernetes = { kubeconfig = '../{id}.yaml' }");
    }
    cluster.start_all();
    wait_for_complaint(&cluster, 2, "Unauthorized");
    fs::write(dir.join("token"), "member-token\n").unwrap();

    let job = settle(&cluster);
    server.admit_members(false);
    wait_for_no_leader(&cluster, &job);
    wait_for_complaint(&cluster, job.host, "forbidden");
    server.admit_members(true);
    assert!(settle(&cluster).term > job.term);

    let api = cluster.api(1).to_string();
    cluster.cli(1, &["handover", "--to", "1", "--api", &api]).assert_success();
    cluster.wait_for_job_on(1);
    let job = settle(&cluster);
    for id in cluster.ids() {
        let started = cluster.survivors(id).into_iter().map(|pid| pid.proc("environ"));
        let shown: String =
            started.chain([cluster.log(id), cluster.status(id).to_string()]).collect();
        assert!(!shown.contains("member-token"));
    }
    cluster.kill(1);
    cluster.wait_for_log(cluster.wait_for_job_after(&job).host, "1 is dead, says its last will");
}

#[test]
fn the_manifests_rights_suffice_in_a_pod_and_reach_no_further() {
    let Some((mut cluster, server)) = start() else { return };
    let manifests =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging/kubernetes/hustings.yaml");
    for manifest in fs::read_to_string(manifests).unwrap().split("\n---\n") {
        let field = |key| manifest.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        let group = if field("apiVersion: ") == "v1" { "api" } else { "apis" };
        let kind = field("kind: ").to_lowercase();
        let path = format!(
            "/{group}/{}/namespaces/default/{kind}s?fieldValidation=Strict",
            field("apiVersion: ")
        );
        let (status, answer) = server.request(&format!("POST {path}"), manifest);
        assert_eq!(status, 201, "{answer}");
    }
    let request = "{apiVersion: authentication.k8s.io/v1, kind: TokenRequest}";
    let issued =
        server.request("POST /api/v1/namespaces/default/serviceaccounts/billing/token", request).1;
    let token = issued["status"]["token"].as_str().unwrap();
    let account = cluster.dir().join("account");
    fs::create_dir(&account).unwrap();
    fs::write(account.join("token"), token).unwrap();
    fs::write(account.join("namespace"), "default").unwrap();
    fs::copy(server.authority(), account.join("ca.crt")).unwrap();
    let map = server.request("GET /api/v1/namespaces/default/configmaps/billing", "").1;
    cluster
        .set(map["data"]["hustings.toml"].as_str().unwrap())
        .unset("state_dir")
        .unset("heartbeat");
    cluster.set("lease = '2s'\n[arbiter]\nname = 'billing'\nkubernetes = { service_account = '../account' }");
    for id in cluster.ids() {
        cluster.env(id, "KUBERNETES_SERVICE_HOST", server.address().ip().to_string());
        cluster.env(id, "KUBERNETES_SERVICE_PORT", server.address().port().to_string());
    }

    let job = settle(cluster.start_all());
    cluster.kill(job.host);
    let next = cluster.wait_for_job_after(&job);
    cluster.wait_for_log(next.host, "says its last will");
    for id in cluster.running() {
        assert!(cluster.stop(id).success());
        assert!(!cluster.log(id).contains("forbidden"), "{}", cluster.log(id));
    }
    let left = || server.request(&format!("GET {LEASES}"), "").1["items"].as_array().unwrap().len();
    wait_until("only the seat is left", || left() == 1);

    let other = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: other}}";
    assert_eq!(server.request(&format!("POST {LEASES}"), other).0, 201);
    for line in [
        format!("PUT {LEASES}/other"),
        format!("DELETE {LEASES}/other"),
        format!("DELETE {LEASES}/billing"),
        "GET /apis/coordination.k8s.io/v1/namespaces/kube-system/leases".to_owned(),
        "GET /api/v1/namespaces/default/secrets".to_owned(),
    ] {
        assert_eq!(server.request_as(token, &line, other).0, 403, "{line}");
    }
}
