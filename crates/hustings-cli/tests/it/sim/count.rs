//! `sim count`.

use serde_json::json;

use super::{assert_refused, sim};

#[test]
fn one_election_is_one_object() {
    let count = sim("count --algorithm bully --nodes 6 --crash 6 --initiator 1 --json").json();
    assert_eq!(count["leader"], 5);
    assert_eq!(count["messages"], json!({"election": 15, "ok": 10, "coordinator": 4, "total": 29}));
    assert_eq!((&count["delays"], &count["formula"]["value"]), (&json!(5), &json!(29)));
}

#[test]
fn with_no_initiator_each_starter_has_a_row_under_each_convention() {
    for (convention, totals) in [
        ("textbook", [29, 20, 13, 8, 5]),
        ("everyone", [30, 21, 14, 9, 6]),
        ("Delivered", [24, 16, 10, 6, 4]),
    ] {
        let rows =
            sim(&format!("count --nodes 6 --crash 6 --convention {convention} --json")).json();
        assert_eq!(rows.as_array().unwrap().len(), 5);
        for (index, total) in totals.into_iter().enumerate() {
            assert_eq!(rows[index]["initiators"], json!([index + 1]));
            assert_eq!(rows[index]["messages"]["total"], total);
            assert_eq!(rows[index]["formula"]["value"], total);
        }
    }
}

#[test]
fn a_list_may_be_written_in_several_ways() {
    let clean =
        sim("count --algorithm chang-roberts --ids 4,3,2,1,0 --crash 3,4 --initiator 0,1,2");
    clean.assert_success();
    for words in [
        "--algorithm Chang_Roberts --ids 4..0 --crash 3-4 --initiator ALL",
        "--algorithm changroberts --ids 4,3-0, --crash 4 --crash 3,4 --initiator 2,2 --initiator 0..1",
    ] {
        assert_eq!(sim(&format!("count {words}")).stdout, clean.stdout, "{words}");
    }
}

#[test]
fn ids_stand_in_ring_order() {
    let elections = |ids| {
        let words = format!("count --algorithm chang-roberts --ids {ids} --initiator all --json");
        sim(&words).json()["messages"]["election"].clone()
    };
    assert_eq!([elections("3,5,32"), elections("3,32,5")], [5, 6]);
}

#[test]
fn the_books_variants_are_offered() {
    for (words, leader, total) in [
        ("--crash 6 --initiator 5 --best-case", Some(5), 4),
        ("--crash 1 --initiator 6 --lowest-wins", Some(2), 29),
        ("--crash 6 --initiator 1 --single-timeout", Some(5), 29),
        ("--crash 6 --initiator 4 --lose 1", None, 5),
    ] {
        let count = sim(&format!("count --nodes 6 {words} --json")).json();
        assert_eq!(
            (&count["leader"], &count["messages"]["total"]),
            (&json!(leader), &json!(total))
        );
    }
    let best = sim("compare --nodes 9 --initiator highest --best-case --json").json();
    assert_eq!([&best["rows"][0]["messages"]["total"], &best["rows"][0]["delays"]], [7, 1]);
}

#[test]
fn a_lone_member_elects_itself_in_silence() {
    for algorithm in ["bully", "ring", "chang-roberts"] {
        let count =
            sim(&format!("count --algorithm {algorithm} --nodes 1 --initiator 1 --json")).json();
        assert_eq!([&count["leader"], &count["messages"]["total"]], [1, 0]);
    }
}

#[test]
fn bad_arguments_and_sizes_past_the_limits_are_refused() {
    for (words, cause) in [
        ("", "--nodes"),
        ("--nodes 0", "--nodes"),
        ("--nodes 3 --ids 1,2", "cannot be used with"),
        ("--nodes 3 --algorithm raft", "use bully, ring or chang-roberts"),
        ("--ids 1,x", "\"x\" is not a whole number"),
        ("--ids 1,2,1", "id 1 is listed twice"),
        ("--nodes 3 --crash 4", "there is no member 4"),
        ("--nodes 3 --crash 3 --initiator 3", "member 3 has crashed"),
        ("--nodes 3 --crash 1..3", "no live member"),
        ("--nodes 3 --svg a.svg", "add --initiator"),
        ("--nodes 4000000000 --initiator 1", "the limit here is 2000"),
        ("--ids 0..4000000000 --initiator 1", "the limit of 2000"),
        ("--nodes 3 --initiator 1 --lose 0", "counts from 1"),
        ("--nodes 3 --initiator 1 --lose 1..101", "the limit is 100"),
        ("--nodes 501", "the limit is 500"),
        ("--nodes 101 --initiator 1 --svg a.svg", "the limit here is 100"),
        ("--nodes 2000 --algorithm ring --initiator all", "fewer members or starters"),
    ] {
        assert_refused(&sim(&format!("count {words}")), cause);
    }
}
