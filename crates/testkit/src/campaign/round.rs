//! One cluster's rounds: faults, a mended majority (P3), and quiet (P4).

use std::collections::BTreeSet;
use std::fmt::Write;
use std::thread::sleep;
use std::time::Duration;

use super::watcher::{Watcher, merge};
use super::{Campaign, Fault, Tally, Usage, Variant};
use crate::{Arbiter, Cgroup, Cluster, Must, Part, Process, Run, check, now, poll};

/// The member whose node is never ended, so that a leak in it has time to show.
pub(super) const VETERAN: u32 = 2;
const ARBITER_HOST: u32 = 100;
const FLOATING_ID: u32 = 200;
const BURST: usize = 14;

/// What this round has done that must be undone.
#[derive(Debug, Default)]
pub(super) struct Damage {
    pub down: BTreeSet<u32>,
    pub wiped: Option<u32>,
    pub voters_changed: bool,
    pub commands: Vec<Process>,
}

/// A cluster under test.
pub(super) struct Subject<'a> {
    pub campaign: &'a Campaign,
    index: usize,
    pub variant: &'a Variant,
    pub lease: Duration,
    pub random: fastrand::Rng,
    pub watcher: Watcher,
    pub damage: Damage,
    pub spare_votes: bool,
    /// Whether an operator's choice may still override rank.
    pub pinned: bool,
    /// Whether the last round had one.
    pub had_slow_member: bool,
    history: Vec<String>,
    /// What has not yet been added to the campaign's tally.
    pub fresh: Tally,
    counted_runs: usize,
    pub arbiter: Option<Arbiter>,
    pub cluster: Cluster,
    _quotas: Vec<Cgroup>,
}

impl<'a> Subject<'a> {
    pub fn new(campaign: &'a Campaign, index: usize) -> Self {
        let variant = &campaign.variants[index];
        let lease = campaign.lease.max(variant.least_lease());
        let mut cluster = Cluster::on_hosts(&campaign.binary, variant.members);
        let preempt = if variant.preempt { "0s" } else { "never" };
        cluster
            .unchecked()
            .set(&format!("lease = '{}ms'\npreempt = '{preempt}'", lease.as_millis()));
        cluster.job(&variant.job(lease));
        if variant.load.is_some() {
            cluster.set(&format!("drain = '{}ms'", lease.as_millis()));
        }
        let arbiter = variant
            .arbiter
            .map(|kind| Arbiter::start(kind, cluster.lan(), ARBITER_HOST, cluster.dir()));
        if let Some(arbiter) = &arbiter {
            cluster.set(&arbiter.settings());
        } else {
            let spare = variant.members + 1;
            cluster.link(variant.link).set(&format!("algorithm = '{}'", variant.algorithm));
            cluster.add_member(spare).set_member(spare, "role = 'contender'");
        }
        let floating = variant.floating_ip.then(|| cluster.lan().ipv4(FLOATING_ID).into());
        if let Some(address) = floating {
            cluster.set(&format!("[[floating_ip]]\naddress = '{address}/24'\ninterface = 'eth0'"));
        }
        if variant.unprivileged {
            cluster.run_as_nobody(&[]);
        }
        let mut quotas = Vec::new();
        for id in cluster.ids() {
            cluster.small_disk(id).stallable_disk(id);
            if let Some(quota) = variant.cpu_quota.map(Cgroup::with_cpu_quota) {
                cluster.start_in(id, &quota);
                quotas.push(quota);
            }
            if let Some(bug) = &campaign.planted {
                cluster.env(id, "HUSTINGS_PLANTED", bug);
            }
        }
        // Otherwise the kernel's retries of ARP, a second apart, would outlast a mended cut.
        cluster.lan().pin_neighbours();
        let members =
            cluster.ids().into_iter().map(|id| (id, cluster.host(id).clone(), cluster.api(id)));
        Self {
            campaign,
            index,
            variant,
            lease,
            random: fastrand::Rng::with_seed(
                campaign.seed.wrapping_mul(1000).wrapping_add(index as u64),
            ),
            watcher: Watcher::start(members.collect(), floating),
            damage: Damage::default(),
            spare_votes: false,
            pinned: false,
            had_slow_member: false,
            history: Vec::new(),
            fresh: Tally::default(),
            counted_runs: 1,
            arbiter,
            cluster,
            _quotas: quotas,
        }
    }

    pub fn start(&mut self) -> Result<(), String> {
        self.cluster.start_all();
        self.wait_until_quiet().map(drop)
    }

    pub fn round(&mut self) -> Result<(), String> {
        self.burst();
        let live = self.check_majority_elects().and_then(|()| self.check_best_leads());
        self.check_safety()?;
        live?;
        self.damage = Damage::default();
        let usage = Usage::of(&self.cluster, VETERAN);
        self.fresh.usage.entry(self.index).or_default().push(usage);
        if usage.zombies == 0 { Ok(()) } else { Err(format!("{VETERAN} has left a zombie")) }
    }

    /// The highest id, which is also the best member.
    pub fn spare(&self) -> u32 {
        *self.cluster.ids().last().must("find the last member")
    }

    fn burst(&mut self) {
        let ids = self.cluster.ids();
        for _ in 0..BURST {
            let fault = Fault::ALL[self.random.usize(..Fault::ALL.len())];
            let (anyone, at_leader) =
                (ids[self.random.usize(..ids.len())], self.random.u8(..3) > 0);
            let leader = self.cluster.recording().latest().map(|run| run.host);
            let id = leader.filter(|_| at_leader).unwrap_or(anyone);
            if !self.allows(fault, id) {
                continue;
            }
            self.note(&format!("{fault:?} {id}"));
            self.load_job(id);
            self.inflict(fault, id);
            *self.fresh.faults.entry(fault).or_default() += 1;
            sleep(self.lease.mul_f64(1.8 * self.random.f64().powi(2)));

            // Faults overlap, but not so many that nobody ever leads.
            if self.random.bool() {
                self.note("heal the network");
                self.cluster.lan().heal();
            }
            for id in &ids {
                if self.random.bool() && !self.is_stopping(*id) {
                    self.note(&format!("mend {id}"));
                    self.mend_member(*id);
                }
            }
        }
    }

