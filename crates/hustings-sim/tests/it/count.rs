//! The textbook's counts, got by running the algorithms.

use std::time::Duration;

use hustings_core::Algorithm::{self, Bully, ChangRoberts, Ring};
use hustings_core::textbook::Variant;
use hustings_core::{Ballot, Field, Instant, MemberId, Nominator, Rank, Seat, Step, Waits};
use hustings_sim::{Comparison, Convention, Count, CountError, Election, Starters};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CONVENTIONS: [Convention; 4] =
    [Convention::Textbook, Convention::Sent, Convention::Everyone, Convention::Delivered];

fn election(algorithm: Algorithm, ids: &[u32], crashed: &[u32], starters: &[u32]) -> Election {
    let [ids, crashed, initiators] =
        [ids, crashed, starters].map(|ids| ids.iter().copied().map(MemberId).collect());
    Election { algorithm, ids, crashed, initiators, ..Election::default() }
}

fn count(algorithm: Algorithm, ids: &[u32], crashed: &[u32], starters: &[u32]) -> Count {
    election(algorithm, ids, crashed, starters).count().unwrap()
}

fn kinds(Count { messages, .. }: Count) -> [u64; 4] {
    [messages.election, messages.ok, messages.coordinator, messages.total]
}

fn rising(nodes: u32) -> Vec<u32> {
    (1..=nodes).collect()
}

fn six_under(convention: Convention) -> [[u64; 4]; 5] {
    [1, 2, 3, 4, 5].map(|starter| {
        let election = Election { convention, ..election(Bully, &rising(6), &[6], &[starter]) };
        let count = election.count().unwrap();
        assert_eq!(count.leader, Some(MemberId(5)));
        kinds(count)
    })
}

#[test]
fn bully_among_six_sends_the_courses_messages() {
    let course = [[15, 10, 4, 29], [10, 6, 4, 20], [6, 3, 4, 13], [3, 1, 4, 8], [1, 0, 4, 5]];
    assert_eq!(six_under(Convention::Textbook), course);
    assert_eq!(six_under(Convention::Sent), course);
}

#[test]
fn announcing_to_everyone_adds_one_coordinator() {
    let course = [[15, 10, 5, 30], [10, 6, 5, 21], [6, 3, 5, 14], [3, 1, 5, 9], [1, 0, 5, 6]];
    assert_eq!(six_under(Convention::Everyone), course);
}

#[test]
fn counting_deliveries_leaves_out_elections_to_the_dead() {
    let course = [[10, 10, 4, 24], [6, 6, 4, 16], [3, 3, 4, 10], [1, 1, 4, 6], [0, 0, 4, 4]];
    assert_eq!(six_under(Convention::Delivered), course);
}

#[test]
fn bully_among_eight_takes_fifteen_messages() {
    let count = count(Bully, &[0, 1, 2, 3, 4, 5, 6, 7], &[7], &[4]);
    assert_eq!((count.leader, kinds(count)), (Some(MemberId(6)), [6, 3, 6, 15]));
}

#[test]
fn bully_among_a_thousand_takes_its_worst_case() {
    let count = Election::after_crash(Bully, 1000).count().unwrap();
    assert_eq!((count.messages.total, count.delays), (998_999, 5));
}

#[test]
fn in_the_best_case_the_second_highest_announces_at_once() {
    let variant = Variant { best_case: true, ..Variant::default() };
    for nodes in [2, 6, 50] {
        let election =
            Election { variant, ..election(Bully, &rising(nodes), &[nodes], &[nodes - 1]) };
        let (count, n) = (election.count().unwrap(), u64::from(nodes));
        assert_eq!((kinds(count), count.delays), ([0, 0, n - 2, n - 2], u64::from(n > 2)));
    }
}

