//! Others' text, made safe for a terminal or a log.

use std::fmt::{self, Write};

/// Shows text on one line, with the characters that steer a terminal or reorder text escaped.
#[derive(Clone, Copy, Debug)]
pub struct Plain<'a>(pub &'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                c.escape_default().fmt(f)
            } else {
                f.write_char(c)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_all_else_is_kept() {
        let shown = Plain("a\r\nb\x1b[2J\u{9b}\u{202e} é \"日本\" \\").to_string();
        assert_eq!(shown, r#"a\r\nb\u{1b}[2J\u{9b}\u{202e} é "日本" \"#);
    }
}
