//! Any text is settings, or an error that can be shown and holds no key. So for a key file.

#![no_main]

use hustings::{Config, Keys};

fn parse(text: &str) -> Option<Config> {
    let shown = |error| {
        let shown = format!("{error}\n{error:#}");
        assert!(shown.split(|c: char| !c.is_ascii_hexdigit()).all(|run| run.len() < 64), "{shown}");
    };
    Config::parse(text, "/etc/hustings.toml").map_err(shown).ok()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (config, keys) = (parse(text), text.parse::<Keys>().ok());
    if !text.contains('\r') {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!((parse(&windows), windows.parse().ok()), (config, keys));
    }
});
