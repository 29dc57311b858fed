//! The simulator's speed on one core, against its targets: `cargo bench -p hustings-sim`.

use std::num::NonZero;

use hustings_core::Algorithm;
use hustings_sim::{Election, Script, Search};
use rustix::time::{ClockId, clock_gettime};

const ROUNDS: usize = 5;
/// In messages a second.
const RATE_TARGET: u128 = 5_000_000;

/// Processor time, in microseconds. All the work is on one thread and waits for nothing, so this
/// is the time that it takes on a core of its own.
fn clock() -> u128 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    std::time::Duration::try_from(time).expect("a time after the start").as_micros()
}

/// The messages that `work` simulates, and its median time in microseconds.
fn measure(work: impl Fn() -> u64) -> (u128, u128) {
    let mut rounds = [(); ROUNDS].map(|()| {
        let start = clock();
        (work().into(), (clock() - start).max(1))
    });
    rounds.sort_unstable();
    rounds[ROUNDS / 2]
}

fn peak_mib() -> u128 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux reports memory here");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.and_then(|kib| kib.trim().parse::<u128>().ok()).expect("a peak in kB") / 1024
}

fn main() {
    let report = |name: &str, value: u128, unit: &str, target: &str, met: bool| {
        let verdict = if met { "met" } else { "MISSED" };
        println!("{name:<44} {value:>10} {unit:<11} {target:<17} {verdict}");
    };
    let count = |election: &Election| election.count().expect("a valid election").messages.total;

    let worst = Election::after_crash(Algorithm::Bully, 1000);
    let bully = measure(|| count(&worst));
    let (name, peak) = (format!("Bully among 1000, {} messages", bully.0), peak_mib());
    report(&name, bully.1 / 1000, "ms", "under 1000", bully.1 < 1_000_000);
    report(&name, peak, "MiB", "under 200", peak < 200);

    let mut ring = Election::after_crash(Algorithm::ChangRoberts, 1000);
    ring.ids.reverse();
    ring.initiators = ring.live();
    let script: Script =
        "members 5\nbegin\nrepeat 100\ncrash leader\nwait 30s\nrecover all\nwait 30s\nend"
            .parse()
            .expect("a valid script");
    let search = || Search::default().run(0..2000, NonZero::<usize>::MIN, |_| ()).tally.messages;
    for (name, (messages, micros)) in [
        ("count: Bully, worst case", bully),
        ("count: Chang-Roberts, worst case", measure(|| count(&ring))),
        ("play: five whole nodes, 100 crashes", measure(|| script.play().tally.messages)),
        ("explore: whole nodes, random faults", measure(search)),
    ] {
        let rate = messages * 1_000_000 / micros;
        report(name, rate, "messages/s", &format!("at least {RATE_TARGET}"), rate >= RATE_TARGET);
    }
}
