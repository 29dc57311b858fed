//! The settings that the docs show are ones that can be used.

use hustings::Config;

#[test]
fn the_reference_names_every_key_and_its_example_is_sound() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
    let page = std::fs::read_to_string(page).unwrap();
    let example = page.split("```").nth(1).unwrap().trim_start_matches("toml");
    assert_eq!(Config::parse(example, "hustings.toml").unwrap().warnings(), []);

    let tables =
        ["", "[[member]]", "[health]", "[hooks]", "[[floating_ip]]", "[[fence]]", "[watchdog]"];
    for table in tables {
        let error = Config::parse(&format!("{table}\nzzz = 1"), "hustings.toml").unwrap_err();
        for key in error.mend().strip_prefix("use one of: ").unwrap().split(", ") {
            let named = [format!("`{key}`"), format!("[{key}]")];
            assert!(named.iter().any(|name| page.contains(name)), "{table} {key}");
        }
    }
}
