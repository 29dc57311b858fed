//! The checkers of progress, each shown to fail. No planted bug is needed: the nodes are sound,
//! and the checkers are kept from seeing what holds them back.

use std::time::Duration;

use hustings_core::{Health, Planted};

use super::Promise;
use crate::Script;
use crate::script::DiskMode;
use crate::world::{World, nanos};

/// The promises that are broken when `deceive` is done after `script`, and time passes.
fn broken(script: &str, deceive: impl FnOnce(&mut World)) -> Vec<Promise> {
    let script: Script = script.parse().unwrap();
    let mut world = World::new(&script.setup, Planted::default(), false);
    for step in &script.steps {
        assert_eq!(world.act(step), None);
    }
    assert_eq!(world.judge.breaches, []);
    deceive(&mut world);
    world.wait(nanos(Duration::from_mins(2)), None);
    world.judge.breaches.iter().map(|breach| breach.promise).collect()
}

fn seem_healthy(world: &mut World) {
    world.hosts.iter_mut().for_each(|host| host.health = Health::Passing);
}

#[test]
fn a_cluster_that_could_elect_and_does_not_breaks_p3() {
    let script = "members 3\nbegin\nhealth all failing\nwait 9s";
    assert_eq!(broken(script, |_| ()), []);
    assert_eq!(broken(script, seem_healthy), [Promise::P3]);
}

#[test]
fn a_leader_that_lapses_while_it_reaches_a_majority_breaks_p3() {
    let lapse = |world: &mut World| world.hosts[2].clock.set_rate(world.now, 3_000_000);
    let script = "members 3\npreempt never\nbegin\nlatency 90ms\nwait 5s\nexpect leader 3";
    assert_eq!(broken(script, |_| ()), []);
    assert_eq!(broken(script, lapse).first(), Some(&Promise::P3));
}

#[test]
fn a_best_member_that_never_takes_over_breaks_p4() {
    let script =
        "members 3\npreempt 5s\ndamping off\nbegin\nhealth 3 failing\nwait 2s\nexpect leader 2";
    assert_eq!(broken(script, |_| ()), []);
    assert_eq!(broken(script, seem_healthy), [Promise::P4]);
}

#[test]
fn voters_that_never_follow_the_file_break_m5() {
    let unloaded = |world: &mut World| {
        for host in &mut world.hosts {
            host.settings.members[0].role = hustings_core::Role::Contender;
        }
    };
    assert_eq!(broken("members 3\nbegin", unloaded), [Promise::M5]);
}

#[test]
fn a_second_write_before_the_first_is_answered_breaks_the_contract() {
    let busy = |world: &mut World| {
        let disk = &mut world.hosts[0].disk;
        disk.mode = DiskMode::Stalled;
        disk.write(hustings_core::Instant(0), disk.content.unwrap());
        let script: Script = "members 3\nask 1 pause".parse().unwrap();
        world.act(&script.steps[0]);
    };
    assert_eq!(broken("members 3\nbegin", busy), [Promise::Contract]);
}

#[test]
fn a_settle_that_outlasts_the_budget_ends_there() {
    let text = "members 3\npreempt 1h\nbegin\ncrash 3\nsettle\nrecover 3";
    let script: Script = text.parse().unwrap();
    let mut world = World::new(&script.setup, Planted::default(), false);
    for step in &script.steps {
        world.act(step);
    }
    world.budget = world.tally.messages + 1000;
    world.settle();
    assert!(world.is_spent() && world.now < nanos(Duration::from_mins(1)));
}
