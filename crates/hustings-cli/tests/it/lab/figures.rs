//! The dashboard's benchmark. `scripts/bench-lab.sh` runs it against a release binary.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::{PATIENCE, poll, require};

use super::browser::{Browser, has_browser};
use super::{BINARY, Demo};

/// Times 100 events from the member's own stamp to the frame after the one that draws their line.
const LATENCY: &str = "
    const frame = () => new Promise(requestAnimationFrame);
    const times = [];
    const top = () => document.querySelector('#log li[data-event=election_started]');
    for (let turn = 0; turn < 100; turn++) {
      await new Promise(done => setTimeout(done, 250 + Math.random() * 100));
      const before = top();
      fetch('api/elect/1', { method: 'POST' });
      while (top() === before) await frame();
      const shown = top().querySelector('time').textContent;
      await frame();
      const [hours, minutes, seconds] = shown.split(':').map(Number);
      const now = new Date();
      times.push(now - new Date(now).setHours(hours, minutes, 0, Math.round(seconds * 1000)));
    }
    return times;";

/// The time between frames for 20 s, with a leader killed or restarted every 2 s.
const FRAMES: &str = "
    let turn = 0;
    const faults = setInterval(() => fetch(turn++ % 2 ? 'api/recover/all' : 'api/kill/leader', { method: 'POST' }), 2000);
    const gaps = [];
    let last = await new Promise(requestAnimationFrame);
    for (const end = last + 20000; last < end;) {
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    clearInterval(faults);
    return gaps;";

/// A minute of elections, a handful a second.
const CHURN: &str = "
    for (const end = Date.now() + 60000; Date.now() < end;) {
      for (const path of ['crash/1', 'recover/1', 'elect/2', 'elect/3', 'cut/1/2', 'heal']) await fetch(`api/${path}`, { method: 'POST' });
      await new Promise(done => setTimeout(done, 150));
    }";

fn run(page: &Browser, body: &str) -> Value {
    page.run(&format!("return (async () => {{ {body} }})()"))
}

/// Prints a line of results, and says whether the 95th percentile is within `target`.
fn report(what: &str, mut samples: Vec<f64>, target: f64) -> bool {
    samples.sort_by(f64::total_cmp);
    let [median, high, most] = [50, 95, 100].map(|rank| samples[(samples.len() - 1) * rank / 100]);
    let (count, verdict) = (samples.len(), if high <= target { "met" } else { "MISSED" });
    println!(
        "{what}: median {median:.1} ms, 95th percentile {high:.1}, most {most:.1}, of {count}; \
         target {target}: {verdict}"
    );
    high <= target
}

#[test]
#[ignore = "a benchmark: scripts/bench-lab.sh runs it"]
fn figures() {
    require!(has_browser());
    let binary = std::env::var("HUSTINGS_BINARY").unwrap_or(BINARY.into());
    let first_leader = |_| {
        let began = Instant::now();
        let demo = Demo::spawn(&binary, &[]);
        while !demo.log().contains("I am the coordinator") && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(2));
        }
        began.elapsed().as_secs_f64() * 1e3
    };
    let mut met =
        report("From start to the first leader", (0..10).map(first_leader).collect(), 2000.0);

    let samples = |page: &Browser, body| serde_json::from_value(run(page, body)).unwrap();
    let open = |nodes: u32| {
        let demo = Demo::spawn(&binary, &["--nodes", &nodes.to_string()]);
        poll(PATIENCE, || demo.site.http("GET /"));
        let page = Browser::open(&demo.site.url());
        page.wait_for("#stat-leader b", &format!("Member {nodes}"));
        (page, demo)
    };
    let (page, demo) = open(5);
    met &= report("From an event to the screen", samples(&page, LATENCY), 100.0);

    let chrome =
        |command: &str| page.post("goog/cdp/execute", &json!({ "cmd": command, "params": {} }));
    let mut heaps = Vec::new();
    for minute in 1..=5 {
        run(&page, CHURN);
        chrome("HeapProfiler.collectGarbage");
        let heap = chrome("Runtime.getHeapUsage")["usedSize"].as_u64().unwrap() / 1024;
        let nodes = &chrome("Memory.getDOMCounters")["nodes"];
        let server = demo.process.pid().kib("status", "VmRSS");
        println!(
            "After {minute} min of faults: page heap {heap} KiB, {nodes} DOM nodes, server {server} KiB"
        );
        heaps.push(heap);
    }
    // Every list of the page's is full after three minutes of this.
    let bounded = heaps[4] < heaps[2] * 11 / 10;
    println!(
        "The heap grows by under a tenth in the last 2 min: {}",
        if bounded { "met" } else { "MISSED" }
    );
    drop((page, demo));

    let (page, _demo) = open(25);
    met &= report("Between frames, with 25 members and failovers", samples(&page, FRAMES), 34.0);
    assert!(met && bounded, "a target was missed");
}
