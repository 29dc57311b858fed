//! The words of one line, read from left to right. An error says what should have stood there.

use std::str::FromStr;
use std::time::Duration;

use hustings_core::MemberId;

use super::{Filter, KINDS, Who};

/// No wait in a script is longer.
const MAX_DURATION: Duration = Duration::from_hours(24 * 30);
const A_TIME: &str = "a time with its unit, such as 500ms or 2s";

pub(super) type Parsed<T> = Result<T, String>;

pub(super) struct Words<'a> {
    rest: &'a str,
    members: &'a [MemberId],
}

impl<'a> Words<'a> {
    pub fn new(line: &'a str, members: &'a [MemberId]) -> Self {
        Self { rest: line.trim(), members }
    }

    /// The next word, and what follows it. Arrows, bars and commas need no spaces around them.
    fn split(&self) -> (&'a str, &'a str) {
        const SIGNS: [&str; 4] = ["<->", "->", "|", ","];
        let rest = self.rest;
        let sign = |at: usize| SIGNS.into_iter().find(|sign| rest[at..].starts_with(sign));
        let ends = |&(at, letter): &(usize, char)| letter.is_whitespace() || sign(at).is_some();
        let word = || rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
        let (word, rest) = rest.split_at(sign(0).map_or_else(word, str::len));
        (word, rest.trim_start())
    }

    pub fn peek(&self) -> String {
        self.split().0.to_lowercase()
    }

    pub fn word(&mut self) -> String {
        let word = self.peek();
        self.rest = self.split().1;
        word
    }

    /// Takes the next word if it is `word`.
    pub fn eat(&mut self, word: &str) -> bool {
        self.peek() == word && !self.word().is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The rest of the line, as it was typed.
    pub fn text(&mut self) -> String {
        std::mem::take(&mut self.rest).to_owned()
    }

    pub fn wanted(&self, what: &str) -> String {
        match self.split().0 {
            "" => format!("{what} is missing"),
            word => format!("expected {what}, not `{}`", word.escape_debug()),
        }
    }

    pub fn end(&self) -> Parsed<()> {
        if self.is_empty() { Ok(()) } else { Err(self.wanted("the end of the line")) }
    }

    pub fn is_number(&self) -> bool {
        self.rest.starts_with(|letter: char| letter.is_ascii_digit())
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        let value = self.peek().parse().map_err(|_| self.wanted(what))?;
        self.word();
        Ok(value)
    }

    /// One of the named values.
    pub fn choice<T: Clone>(&mut self, choices: &[(&str, T)]) -> Parsed<T> {
        let found = choices.iter().find(|(name, _)| self.eat(name));
        found.map(|(_, value)| value.clone()).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.wanted(&format!("one of {}", names.join(", ")))
        })
    }

    pub fn switch(&mut self) -> Parsed<bool> {
        self.choice(&[("on", true), ("off", false)])
    }

    pub fn duration(&mut self) -> Parsed<Duration> {
        let error = self.wanted(A_TIME);
        self.signed_duration()?.try_into().map_err(|_| error)
    }

    pub fn signed_duration(&mut self) -> Parsed<jiff::SignedDuration> {
        let error = self.wanted(A_TIME);
        let mut text = self.word();
        if text.ends_with(|letter: char| letter.is_ascii_digit()) {
            text += &self.word();
        }
        match text.parse::<jiff::SignedDuration>() {
            Ok(duration) if duration.unsigned_abs() <= MAX_DURATION => Ok(duration),
            Ok(_) => Err(format!("{text} is longer than the limit of 720h")),
            Err(_) => Err(error),
        }
    }

    /// A percentage within `range`, in parts per million.
    pub fn percent(&mut self, range: std::ops::RangeInclusive<f64>) -> Parsed<i32> {
        let error = self.wanted(&format!("a share from {}% to {}%", range.start(), range.end()));
        let word = self.word();
        let number = word.strip_suffix('%').or_else(|| self.eat("%").then_some(&word));
        match number.and_then(|number| number.parse::<f64>().ok()) {
            #[expect(clippy::cast_possible_truncation, reason = "the range is checked")]
            Some(share) if range.contains(&share) => Ok((share * 1e4).round() as i32),
            _ => Err(error),
        }
    }

    pub fn id(&mut self) -> Parsed<MemberId> {
        let id = MemberId(self.parse("a member's id")?);
        if self.members.contains(&id) {
            return Ok(id);
        }
        Err(format!("there is no member {id}; the members are {}", super::print::Ids(self.members)))
    }

    /// Ids with commas between them or, if `spaced`, with spaces too.
    fn list(&mut self, spaced: bool) -> Parsed<Vec<MemberId>> {
        let mut ids = vec![self.id()?];
        while self.eat(",") || (spaced && self.is_number()) {
            ids.push(self.id()?);
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    pub fn ids(&mut self) -> Parsed<Vec<MemberId>> {
        self.list(true)
    }

    pub fn who(&mut self) -> Parsed<Who> {
        self.group(true)
    }

    pub fn group(&mut self, spaced: bool) -> Parsed<Who> {
        if self.is_number() {
            return self.list(spaced).map(Who::Ids);
        }
        let names = [
            ("all", Who::All),
            ("leader", Who::Leader),
            ("followers", Who::Followers),
            ("candidate", Who::Candidate),
        ];
        self.choice(&names).map_err(|_| self.wanted("ids, all, leader, followers or candidate"))
    }

    pub fn kind(&mut self) -> Parsed<&'static str> {
        self.choice(&KINDS.map(|kind| (kind, kind)))
    }

    pub fn filter(&mut self) -> Parsed<Filter> {
        let any = self.eat("any") || ["", "from", "to"].contains(&&*self.peek());
        Ok(Filter {
            kind: if any { None } else { Some(self.kind()?) },
            from: if self.eat("from") { self.who()? } else { Who::All },
            to: if self.eat("to") { self.who()? } else { Who::All },
        })
    }

    /// Whether the rest of the line holds `word`.
    pub fn has(&self, word: &str) -> bool {
        self.rest.to_lowercase().contains(word)
    }
}
