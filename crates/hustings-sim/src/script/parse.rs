//! Reads a script, a line at a time.

use std::str::FromStr;
use std::time::Duration;

use hustings_core::{MAX_MEMBERS, MemberId, Settings};

use super::line;
use super::words::{Parsed, Words};
use super::{Action, Change, Script, Setup, Step};

/// The most separate networks.
const MAX_LINKS: usize = 4;
/// The most leases that one `settle` is reckoned to take.
const SETTLE_LEASES: u32 = 10;

/// What is wrong with a script, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}\n{line:>5} | {text}")]
pub struct ScriptError {
    /// The number of the line, from 1.
    pub line: usize,
    /// The line, cut short if it is long.
    pub text: String,
    /// The fault and its mend.
    pub problem: String,
}

#[derive(Default)]
struct Parser {
    setup: Setup,
    steps: Vec<Step>,
    /// Each open `repeat`: its line, its first step and its count.
    loops: Vec<(usize, usize, usize)>,
    /// The file as reloads have left it, once the body has begun.
    settings: Option<Settings>,
    /// The shortest heartbeat in any file so far.
    heartbeat: Option<Duration>,
    /// How many steps `messages` covers.
    reckoned: usize,
    messages: u128,
}

impl FromStr for Script {
    type Err = ScriptError;

    fn from_str(text: &str) -> Result<Self, ScriptError> {
        let text = text.trim_prefix('\u{feff}');
        let error = |line: usize, problem: String| {
            let shown = text.lines().nth(line - 1).unwrap_or_default().trim().chars();
            let text = shown.filter(|letter| !letter.is_control()).take(100).collect();
            ScriptError { line, text, problem }
        };
        if text.len() > Self::MAX_BYTES {
            return Err(error(1, "the script is longer than the limit of 1 MiB".into()));
        }
        if let Some(index) = text.lines().position(|line| line.trim_end().contains('\r')) {
            return Err(error(
                index + 1,
                "a line ends in a bare CR; save it with LF or CRLF".into(),
            ));
        }
        let mut parser = Parser::default();
        let mut last_setup = 1;
        for (line, number) in text.lines().zip(1..) {
            let verb = Words::new(line, &[]).peek();
            let is_text = verb == "say" || verb == "title";
            let line = if is_text { line } else { line.split('#').next().unwrap_or_default() };
            if line.trim().is_empty() {
                continue;
            }
            if line::is_setup(&verb) {
                last_setup = number;
                parser.setup_line(line).map_err(|problem| error(number, problem))?;
            } else {
                let action =
                    parser.action(line, number).map_err(|problem| error(number, problem))?;
                parser.close_setup().map_err(|problem| error(last_setup, problem))?;
                parser.push(action, number).map_err(|problem| error(number, problem))?;
            }
        }
        parser.close_setup().map_err(|problem| error(last_setup, problem))?;
        if let Some(&(line, ..)) = parser.loops.last() {
            return Err(error(line, "this `repeat` has no `end`".into()));
        }
        Ok(Self { setup: parser.setup, steps: parser.steps })
    }
}

fn no_members() -> String {
    "name the members first, as in `members 5` or `ids 0..7`".into()
}

impl Parser {
    fn setup_line(&mut self, line: &str) -> Parsed<()> {
        let members = self.setup.members.clone();
        let mut words = Words::new(line, &members);
        let verb = words.peek();
        if self.settings.is_some() {
            return Err(format!(
                "`{verb}` sets the cluster up, so it goes before the first action; \
                 `reload all ...` changes a setting later"
            ));
        }
        let setup = &mut self.setup;
        if line::CHANGE_VERBS.contains(&&*verb) {
            if members.is_empty() && ["priority", "witness", "voters", "listed"].contains(&&*verb) {
                return Err(no_members());
            }
            setup.changes.push(line::change(&mut words)?);
            return words.end();
        }
        match &*words.word() {
            "members" | "ids" if !members.is_empty() => {
                return Err("the members are already named".into());
            }
            "members" => {
                let count: u32 = words.parse("the number of members")?;
                words.end().map_err(|error| error + "; `ids` takes a list")?;
                setup.members = members_from(1..=count)?;
            }
            "ids" => setup.members = ids(&mut words)?,
            "title" => setup.title = words.text(),
            "seed" => setup.seed = words.parse("a whole number")?,
            "links" => setup.links = words.parse("the number of links")?,
            "fence" => setup.fence = words.switch()?,
            "drain" => setup.drain = words.duration()?,
            _ => setup.overrun = words.duration()?,
        }
        if !(1..=MAX_LINKS).contains(&setup.links) {
            return Err(format!("there may be from 1 to {MAX_LINKS} links"));
        }
        words.end()
    }

