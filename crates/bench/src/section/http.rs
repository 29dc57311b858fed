//! `GET /leader` beside etcd's `/health`.

use testkit::{Etcd, Host, Lan, Must, wait_until};

use crate::options::Options;
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{Report, figure};
use crate::rig::{HOSTS, hustings};
use crate::sample::real;

const CLIENT: u32 = 100;

pub fn run(options: &Options) -> Report {
    let seconds = options.trials(4);
    let (ours, disturbances) = {
        let mut cluster = hustings::cluster(&options.binary, 3);
        let leader = cluster.start_all().wait_for_leader();
        cluster.wait_until_settled(leader);
        let rate =
            load(&cluster.lan().host(CLIENT), &format!("{}/leader", cluster.api(leader)), seconds);
        (
            rate,
            cluster.recording().runs().len() - 1 + cluster.log(leader).matches("near miss").count(),
        )
    };
    let theirs = {
        let (lan, folder) = (Lan::new(0), tempfile::tempdir().must("make a folder"));
        let servers = HOSTS.map(|id| Etcd::start(&lan, id, &HOSTS, folder.path(), &[]));
        wait_until("etcd is healthy", || servers.iter().all(Etcd::is_healthy));
        let rates = servers
            .each_ref()
            .map(|etcd| load(&lan.host(CLIENT), &format!("{}/health", etcd.address()), seconds));
        rates.into_iter().fold(0.0, f64::max)
    };

    let mut report = Report::default();
    let rows =
        [("hustings, `GET /leader`", ours), ("etcd, `GET /health`, its fastest member", theirs)];
    report.table(
        &["Endpoint", "Requests a second"],
        &rows.map(|(name, rate)| vec![name.to_owned(), figure(rate)]),
    );
    report.target("Lead over etcd", Some(ours / theirs), AtLeast(2.0), "x");
    report.target(
        "Failovers and near misses under that load",
        Some(real(disturbances)),
        AtMost(0.0),
        "",
    );
    report
}

/// Requests a second over 32 kept-alive connections, all of which must succeed.
fn load(client: &Host, url: &str, seconds: usize) -> f64 {
    let output = client
        .sh(&format!("wrk --threads 1 --connections 32 --duration {seconds} http://{url}"))
        .stdout;
    let rate =
        output.lines().find_map(|line| line.strip_prefix("Requests/sec:")?.trim().parse().ok());
    rate.filter(|_| !output.contains("Non-2xx")).must(format_args!("load {url}: {output}"))
}
