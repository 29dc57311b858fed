//! A short fault campaign. `scripts/bench.sh campaign` runs the long one.

use std::time::Duration;

use testkit::campaign::{Campaign, Tally, Variant};
use testkit::{has_cgroups, has_hosts, require};

use super::{BINARY, LEASE};

fn campaign() -> Campaign {
    Campaign {
        binary: BINARY.into(),
        seed: 1,
        variants: (0..3).map(Variant::mixed).collect(),
        lease: LEASE,
        slack: Duration::from_secs(20),
        faults: 70,
        failovers: 14,
        time_limit: Duration::from_mins(3),
        stop_at_finding: true,
        planted: None,
    }
}

fn assert_no_finding(campaign: &Campaign) -> Tally {
    let tally = campaign.run(|_| {});
    if let Some(finding) = tally.findings.first() {
        panic!("{}\n{}", finding.story, finding.what);
    }
    assert!(tally.total_faults() >= campaign.faults && tally.failovers >= campaign.failovers);
    tally
}

#[test]
fn every_promise_holds_under_random_faults() {
    require!(has_hosts());
    let tally = assert_no_finding(&campaign());
    assert!(tally.answers > 0 && tally.sightings > 0 && tally.slow_rounds > 0);
}

#[test]
fn every_promise_holds_with_unkind_jobs_unprivileged_members_and_cpu_quotas() {
    require!(has_hosts(), has_cgroups());
    let variants = (0..3).map(Variant::unkind).collect();
    assert_no_finding(&Campaign { variants, faults: 20, failovers: 3, ..campaign() });
}

#[test]
#[cfg(feature = "planted")]
fn the_campaign_catches_a_build_that_releases_the_lease_before_its_job_has_stopped() {
    require!(has_hosts());
    let campaign = Campaign {
        variants: vec![Variant::mixed(0)],
        faults: usize::MAX,
        planted: Some("early-release".to_owned()),
        ..campaign()
    };
    let findings = campaign.run(|_| {}).findings;
    assert!(findings.iter().any(|finding| finding.what.starts_with("P1")), "{findings:?}");
}
