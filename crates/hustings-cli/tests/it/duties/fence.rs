//! No duty starts while an earlier leader is unaccounted for, and no shot comes late.

use std::process::Command;

use testkit::{Cluster, Part, Pid, has_hosts, has_tools, holds_for, require, run, wait_until};

use super::{BINARY, LEASE, read, settle, write};

/// A power switch. It notes each shot, waits `delay`, and kills every process of the target.
const SWITCH: &str = r#"#!/bin/sh
cd "${0%/*}"
while IFS='=' read -r name value; do
    case $name in action) action=$value ;; plug) plug=$value ;; delay) delay=$value ;; esac
done
[ "$action" = off ] || exit 0
echo "$plug" >> aimed
sleep "$delay"
echo "$plug" >> fired
kill -KILL $(cat "pids$plug") 2> /dev/null
exit 0
"#;

fn install(cluster: &Cluster, name: &str, script: &str) {
    // Written by another process: a fork of this one could hold it open, and so make it busy.
    let mut install = Command::new("sh");
    install.args(["-c", "cat > \"$0\" && chmod +x \"$0\""]).arg(cluster.dir().join(name));
    run(&mut install, script).assert_success();
}

/// The same devices for every member. `{member}` stands for the target.
fn fence_all(cluster: &mut Cluster, devices: &[&str]) {
    let tables = cluster.ids().into_iter().flat_map(|id| {
        devices.iter().map(move |device| {
            format!("[[fence]]\nmember = {id}\n{device}\n").replace("{member}", &id.to_string())
        })
    });
    cluster.set(&tables.collect::<String>());
}

fn with_switch(mut cluster: Cluster, delay: &str) -> Cluster {
    install(&cluster, "switch", SWITCH);
    let options = format!("options = {{ plug = '{{member}}', delay = '{delay}' }}");
    fence_all(&mut cluster, &[&format!("agent = '{{dir}}/switch'\n{options}")]);
    cluster
}

/// Tells the switch which processes make up each host.
fn wire(cluster: &Cluster) {
    for id in cluster.ids() {
        let pids = cluster.pids(id, Part::All);
        let numbers: Vec<_> = pids.iter().rev().map(|pid| pid.number().to_string()).collect();
        write(cluster, &format!("pids{id}"), &numbers.join(" "));
    }
}

#[test]
fn a_frozen_host_is_really_ended_before_the_next_job_starts() {
    let mut cluster = with_switch(Cluster::on_loopback(BINARY, 3), "0.5");
    let job = settle(&mut cluster);
    wire(&cluster);
    let frozen = cluster.pids(3, Part::All);
    cluster.freeze(3, Part::All);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
    assert_eq!(read(&cluster, "fired"), "3\n");
    wait_until("the host is off", || !frozen.iter().any(Pid::is_alive));
}

#[test]
fn a_last_will_and_a_clean_stop_need_no_shot() {
    let mut cluster = with_switch(Cluster::on_loopback(BINARY, 3), "0");
    let first = settle(cluster.set("preempt = 'never'"));
    cluster.kill(3);
    let second = cluster.wait_for_job_after(&first);
    cluster.start(3);
    cluster.wait_until_settled(2);
    cluster.stop(2);
    cluster.wait_for_job_after(&second);
    assert_eq!(read(&cluster, "aimed"), "");
}

#[test]
fn a_shooter_that_dies_takes_its_agent_along() {
    let mut cluster = with_switch(Cluster::on_loopback(BINARY, 3), "600");
    settle(&mut cluster);
    cluster.freeze(3, Part::All);
    wait_until("a shot is under way", || read(&cluster, "aimed") == "3\n");
    cluster.kill(2);
    cluster.wait_until_gone(2);
    assert_eq!(read(&cluster, "fired"), "");
}

#[test]
fn debians_dummy_agent_fences_a_silent_leader() {
    require!(has_tools(&["fence_dummy"]));
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let device = "agent = 'fence_dummy'\noptions = { status_file = '{dir}/power{member}' }";
    fence_all(&mut cluster, &[device]);
    (1..=3).for_each(|id| write(&cluster, &format!("power{id}"), "on"));
    let job = settle(&mut cluster);
    cluster.wait_for_log(2, "the fence device of 3 answers fence_dummy");
    cluster.freeze(3, Part::All);
    cluster.wait_for_job_after(&job);
    assert_eq!([1, 2, 3].map(|id| read(&cluster, &format!("power{id}"))), ["on", "on", "off"]);
}

