//! Long runs and wide clusters.

use hustings_core::Algorithm;
use hustings_sim::SpanState;

use crate::play;

fn passes(script: &str) {
    let outcome = play(script);
    assert!(outcome.passed(), "{:?} {:?} in\n{script}", outcome.breaches, outcome.unmet);
}

#[test]
fn a_top_member_that_restarts_for_an_hour_moves_the_lead_at_most_three_times() {
    for (blow, up) in [("kill", 3), ("stop", 5), ("crash", 7), ("kill", 9)] {
        let times = 3600 / (up + 1);
        passes(&format!(
            "members 3\npreempt 5s\nbegin\nrepeat {times}\n{blow} 3\nwait 1s\nrecover 3\nwait {up}s\nend\n\
             expect changes 1 to 3\nsettle\nexpect leader 3"
        ));
    }
}

#[test]
fn a_day_of_five_percent_loss_causes_no_failover() {
    passes("members 3\nbegin\nloss 5%\nlatency 1ms to 5ms\nwait 24h\nexpect changes 0");
}

#[test]
fn a_last_will_or_a_release_costs_one_delay_and_the_lease_one_round_trip() {
    for (blow, delay_ms) in [("kill", 1), ("kill", 20), ("kill", 100), ("stop", 20), ("stop", 100)]
    {
        for algorithm in Algorithm::ALL {
            let trace = play(&format!(
                "members 5\nalgorithm {algorithm}\nlease 3s\nlatency {delay_ms}ms\nbegin\n\
                 wait 3s\nbegin\n{blow} 5\nwait 3s"
            ))
            .trace;
            let next =
                trace.spans.iter().find(|it| it.state == SpanState::Leading && it.from_us > 0);
            let delays = next.unwrap().from_us / (delay_ms * 1000);
            // A ring's ELECTION first goes once round the four survivors.
            let lap = if algorithm == Algorithm::Bully { 0 } else { 4 };
            assert_eq!(delays, 3 + lap, "{blow} under {algorithm} at {delay_ms} ms");
        }
    }
}

#[test]
fn idle_traffic_grows_as_members_times_voters() {
    let each_heartbeat = |members: u64, voters: u64| {
        let ids: Vec<_> = (1..=voters).map(|id| id.to_string()).collect();
        let setup = format!("members {members}\nvoters {}\nbegin\nwait 2s\n", ids.join(" "));
        let sent = |script: &str| play(script).tally.messages;
        (sent(&format!("{setup}wait 2s")) - sent(&setup)) / 20
    };
    for (members, voters) in [(3, 3), (9, 9), (10, 3), (100, 3), (100, 9)] {
        let sent = each_heartbeat(members, voters);
        // Presence goes both ways between each member and each voter, and the leader.
        let bounds = members * voters / 2..=2 * members * (voters + 2);
        assert!(bounds.contains(&sent), "{sent} for {members} members and {voters} voters");
    }
}
