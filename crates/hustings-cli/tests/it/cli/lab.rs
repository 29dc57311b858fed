//! The endpoints of `--lab`.

use serde_json::json;
use testkit::{Cluster, Part, wait_until};

use super::{ask, assert_has, members, settle};

fn lab(count: u32) -> Cluster {
    let mut cluster = members(count);
    settle(cluster.flags(&["--lab"]).set("preempt = \"100ms\""));
    cluster
}

#[track_caller]
fn post(cluster: &Cluster, id: u32, target: &str) {
    let answer = cluster.http(id, &format!("POST {target}")).unwrap();
    assert_eq!(answer.status, 200, "{answer:?}");
}

#[test]
fn a_crash_is_silent_and_leaves_the_api_up() {
    let cluster = lab(3);
    cluster.wait_for_job_on(3);
    post(&cluster, 3, "/crash");
    assert_eq!(cluster.status(3)["state"], "crashed");
    assert!(!cluster.leads(3));
    assert_has(&cluster.cli(3, &["status"]).stdout, &["This member is crashed"]);
    cluster.wait_for_job_on(2);
    cluster.wait_for_log(2, "coordinator 3 appears dead");
    post(&cluster, 3, "/recover");
    cluster.wait_for_job_on(3);
    post(&cluster, 1, "/election");
}

#[test]
fn a_cut_moves_the_lead_and_with_no_quorum_gives_two_leaders() {
    let mut cluster = lab(3);
    cluster.unchecked();
    post(&cluster, 3, "/cut?members=1,2&direction=out");
    assert_eq!(
        cluster.status(3)["lab"],
        json!({ "cut_in": [], "cut_out": [1, 2], "timing": "file" })
    );
    cluster.wait_for_job_on(2);
    assert!(!cluster.leads(3));
    post(&cluster, 3, "/cut");
    (1..=3).for_each(|id| post(&cluster, id, "/settings?quorum=off"));
    wait_until("two lead", || cluster.leads(2) && cluster.leads(3));
    wait_until("each runs its job", || {
        [2, 3].iter().all(|&id| !cluster.pids(id, Part::Job).is_empty())
    });
    (1..=3).for_each(|id| post(&cluster, id, "/settings?quorum=on"));
    post(&cluster, 3, "/heal");
    cluster.wait_until_settled(3);
}

#[test]
fn settings_switch_one_at_a_time_and_wrong_ones_change_nothing() {
    let cluster = lab(1);
    post(&cluster, 1, "/settings?algorithm=Chang-Roberts");
    post(&cluster, 1, "/settings?timing=classroom");
    for wrong in [
        "/settings?algorithm=paxos&timing=file",
        "/settings?qorum=off",
        "/cut?members=7",
        "/cut?members=x",
    ] {
        assert_eq!(cluster.http(1, &format!("POST {wrong}")).unwrap().status, 400, "{wrong}");
    }
    let with_body =
        testkit::request(cluster.api(1), "POST /handover", "{\"to\":2}", testkit::PATIENCE);
    assert_has(&with_body.unwrap().body, &["in the query"]);
    let status = cluster.status(1);
    assert_eq!(
        (&status["algorithm"], &status["lease_ms"]),
        (&json!("chang-roberts"), &json!(6000))
    );
    post(&cluster, 1, "/settings?timing=file");
    assert_eq!(cluster.status(1)["lease_ms"], 1000);
}

#[test]
fn no_page_from_elsewhere_can_drive_the_lab() {
    let cluster = lab(1);
    let own = format!("Host: {}", cluster.api(1));
    let pages: [&[&str]; 4] = [
        &[&own, "Origin: http://page.test"],
        &[&own, "Origin: null"],
        &["Host: rebound.test:8080", "Origin: http://rebound.test:8080"],
        &["Host: rebound.test:8080"],
    ];
    for headers in pages {
        for line in ["POST /crash", "POST /pause"] {
            assert_eq!(ask(cluster.api(1), line, headers).0, 403, "{headers:?}");
        }
    }
    assert_eq!(ask(cluster.api(1), "GET /crash", &[&own]).0, 405);
    assert!(!ask(cluster.api(1), "OPTIONS /crash", pages[0]).1.contains("Access-Control"));
    assert!(cluster.leads(1));
    assert_eq!(ask(cluster.api(1), "POST /election", &["Host: localhost:8080"]).0, 200);
}