#[test]
fn the_incumbent_of_a_split_pair_survives_and_the_other_does_not_shoot_back() {
    require!(has_hosts());
    let mut cluster = with_switch(Cluster::on_hosts(BINARY, 2), "1");
    settle(&mut cluster);
    wire(&cluster);
    cluster.lan().cut(1, 2);
    cluster.wait_for_exit(1);
    wait_until("the incumbent leads", || cluster.leads(2));
    let job = cluster.wait_for_job_on(2);

    cluster.power_off(1);
    cluster.start(1);
    cluster.assert_job_stays(&job, LEASE * 8);
    assert_eq!(read(&cluster, "aimed"), "1\n");
    cluster.lan().heal();
    cluster.wait_until_settled(2);
}

#[test]
fn a_shot_that_waits_on_a_slow_device_is_not_fired_once_the_pair_is_healed() {
    require!(has_hosts());
    let mut cluster = with_switch(Cluster::on_hosts(BINARY, 2), "4");
    settle(&mut cluster);
    wire(&cluster);
    cluster.lan().cut(1, 2);
    wait_until("a shot is under way", || !read(&cluster, "aimed").is_empty());
    cluster.lan().heal();
    holds_for(LEASE * 5, "nothing is fired", || read(&cluster, "fired").is_empty());
    assert_eq!(cluster.running(), [1, 2]);
    wait_until("one of them leads", || cluster.leader().is_some());
}

#[test]
fn the_next_agent_is_tried_and_if_all_fail_nobody_is_promoted_until_an_operator_vouches() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let note = "#!/bin/sh\ncd \"${0%/*}\"; cat > input$$; grep -q =off input$$ || exit 0\n\
                echo \"${0##*/}\" >> tried; cat input$$\n";
    install(&cluster, "hangs", &format!("{note}sleep 600"));
    install(&cluster, "fails", &format!("{note}exit 1"));
    write(&cluster, "password", "hunter2\n");
    let common = "retries = 0\ntimeout = '1s'\noptions = { plug = '{member}' }\n\
                  option_files = { password = '{dir}/password' }";
    let [hangs, fails] =
        ["hangs", "fails"].map(|name| format!("agent = '{{dir}}/{name}'\n{common}"));
    fence_all(&mut cluster, &[&hangs, &fails]);
    let job = settle(&mut cluster);
    cluster.freeze(3, Part::All);
    cluster.wait_for_log(2, "could not fence 3");
    assert!(read(&cluster, "tried").starts_with("hangs\nfails\n"));
    holds_for(LEASE * 3, "nobody is promoted", || {
        !cluster.leads(2) && cluster.recording().runs().len() == 1
    });
    let status = cluster.cli(2, &["status"]).stdout;
    assert!(status.contains("duties of 3") && status.contains("force vouch"), "{status}");
    assert!(cluster.log(2).contains("password=***"));
    assert!(!format!("{}{}", cluster.log(2), cluster.status(2)).contains("hunter2"));

    cluster.cli(2, &["force", "vouch", "3", "--yes"]).assert_success();
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}

#[test]
fn debians_agents_whose_success_proves_nothing_are_refused_and_its_power_switches_are_not() {
    require!(has_tools(&["fence_scsi"]));
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let mut check = |agent: &str| {
        cluster.set(&format!("[[fence]]\nmember = 2\nagent = 'fence_{agent}'")).write_file(1);
        cluster.cli(1, &["check"])
    };
    for agent in ["scsi", "mpath", "brocade", "ifmib", "heuristics_ping"] {
        let outcome = check(agent);
        assert!(outcome.code == Some(2) && outcome.stderr.contains("the power"), "{outcome:?}");
    }
    for agent in ["ipmilan", "apc_snmp", "virsh", "kdump"] {
        check(agent).assert_success();
    }
}

#[test]
fn check_refuses_a_bad_device_and_runs_no_agent() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    install(&cluster, "agent", "#!/bin/sh\necho ran > \"${0%/*}/ran\"");
    for (table, status, cause) in [
        ("member = 2\nagent = 'fence_nothing'", 2, "fence_nothing"),
        ("member = 9\nagent = '{dir}/agent'", 2, "9"),
        ("member = 2\nagent = '{dir}/agent'\noptions = { ip = \"a\\nb\" }", 2, "line"),
        ("member = 2\nagent = '{dir}/agent'", 0, ""),
    ] {
        cluster.set(&format!("[[fence]]\n{table}")).write_file(1);
        let outcome = cluster.cli(1, &["check"]);
        assert!(outcome.code == Some(status) && outcome.stderr.contains(cause), "{outcome:?}");
    }
    assert_eq!(read(&cluster, "ran"), "");
}
