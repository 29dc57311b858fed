//! Any text is a script that prints as itself, or an error at one of its lines.

#![no_main]

use hustings_sim::Script;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Script>().map(|script| script.to_string()) {
        // A `repeat` is printed written out.
        Ok(printed) if printed.len() > Script::MAX_BYTES => {}
        Ok(printed) => {
            let again = printed.parse::<Script>().map(|script| script.to_string());
            assert_eq!(again, Ok(printed));
        }
        Err(error) => assert!((1..=text.lines().count().max(1)).contains(&error.line), "{error}"),
    }
});
