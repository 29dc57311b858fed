//! Any value of any key, in a file that is otherwise sound, is taken or refused at a line.
//!
//! Most changes to a whole file break its syntax, and so never reach the readers of values.

#![no_main]

use hustings::Config;

const EVERY_KEY: &str = include_str!("../../../crates/hustings/tests/fixtures/every_key.toml");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&pick, value)) = bytes.split_first() else { return };
    let Ok(value) = str::from_utf8(value) else { return };
    let mut lines: Vec<_> = EVERY_KEY.lines().collect();
    let Some(line) = lines.get_mut(usize::from(pick)) else { return };
    let Some((key, _)) = line.split_once(" = ") else { return };
    let changed = format!("{key} = {value}");
    *line = &changed;
    if let Err(error) = Config::parse(&lines.join("\n"), "/etc/hustings.toml") {
        assert!(error.line().is_some() && !error.to_string().is_empty(), "{error}");
    }
});
