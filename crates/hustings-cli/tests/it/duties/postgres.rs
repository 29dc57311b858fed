//! The example in `examples/postgres`, against a real server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{Cluster, Outcome, Part, Process, Signal, has_root, has_tools, require, run};
use testkit::{skip, wait_until};

use super::BINARY;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/postgres");

/// Debian keeps the server's programs off `PATH`.
fn server_programs() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian = versions.map(|version| version.path().join("bin/initdb")).filter(|p| p.exists());
    Some(debian.max().or_else(|| testkit::which("initdb"))?.parent()?.to_owned())
}

/// The server refuses to run as root.
fn as_nobody(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"]);
    command.arg(program).args(["-D", "data"]).current_dir(folder);
    command
}

fn sql(folder: &Path, script: &str) -> Outcome {
    let mut psql = Command::new("psql");
    psql.args(["-XqAt", "--set=ON_ERROR_STOP=1", "--username=postgres", "--host"]).arg(folder);
    run(&mut psql, script)
}

#[test]
fn postgres_refuses_the_write_of_a_leader_that_has_been_replaced() {
    require!(has_root(), has_tools(&["psql", "setpriv"]));
    let Some(programs) = server_programs() else { return skip("a PostgreSQL server") };
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::os::unix::fs::chown(folder, Some(65534), None).unwrap();
    let mut initdb = as_nobody(&programs.join("initdb"), folder);
    run(initdb.args(["--no-sync", "--locale=C", "--username=postgres"]), "").assert_success();
    let mut server = as_nobody(&programs.join("postgres"), folder);
    server.args(["-F", "-c", "listen_addresses=", "-k"]).arg(folder);
    let mut server = Process::spawn(&server, &folder.join("log"));
    wait_until("the server answers", || sql(folder, "SELECT 1").succeeded());
    sql(folder, &format!("\\i '{EXAMPLE}/schema.sql'")).assert_success();

    let mut cluster = Cluster::on_loopback(BINARY, 3);
    for id in cluster.ids() {
        cluster.env(id, "PGHOST", folder).env(id, "PGUSER", "postgres");
    }
    cluster.job_command(&[format!("{EXAMPLE}/job.sh")]).start_all().wait_until_settled(3);
    let last_writer =
        || sql(folder, "SELECT member FROM ledger ORDER BY entry DESC LIMIT 1").stdout;
    wait_until("the leader writes", || last_writer() == "3\n");
    let term = cluster.status(3)["term"].to_string();
    cluster.freeze(3, Part::All);
    wait_until("the next leader writes", || last_writer() == "2\n");

    // The kernel has killed that job. This one stands for it in a paused virtual machine, whose
    // clock stood still.
    let mut stale = Command::new("timeout");
    stale.args(["40", &format!("{EXAMPLE}/job.sh")]).env("PGHOST", folder);
    stale.envs([("PGUSER", "postgres"), ("HUSTINGS_ID", "3"), ("HUSTINGS_TERM", &term)]);
    let refusal = run(&mut stale, "").stderr;
    assert!(refusal.contains("is over: a later leader has written"), "{refusal}");
    let late =
        "SELECT count(*) FROM ledger a JOIN ledger b ON a.entry < b.entry AND a.term > b.term";
    assert_eq!(sql(folder, late).stdout, "0\n");
    assert!(!sql(folder, "INSERT INTO ledger (member, term) VALUES (1, 1)").succeeded());

    drop(cluster);
    server.pid().signal(Signal::INT);
    server.wait();
}