#[test]
fn a_lost_ok_lets_a_lower_member_win_too() {
    let lossless = election(Bully, &rising(4), &[4], &[2]);
    let place = lossless.trace().unwrap().messages.iter().position(|it| it.kind == "ok").unwrap();
    let trace = Election { dropped: vec![place], ..lossless }.trace().unwrap();
    let winners = trace.notes.iter().filter(|note| note.text == "I win").map(|note| note.member);
    assert_eq!(winners.flatten().map(|id| id.0).collect::<Vec<_>>(), [2, 3]);
    assert!(trace.messages[place].lost && !trace.messages[place].dead);
}

/// A lost hop makes its sender skip a live member. It must ask again when that one's id comes round.
#[test]
fn a_ring_that_has_skipped_its_highest_member_still_elects_it() {
    let ring = election(ChangRoberts, &[6, 5, 8, 7, 3, 1], &[8, 7], &[3, 6]);
    let count = Election { dropped: vec![8, 21, 27], ..ring }.count().unwrap();
    assert_eq!(count.leader, Some(MemberId(6)));
}

/// Each ELECTION goes to a nominator that has forgotten the election that it is in.
#[test]
fn a_bully_that_joins_every_election_is_exponential() {
    let seat = |id| Seat { rank: Rank { priority: 0, id: MemberId(id) }, open: true };
    let seats: Vec<_> = (0..12).map(seat).collect();
    let waits = Waits { answer: Duration::from_secs(1), result: Duration::from_secs(2) };
    let field = |own| Field { seats: &seats, own, waits, now: Instant(0) };
    let (mut steps, mut total) = (Vec::new(), 0);
    Nominator::new(Bully).start(&field(0), &mut steps);
    while let Some(step) = steps.pop() {
        let Step::Send(MemberId(to), ballot) = step else { continue };
        total += 1;
        if ballot == Ballot::Election && to != 11 {
            let field = field(to as usize);
            Nominator::new(Bully).handle_ballot(MemberId(0), ballot, &field, &mut steps);
        }
    }
    let sound = Election::after_crash(Bully, 12).count().unwrap().messages;
    assert_eq!((total + sound.coordinator, sound.total), (3080, 131));
}

#[test]
fn one_chang_roberts_starter_costs_between_the_best_and_the_worst() {
    for (nodes, best, worst) in [(5, 10, 14), (8, 16, 23)] {
        let total = |starter| count(ChangRoberts, &rising(nodes), &[], &[starter]).messages.total;
        let totals: Vec<_> = (1..=nodes).rev().map(total).collect();
        assert_eq!(totals, (best..=worst).collect::<Vec<_>>());
    }
}

/// Visits each order of the ids from `fixed` on.
fn each_order(ids: &mut [u32], fixed: usize, visit: &mut impl FnMut(&[u32])) {
    if fixed == ids.len() {
        return visit(ids);
    }
    for other in fixed..ids.len() {
        ids.swap(fixed, other);
        each_order(ids, fixed + 1, visit);
        ids.swap(fixed, other);
    }
}

#[test]
fn chang_roberts_averages_n_times_the_harmonic_number_over_all_rings() {
    let means = [(3, 1), (11, 2), (25, 3), (137, 12), (147, 10), (363, 20), (761, 35)];
    for (nodes, (numerator, denominator)) in (2..=8).zip(means) {
        let mut costs = Vec::new();
        // Turning a ring changes nothing, so the first id stays where it is.
        each_order(&mut rising(nodes), 1, &mut |ids| {
            costs.push(count(ChangRoberts, ids, &[], ids).messages.election);
        });
        let (n, orders, sum) = (u64::from(nodes), costs.len() as u64, costs.iter().sum::<u64>());
        assert_eq!(orders, (1..n).product());
        assert_eq!(sum * denominator, orders * numerator, "the mean among {n}");
        assert_eq!(sum, (1..=n).map(|k| orders * n / k).sum(), "n * H(n) among {n}");
        assert_eq!(costs.iter().min(), Some(&(2 * n - 1)));
        assert_eq!(costs.iter().max(), Some(&(n * (n + 1) / 2)));
    }
}

