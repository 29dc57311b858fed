//! Diagrams, read back as their viewers read them.

use hustings_core::Algorithm;
use hustings_sim::{Convention, Diagram, Election, LESSONS, Script, Trace};

fn trace(script: &str) -> Trace {
    script.parse::<Script>().unwrap().play().trace
}

/// The texts of a well-formed picture, all of which must start within it.
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let number = |node: roxmltree::Node<'_, '_>, name| node.attribute(name)?.parse::<f64>().ok();
    let texts = document.descendants().filter(|node| node.has_tag_name("text")).map(|node| {
        for (place, size) in [("x", "width"), ("y", "height")] {
            let size = number(document.root_element(), size).unwrap();
            assert!((0.0..size).contains(&number(node, place).unwrap()), "{node:?}");
        }
        node.text().unwrap_or_default().to_owned()
    });
    texts.collect()
}

#[test]
fn each_message_gets_an_arrow() {
    let trace = Election::after_crash(Algorithm::Bully, 6).trace().unwrap();
    let (svg, mermaid) = (Diagram::new(&trace).svg(), Diagram::new(&trace).mermaid());
    assert_eq!((mermaid.matches("->>").count(), mermaid.matches("--xm6").count()), (24, 5));
    assert_eq!(svg.matches("<polygon").count(), 24 + 3, "a head for each arrival and each key");
    for key in ["ELECTION: 15", "OK: 10", "COORDINATOR: 4", "of these, to a dead member: 5"] {
        assert!(texts(&svg).contains(&key.into()), "{key}");
    }
}

#[test]
fn the_legend_counts_as_the_table_does() {
    use Convention::{Delivered, Everyone, Sent, Textbook};
    for algorithm in Algorithm::ALL {
        for convention in [Textbook, Sent, Everyone, Delivered] {
            let election =
                Election { convention, dropped: vec![2], ..Election::after_crash(algorithm, 8) };
            let texts = texts(&Diagram::new(&election.trace().unwrap()).svg());
            let legend = |kind| texts.iter().find_map(|it| it.strip_prefix(kind)?.parse().ok());
            let drawn =
                ["ELECTION: ", "OK: ", "COORDINATOR: "].map(|it| legend(it).unwrap_or(0_u64));
            let table = election.count().unwrap().messages;
            assert_eq!(drawn, [table.election, table.ok, table.coordinator], "{election:?}");
        }
    }
}

#[test]
fn a_rings_election_shows_the_ids_that_it_carries() {
    let trace = Election::after_crash(Algorithm::Ring, 10).trace().unwrap();
    let (texts, mermaid) = (texts(&Diagram::new(&trace).svg()), Diagram::new(&trace).mermaid());
    for (hop, ids) in [("m3->>m4", "1,2,3"), ("m9->>m1", "1,..,9")] {
        assert!(
            texts.contains(&ids.into()) && mermaid.contains(&format!("{hop}: ELECTION {ids}\n"))
        );
    }
}

#[test]
fn every_lesson_is_drawn_under_every_algorithm() {
    for (lesson, algorithm) in LESSONS.iter().flat_map(|it| Algorithm::ALL.map(|a| (it, a))) {
        let trace = lesson.trace(Some(algorithm));
        for shown in ["main", "all", "none"] {
            let svg = Diagram { shown: shown.parse().unwrap(), ..Diagram::new(&trace) }.svg();
            assert_eq!(texts(&svg)[0], lesson.title());
        }
    }
}

#[test]
fn a_scripts_words_stay_text() {
    let words = "</text><script>x</script> & %%{a}%%; m1->>m2";
    let trace = trace(&format!("title {words}\nmembers 2\nsay {words}\nsay a\u{1b}\u{ffff}b"));
    let texts = texts(&Diagram::new(&trace).svg());
    assert_eq!(texts.iter().filter(|&text| text == words).count(), 2);
    let mermaid = Diagram::new(&trace).mermaid().replace("<br/>", " ");
    assert!(!mermaid.contains(['<', '>', '%', '{', '&', '\u{1b}']), "{mermaid}");
    assert!(mermaid.contains("#37;#59; m1-#62;#62;m2\n"), "{mermaid}");
}

#[test]
fn a_window_leaves_out_what_is_outside_it() {
    let trace = trace("members 3\nbegin\ncrash 3\nwait 3s\nrecover 3\nwait 1s");
    let drawn = |window| texts(&Diagram { window, ..Diagram::new(&trace) }.svg());
    let has = |window, text: &str| drawn(window).contains(&text.into());
    assert!(has(0..=2_000_000, "crash 3") && !has(0..=2_000_000, "recover 3"));
    assert!(has(2_000_000..=u64::MAX, "recover 3") && !has(2_000_000..=u64::MAX, "crash 3"));
}

#[test]
fn a_picture_that_is_cut_short_says_so() {
    let trace = Election::after_crash(Algorithm::Bully, 100).trace().unwrap();
    let mermaid = Diagram::new(&trace).mermaid();
    assert_eq!(
        mermaid.lines().filter(|it| it.ends_with("ELECTION") || it.ends_with("OK")).count(),
        400
    );
    assert!(mermaid.ends_with("at its limit of 400 arrows or notes.\n"));
}
