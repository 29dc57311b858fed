//! Reads a script, a line at a time.

use std::str::FromStr;
use std::time::Duration;

use hustings_core::{Health, MAX_MEMBERS, MAX_VOTERS, MemberId, Request, Settings};

use super::engine::{ENGINE_VERBS, textbook_has_no};
use super::line;
use super::words::{Parsed, Words};
use super::{Action, Blow, Change, DiskMode, Script, Setup, Step, Weather};
use crate::Engine;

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
    /// Whether a member may have come back since the last `settle`, to take the lead after `preempt`.
    returned: bool,
    /// The engine as the steps so far have left it.
    engine: Engine,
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
        if ENGINE_VERBS.contains(&&*verb) {
            return setup.engine_line(&mut words);
        }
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
                setup.set_ring(1..=count)?;
            }
            "ids" => setup.set_ring(ids(&mut words)?)?,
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
            self.setup.check_engine()?;
            self.engine = self.setup.engine;
            // Nobody votes under the textbook engine, but the script may be played on the other.
            let setup = &mut self.setup;
            if self.engine == Engine::Textbook
                && setup.settings().wanted_voters().count() > MAX_VOTERS
            {
                setup.changes.push(Change::Voters(setup.members[..MAX_VOTERS].into()));
            }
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
        let lack = action.as_ref().and_then(Action::textbook_lacks);
        if let Some(lack) = lack.filter(|_| self.engine == Engine::Textbook) {
            return Err(textbook_has_no(lack));
        }
        match &action {
            Some(Action::Reload(_, change)) => self.reload(change)?,
            Some(Action::Switch(engine)) => self.engine = *engine,
            _ => {}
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
        let (senders, preempt) = match self.engine {
            Engine::Safe => (settings.wanted_voters().count(), settings.timing.preempt),
            Engine::Textbook => (1, None),
        };
        let each_beat = 2 * settings.members.len() * senders;
        let messages = |time: Duration| time.as_nanos() * each_beat as u128 / heartbeat.as_nanos();
        for step in self.steps.iter().skip(self.reckoned) {
            let time = match step.action {
                Action::Wait(time, _) => time,
                Action::Begin | Action::Settle => {
                    let preempt = preempt.filter(|_| std::mem::take(&mut self.returned));
                    let cost = preempt.map_or(0, messages);
                    let limit = Script::settle_limit(settings.members.len());
                    if cost > limit.into() {
                        return Err(format!(
                            "to wait out `preempt` here would take about {cost} messages, and the \
                             limit among so many members is {limit}; shorten it, or use `wait`"
                        ));
                    }
                    settings.timing.lease * SETTLE_LEASES + preempt.unwrap_or_default()
                }
                Action::Host(Blow::Recover | Blow::Resume | Blow::Exit, _)
                | Action::Net(Weather::Heal | Weather::Mend(_))
                | Action::Reload(_, Change::Priority(..) | Change::Voters(_) | Change::Listed(_))
                | Action::Ask(_, Request::Resume | Request::Resign | Request::Stand)
                | Action::Health(_, Health::Passing)
                | Action::Disk(_, DiskMode::Ok) => {
                    self.returned = true;
                    continue;
                }
                _ => continue,
            };
            self.messages += messages(time);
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

impl Setup {
    /// Names the members, in ring order.
    fn set_ring(&mut self, ids: impl IntoIterator<Item = u32>) -> Parsed<()> {
        self.ring = ids.into_iter().take(MAX_MEMBERS + 1).map(MemberId).collect();
        self.members.clone_from(&self.ring);
        self.members.sort_unstable();
        if let Some([id, _]) = self.members.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("id {id} is listed twice"));
        }
        if !(1..=MAX_MEMBERS).contains(&self.members.len()) {
            return Err(format!("there may be from 1 to {MAX_MEMBERS} members"));
        }
        Ok(())
    }
}

/// Ids and ranges, which may rise or fall.
fn ids(words: &mut Words<'_>) -> Parsed<impl Iterator<Item = u32> + use<>> {
    let mut ranges = Vec::new();
    while ranges.is_empty() || words.eat(",") || !words.is_empty() {
        let error = words.wanted("an id, or a range such as 0..7");
        let word = words.word();
        let (first, last) = word.split_once("..").unwrap_or((&word, &word));
        let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse()) else { return Err(error) };
        ranges.push((first, last));
    }
    Ok(ranges.into_iter().flat_map(|(first, last)| {
        (0..=first.abs_diff(last)).map(move |by| if first < last { first + by } else { first - by })
    }))
}