#[test]
fn rings_report_tries_at_dead_successors_and_acks_apart() {
    for (algorithm, election) in [(Ring, 4), (ChangRoberts, 7)] {
        let count = count(algorithm, &[3, 32, 80, 90, 5, 6, 12], &[80, 90, 12], &[5]);
        assert_eq!(
            (count.leader, kinds(count)),
            (Some(MemberId(32)), [election, 0, 4, election + 4])
        );
        assert_eq!((count.to_dead, count.acks), (3, election + 4));
    }
}

#[test]
fn a_bad_election_is_refused_with_its_cause() {
    let error =
        |ids, crashed, starters| election(Ring, ids, crashed, starters).count().unwrap_err();
    let (many, heavy) = (rising(2001), rising(2000));
    assert_eq!(error(&[1, 2, 1], &[], &[1]), CountError::Duplicate(MemberId(1)));
    assert_eq!(error(&[1, 2], &[3], &[1]), CountError::Unknown(MemberId(3)));
    assert_eq!(error(&[1, 2], &[2], &[2]), CountError::DeadInitiator(MemberId(2)));
    assert_eq!(error(&[1, 2], &[], &[]), CountError::NoInitiator);
    assert_eq!(error(&many, &[], &[1]), CountError::TooMany { count: 2001, limit: 2000 });
    std::assert_matches!(error(&heavy, &[], &heavy), CountError::TooHeavy(_));
}

#[test]
fn a_comparison_counts_each_algorithm_on_the_same_faults() {
    let (starters, convention) = (Starters::All, Convention::Textbook);
    let comparison = Comparison {
        sizes: vec![9, 6, 9],
        down: 1,
        starters,
        falling: true,
        convention,
        variant: Variant::default(),
    };
    let rows = comparison.run().unwrap().rows;
    let totals: Vec<_> = rows.iter().map(|row| (row.nodes, row.count.messages.total)).collect();
    assert_eq!(totals, [(6, 29), (6, 50), (6, 20), (9, 71), (9, 128), (9, 44)]);
}

/// A ring in any order, those of it that are dead, and starters. Two live, and one of them starts.
fn faults() -> impl Strategy<Value = (Vec<u32>, Vec<u32>, Vec<u32>)> {
    let ids = prop::collection::btree_set(0..200_u32, 2..30);
    let shuffled = ids.prop_map(Vec::from_iter).prop_shuffle();
    (shuffled, prop::collection::vec(0..3, 28), any::<usize>()).prop_map(
        |(mut ids, fates, turn)| {
            let fated =
                |fate| ids[2..].iter().zip(&fates).filter(move |it| *it.1 == fate).map(|it| *it.0);
            let (crashed, starters) = (fated(0).collect(), fated(1).chain([ids[0]]).collect());
            let turn = turn % ids.len();
            ids.rotate_left(turn);
            (ids, crashed, starters)
        },
    )
}

