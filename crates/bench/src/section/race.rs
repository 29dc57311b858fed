//! Failover times beside the peers and the floor.

use std::collections::BTreeMap;

use testkit::Host;

use crate::options::Options;
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::plot::{self, Bar};
use crate::report::{Report, figure};
use crate::rig::hustings::DEFAULT_LEASE;
use crate::rig::{self, Contestant};
use crate::sample::{Sample, millis};
use crate::trial::Fault::{self, Cut, Freeze, Kill, Stop};
use crate::trial::{Series, one_at_a_time, side_by_side};

const VERSIONS: &str = r#"echo "$(keepalived -v 2>&1 | head -n 1 | cut -d ' ' -f 1,2), \
etcd $(etcd --version | head -n 1 | cut -d ' ' -f 3), Corosync $(corosync -v | head -n 1 | cut -d "'" -f 2)""#;

#[derive(Default)]
struct Results(BTreeMap<(String, Fault), Sample>);

impl Results {
    fn measure(&mut self, how: fn(&[Series]) -> Vec<Sample>, series: &[Series]) {
        for (series, sample) in series.iter().zip(how(series)) {
            eprintln!(
                "  {}; {}: {} ms",
                series.contestant.name,
                series.fault,
                figure(sample.median())
            );
            self.0.insert((series.contestant.name.clone(), series.fault), sample);
        }
    }

    fn get(&self, name: &str, fault: Fault) -> Option<&Sample> {
        self.0.get(&(name.to_owned(), fault))
    }

    fn median(&self, name: &str, fault: Fault) -> Option<f64> {
        self.get(name, fault).map(Sample::median)
    }

    /// The lowest median among the contestants whose names start like this.
    fn best(&self, prefix: &str, fault: Fault) -> Option<f64> {
        let named = self.0.iter().filter(|((name, f), _)| name.starts_with(prefix) && *f == fault);
        named.map(|(_, sample)| sample.median()).min_by(f64::total_cmp)
    }
}

/// Whether a failover takes so few milliseconds that it must have the machine to itself.
fn is_quick(contestant: &Contestant, fault: Fault) -> bool {
    match fault {
        Kill => contestant.is_ours(),
        Stop => !(contestant.name == "keepalived" || contestant.name.starts_with("Corosync")),
        Cut | Freeze => false,
    }
}

pub fn run(options: &Options) -> Report {
    let mut groups = [rig::at_defaults(&options.binary), rig::at_their_fastest(&options.binary)];
    groups[0].splice(1..1, options.earlier.as_deref().map(rig::hustings::earlier));
    groups[1].insert(0, rig::hustings::with_lease(&options.binary, 40));
    for group in &mut groups {
        group.retain(|contestant| options.wants(&contestant.name));
    }
    let [defaults, fastest] = &groups;
    let floor = rig::floor::contestant();
    let series = |contestant, quick, percent, copies| -> Vec<Series> {
        let faults = Fault::ALL.into_iter().filter(|fault| is_quick(contestant, *fault) == quick);
        faults
            .map(|fault| Series { contestant, fault, trials: options.trials(percent), copies })
            .collect()
    };

    let mut results = Results::default();
    // The floor takes its turns among ours, so that both meet the machine in the same mood.
    let mut ours: Vec<_> =
        defaults.iter().filter(|c| c.is_ours()).flat_map(|c| series(c, true, 100, 4)).collect();
    ours.push(Series { contestant: &floor, fault: Kill, trials: options.trials(100), copies: 4 });
    results.measure(one_at_a_time, &ours);
    let slow =
        |c| if Contestant::is_ours(c) { series(c, false, 100, 5) } else { series(c, false, 4, 1) };
    results.measure(side_by_side, &defaults.iter().flat_map(slow).collect::<Vec<_>>());
    for contestant in defaults.iter().filter(|c| !c.is_ours()).chain(fastest) {
        results.measure(one_at_a_time, &series(contestant, true, 15, 1));
    }
    for contestant in fastest {
        let percent = if contestant.period.as_millis() <= 10 { 40 } else { 8 };
        results.measure(side_by_side, &series(contestant, false, percent, 1));
    }

    let mut report = Report::default();
    let everyone: Vec<&Contestant> = [&floor].into_iter().chain(defaults).chain(fastest).collect();
    tabulate(&mut report, &results, &everyone);
    judge(&mut report, &results);
    for group in &groups {
        compare(&mut report, &results, group);
    }
    report
}

