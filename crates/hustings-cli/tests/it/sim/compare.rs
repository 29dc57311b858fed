//! `sim compare`.

use super::{assert_refused, sim};

#[test]
fn csv_and_json_hold_what_count_counts() {
    let (csv, json) =
        (sim("compare --nodes 6 --csv").stdout, sim("compare --nodes 6 --json").json());
    let lines: Vec<_> = csv.lines().collect();
    assert_eq!(lines[0], "nodes,algorithm,election,ok,coordinator,messages,bytes,delays");
    assert_eq!(lines.len(), 4);
    let starts = ["6,bully,15,10,4,29,", "6,ring,5,0,5,10,", "6,chang-roberts,9,0,5,14,"];
    for (index, start) in starts.into_iter().enumerate() {
        let row = &json["rows"][index];
        let algorithm = row["algorithm"].as_str().unwrap();
        let count =
            sim(&format!("count --algorithm {algorithm} --nodes 6 --crash 6 --initiator 1 --json"))
                .json();
        assert_eq!(row["messages"], count["messages"]);
        assert_eq!(lines[index + 1], format!("{start}{},{}", count["bytes"], count["delays"]));
    }
}

#[test]
fn a_plot_of_one_silent_member_has_only_finite_numbers() {
    let svg = sim("compare --nodes 1 --down 0 --svg -").stdout;
    assert!(svg.starts_with("<svg") && svg.ends_with("</svg>\n"), "{svg}");
    assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
}

#[test]
fn impossible_sizes_are_refused() {
    assert_refused(&sim("compare --nodes 4,4000000000"), "the limit here is 2000");
    assert_refused(&sim("compare --nodes 2..500"), "the limit is 100");
    assert_refused(&sim("compare --nodes 8,2 --down 2"), "nobody is left");
}