fn variants() -> impl Strategy<Value = Variant> {
    any::<[bool; 3]>().prop_map(|[best_case, lowest_wins, single_timeout]| Variant {
        best_case,
        lowest_wins,
        single_timeout,
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1982),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn bully_keeps_to_its_formula(nodes in 2..80_u32, pick: u32) {
        let starter = 1 + pick % (nodes - 1);
        let (n, above) = (u64::from(nodes), u64::from(nodes - starter));
        prop_assert_eq!(
            kinds(count(Bully, &rising(nodes), &[nodes], &[starter])),
            [above * (above + 1) / 2, above * (above - 1) / 2, n - 2, above * above + n - 2]
        );
        prop_assert_eq!(count(Bully, &rising(nodes), &[nodes], &[1]).messages.total, n * n - n - 1);
    }

    #[test]
    fn ring_takes_two_laps_for_each_starter((ids, crashed, starters) in faults()) {
        let count = count(Ring, &ids, &crashed, &starters);
        let (n, laps) = ((ids.len() - crashed.len()) as u64, starters.len() as u64);
        prop_assert_eq!(kinds(count), [laps * n, 0, laps * n, 2 * laps * n]);
        prop_assert_eq!(count.ids_carried, laps * n * (n + 1) / 2);
    }

    #[test]
    fn chang_roberts_is_best_rising_and_worst_falling(nodes in 2..80_u32) {
        let (n, up, down) = (u64::from(nodes), rising(nodes), (1..=nodes).rev().collect::<Vec<_>>());
        prop_assert_eq!(count(ChangRoberts, &up, &[], &up).messages.election, 2 * n - 1);
        prop_assert_eq!(count(ChangRoberts, &down, &[], &up).messages.election, n * (n + 1) / 2);
        prop_assert_eq!(count(ChangRoberts, &up, &[], &[nodes]).messages.total, 2 * n);
        prop_assert_eq!(count(ChangRoberts, &up, &[], &[1]).messages.total, 3 * n - 1);
    }

    #[test]
    fn dead_members_add_nothing_to_what_chang_roberts_delivers((ids, crashed, starters) in faults()) {
        let live: Vec<_> = ids.iter().copied().filter(|id| !crashed.contains(id)).collect();
        let (with, without) = (count(ChangRoberts, &ids, &crashed, &live), count(ChangRoberts, &live, &[], &live));
        prop_assert_eq!(with.messages, without.messages);
        let announced = count(ChangRoberts, &ids, &crashed, &starters).messages.coordinator;
        prop_assert_eq!(announced, live.len() as u64);
    }

    #[test]
    fn all_agree_on_the_highest_live_member((ids, crashed, starters) in faults()) {
        for algorithm in Algorithm::ALL {
            let election = election(algorithm, &ids, &crashed, &starters);
            prop_assert_eq!(election.count()?.leader, election.live().into_iter().max());
        }
    }

    #[test]
    fn the_lowest_wins_at_the_cost_of_the_mirrored_election((ids, crashed, starters) in faults()) {
        let mirror = |ids: &[u32]| ids.iter().map(|id| 200 - id).collect::<Vec<_>>();
        let variant = Variant { lowest_wins: true, ..Variant::default() };
        for algorithm in Algorithm::ALL {
            let lowest = Election { variant, ..election(algorithm, &ids, &crashed, &starters) };
            let mirrored = count(algorithm, &mirror(&ids), &mirror(&crashed), &mirror(&starters));
            prop_assert_eq!(lowest.count()?.leader, lowest.live().into_iter().min());
            prop_assert_eq!(lowest.count()?.messages, mirrored.messages);
        }
    }

    #[test]
    fn an_election_ends_whatever_is_lost(
        (ids, crashed, starters) in faults(),
        variant in variants(),
        dropped in prop::collection::vec(0..120_usize, 0..40),
    ) {
        for algorithm in Algorithm::ALL {
            let dropped = dropped.clone();
            let lossy = Election { variant, dropped, ..election(algorithm, &ids, &crashed, &starters) };
            prop_assert!(lossy.count()?.delays < 5000);
        }
    }

    #[test]
    fn a_formula_that_is_shown_equals_the_count((ids, crashed, starters) in faults(), variant in variants()) {
        let top = ids.iter().copied().max_by_key(|&id| variant.rank(MemberId(id)));
        let top = Vec::from_iter(top.filter(|&top| top != starters[0]));
        for (algorithm, convention) in Algorithm::ALL.into_iter().flat_map(|a| CONVENTIONS.map(|c| (a, c))) {
            for crashed in [&crashed, &top, &Vec::new()] {
                let election = Election { convention, variant, ..election(algorithm, &ids, crashed, &starters[..1]) };
                if let Some(formula) = election.formula() {
                    prop_assert_eq!(formula.value, election.count()?.messages.total, "{:?}", election);
                }
            }
        }
    }
}