fn tabulate(report: &mut Report, results: &Results, everyone: &[&Contestant]) {
    let (mut rows, mut panels) = (Vec::new(), Vec::new());
    for fault in Fault::ALL {
        let mut bars = Vec::new();
        for contestant in everyone {
            let (name, ours) = (&contestant.name, contestant.is_ours());
            let Some(sample) = results.get(name, fault) else { continue };
            rows.push(vec![
                if bars.is_empty() { fault.to_string() } else { String::new() },
                name.clone(),
                figure(sample.median()),
                figure(sample.percentile(99)),
                format!("{} of {}", sample.overlaps, sample.trials()),
            ]);
            bars.push(Bar {
                name: name.clone(),
                median_ms: sample.median(),
                ours,
                overlapped: sample.overlaps > 0,
            });
            if ours {
                report.insist_on_promises(&format!("{name}; {fault}"), sample);
            }
        }
        panels.push((fault.to_string(), bars));
    }
    report.paragraph(format!("{}.", Host::LOCAL.sh(VERSIONS).stdout.trim()));
    report.table(&["Fault", "Elector", "Median ms", "p99 ms", "Two jobs at once"], &rows);
    report.plot = Some(plot::draw(&panels));
}

fn judge(report: &mut Report, results: &Results) {
    let ours = |fault| results.median("hustings", fault);
    let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b?);
    let floor = results.median("floor", Kill);
    report.target("kill -9, median over the floor's", ratio(ours(Kill), floor), AtMost(1.5), "x");
    report.target(
        "Planned stop, median over the floor's",
        ratio(ours(Stop), floor),
        AtMost(2.0),
        "x",
    );
    for fault in [Kill, Stop] {
        let slowest = results.get("hustings", fault).map(|sample| sample.percentile(99));
        report.target(&format!("{fault}, p99"), slowest, AtMost(10.0), " ms");
    }
    for fault in [Cut, Freeze] {
        let slowest = results.get("hustings", fault).map(|sample| sample.percentile(99));
        report.target(
            &format!("{fault}, p99"),
            ratio(slowest, Some(millis(DEFAULT_LEASE))),
            AtMost(1.05),
            " leases",
        );
    }
    let short = results.median("hustings, lease 50 ms", Cut);
    for (what, peer, us, goal) in [
        (
            "kill -9, lead over keepalived at its fastest",
            results.best("keepalived", Kill),
            ours(Kill),
            15.0,
        ),
        ("Planned stop, lead over etcd", results.best("etcd", Stop), ours(Stop), 4.0),
        ("Planned stop, lead over keepalived", results.best("keepalived", Stop), ours(Stop), 4.0),
        (
            "Host cut off at defaults, lead over keepalived",
            results.median("keepalived", Cut),
            ours(Cut),
            2.8,
        ),
        (
            "Host cut off at 50 ms, lead over Corosync at its fastest",
            results.best("Corosync", Cut),
            short,
            6.0,
        ),
    ] {
        report.target(what, ratio(peer, us), AtLeast(goal), "x");
    }
}

fn compare(report: &mut Report, results: &Results, group: &[Contestant]) {
    let Some((us, peers)) = group.split_first().filter(|(us, _)| us.is_ours()) else { return };
    for fault in Fault::ALL {
        for peer in peers.iter().filter(|peer| !peer.is_ours()) {
            let medians = results.median(&us.name, fault).zip(results.median(&peer.name, fault));
            if let Some((ours, theirs)) = medians {
                report.compare(&fault.to_string(), (&us.name, ours), (&peer.name, theirs), " ms");
            }
        }
    }
}