    fn close_setup(&mut self) -> Parsed<()> {
        if self.setup.members.is_empty() {
            return Err(no_members());
        }
        if self.settings.is_none() {
            self.adopt(self.setup.settings())?;
        }
        Ok(())
    }

    fn adopt(&mut self, settings: Settings) -> Parsed<()> {
        settings.check().map_err(|error| match error {
            hustings_core::SettingsError::TooManyVoters(count) => {
                format!("{count} members would vote, and the limit is 9; add `voters 1 2 3`")
            }
            error => error.to_string(),
        })?;
        let heartbeat = settings.timing.heartbeat;
        self.heartbeat = Some(self.heartbeat.map_or(heartbeat, |known| known.min(heartbeat)));
        self.settings = Some(settings);
        Ok(())
    }

    /// The line's action; none for `repeat` and `end`, which are carried out here.
    fn action(&mut self, line: &str, number: usize) -> Parsed<Option<Action>> {
        let mut words = Words::new(line, &self.setup.members);
        let action = if words.eat("repeat") {
            self.loops.push((number, self.steps.len(), words.parse("how many times")?));
            None
        } else if words.eat("end") {
            let (_, first, times) = self.loops.pop().ok_or("this `end` has no `repeat`")?;
            let length = (self.steps.len() - first).saturating_mul(times).saturating_add(first);
            if length > Script::MAX_STEPS {
                return Err(too_many_steps());
            }
            let body = self.steps.split_off(first);
            self.steps.extend(body.iter().cycle().take(length - first).cloned());
            None
        } else if self.setup.members.is_empty() && line::is_verb(&words.peek()) {
            return Err(no_members());
        } else {
            Some(line::action(&mut words, self.setup.links)?)
        };
        words.end().map(|()| action)
    }

    fn push(&mut self, action: Option<Action>, line: usize) -> Parsed<()> {
        if let Some(Action::Reload(_, change)) = &action {
            self.reload(change)?;
        }
        self.steps.extend(action.map(|action| Step { line, action }));
        if self.steps.len() > Script::MAX_STEPS {
            return Err(too_many_steps());
        }
        self.reckon()
    }

    fn reload(&mut self, change: &Change) -> Parsed<()> {
        let mut settings = self.settings.clone().ok_or_else(no_members)?;
        change.apply(&mut settings);
        self.adopt(settings)
    }

    /// Adds up the traffic of the newest waits, so that an endless script is refused unplayed.
    fn reckon(&mut self) -> Parsed<()> {
        let (Some(settings), Some(heartbeat)) = (&self.settings, self.heartbeat) else {
            return Ok(());
        };
        let each_beat = 2 * settings.members.len() * settings.wanted_voters().count();
        for step in self.steps.iter().skip(self.reckoned) {
            let time = match step.action {
                Action::Wait(time, _) => time,
                Action::Begin | Action::Settle => settings.timing.lease * SETTLE_LEASES,
                _ => continue,
            };
            self.messages += time.as_nanos() * each_beat as u128 / heartbeat.as_nanos();
        }
        self.reckoned = self.steps.len();
        if self.messages > Script::MAX_MESSAGES.into() {
            return Err(format!(
                "the waits so far would take about {} messages, and the limit is {}; \
                 wait less, or use a longer lease or fewer members",
                self.messages,
                Script::MAX_MESSAGES
            ));
        }
        Ok(())
    }
}

fn too_many_steps() -> String {
    format!("the script would have more than the limit of {} steps", Script::MAX_STEPS)
}

fn members_from(ids: impl IntoIterator<Item = u32>) -> Parsed<Vec<MemberId>> {
    let mut members: Vec<_> = ids.into_iter().take(MAX_MEMBERS + 1).map(MemberId).collect();
    members.sort_unstable();
    if let Some([id, _]) = members.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(format!("id {id} is listed twice"));
    }
    if !(1..=MAX_MEMBERS).contains(&members.len()) {
        return Err(format!("there may be from 1 to {MAX_MEMBERS} members"));
    }
    Ok(members)
}

fn ids(words: &mut Words<'_>) -> Parsed<Vec<MemberId>> {
    let mut ranges = Vec::new();
    while ranges.is_empty() || words.eat(",") || !words.is_empty() {
        let error = words.wanted("an id, or a range such as 0..7");
        let word = words.word();
        let (first, last) = word.split_once("..").unwrap_or((&word, &word));
        let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse()) else { return Err(error) };
        if first > last {
            return Err(format!("the range {word} is empty; write {last}..{first}"));
        }
        ranges.push(first..=last);
    }
    members_from(ranges.into_iter().flatten())
}