    fn is_stopping(&self, id: u32) -> bool {
        self.damage.down.contains(&id) && self.is_running(id)
    }

    /// Mends everything. The best member takes over, or with no take-back the leader stays.
    fn check_best_leads(&mut self) -> Result<(), String> {
        self.note("mend everything");
        self.cluster.lan().heal();
        for id in self.cluster.ids() {
            self.mend_member(id);
        }
        if self.damage.voters_changed {
            self.wait("every member serves", |s| {
                s.cluster.ids().iter().all(|id| s.serves(*id)).then_some(())
            })?;
            self.cluster.reload_all();
        }
        let latest = self.wait_until_quiet()?;
        if !self.variant.preempt {
            return self.check_stays(&latest);
        }
        let best = self.spare();
        if self.pinned && latest.host != best {
            self.note("undo the handover");
            // It is refused while the member backs off, or the leader has yet to hear it.
            self.wait("P4: the best member is handed the lead", |s| {
                let mut order = s.handover(latest.host);
                crate::run(order.args(["--to", &best.to_string()]), "").succeeded().then_some(())
            })?;
        }
        self.pinned = false;
        self.wait("P4: the best member leads", |s| s.cluster.is_settled(best).then_some(()))
    }

    /// A follower that comes back from a cut must not unseat a leader that has its majority.
    fn check_stays(&mut self, job: &Run) -> Result<(), String> {
        let follower = if job.host == self.spare() { 1 } else { self.spare() };
        // A voter that has just been mended may be bound to an old request for a lease.
        sleep(self.lease);
        self.note(&format!("isolate {follower} and let it return"));
        self.cluster.lan().isolate(follower);
        sleep(2 * self.lease);
        self.cluster.lan().heal();
        let latest = self.wait_until_quiet()?;
        if latest.first == job.first {
            return Ok(());
        }
        Err(format!("P3: the return of {follower} unseated {}", job.host))
    }

    /// Waits until all follow one running job's host, with the voters that the file wants.
    fn wait_until_quiet(&self) -> Result<Run, String> {
        let voters = self.variant.members + u32::from(self.spare_votes);
        let voters = serde_json::json!((1..=voters).collect::<Vec<_>>());
        let since = now();
        self.wait("P3: all follow one leader", |s| {
            let job = s
                .cluster
                .recording()
                .latest()
                .filter(|job| job.last > since && job.asked_to_stop.is_none())?;
            let agreed =
                |id: &u32| s.arbiter.is_some() || s.cluster.status(*id)["voters"] == voters;
            (s.cluster.is_settled(job.host) && s.cluster.ids().iter().all(agreed)).then_some(job)
        })
    }

    /// Allows time for the longest back-off, which is 128 leases.
    fn wait<T>(&self, what: &str, probe: impl Fn(&Self) -> Option<T>) -> Result<T, String> {
        let limit = 140 * self.lease + self.campaign.slack;
        let outcome = poll(limit, || {
            let running = self.cluster.running();
            match self.cluster.ids().into_iter().find(|id| !running.contains(id)) {
                Some(id) => Some(Err(format!("the node of {id} exited by itself"))),
                None => probe(self).map(Ok),
            }
        });
        outcome.unwrap_or_else(|| Err(format!("{what}: not within {limit:?}")))
    }

    fn check_safety(&self) -> Result<(), String> {
        let seen = self.watcher.seen();
        if let Some(violation) =
            check(&merge(self.cluster.recording().runs(), &seen.leaderships)).first()
        {
            return Err(format!("{violation}: {violation:?}"));
        }
        match seen.shared_address {
            Some((a, b, time)) => Err(format!("P1: {a} and {b} both held the address at {time:?}")),
            None => Ok(()),
        }
    }

    pub fn add_to(&mut self, tally: &mut Tally) {
        let fresh = std::mem::take(&mut self.fresh);
        for (fault, count) in fresh.faults {
            *tally.faults.entry(fault).or_default() += count;
        }
        tally.slow_rounds += fresh.slow_rounds;
        tally.recoveries.extend(fresh.recoveries);
        tally.usage.entry(self.index).or_default().extend(fresh.usage.into_values().flatten());
        let runs = self.cluster.recording().runs().len();
        tally.failovers += runs - std::mem::replace(&mut self.counted_runs, runs);
        let mut seen = self.watcher.seen();
        tally.answers += std::mem::take(&mut seen.answers);
        tally.sightings += std::mem::take(&mut seen.sightings);
    }

    pub fn note(&mut self, step: &str) {
        let wall = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        self.history.push(format!(
            "{:.3?} (second {:06.3} in the logs) {step}",
            now(),
            wall % 60.0
        ));
    }

    pub fn story(&self) -> String {
        let mut story =
            format!("seed {}, cluster {}: {:?}\n", self.campaign.seed, self.index, self.variant);
        for step in &self.history[self.history.len().saturating_sub(60)..] {
            let _ = writeln!(story, "{step}");
        }
        for id in self.cluster.awake() {
            let _ = writeln!(story, "status of {id}: {}", self.cluster.status(id));
            for pid in self.cluster.pids(id, Part::All) {
                let _ = writeln!(story, "  {:.50}", pid.proc("stat"));
            }
        }
        story + &self.cluster.report(120)
    }
}
