//! `hustings sim play`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::Style;
use clap::builder::BoolishValueParser;
use hustings_api::Plain;
use hustings_core::Algorithm;
use hustings_core::textbook::Variant;
use hustings_sim::{Engine, LESSONS, Lesson, NoteKind, Outcome, Script};
use serde::Serialize;
use serde_json::json;

use super::count::Variants;
use super::picture::{self, Pictures};
use super::usage;
use crate::failure::Usage;
use crate::output::{BAD, Format, GOOD, WARN, warn};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 passed, 1 an expectation or a promise failed, 2 a bad script."
)]
pub struct Args {
    /// A file, a lesson's name, or - for stdin; without it, the lessons are listed
    script: Option<PathBuf>,
    /// List the lessons
    #[arg(long, conflicts_with = "script")]
    list: bool,
    /// Print the script, to copy and change, and do not play it
    #[arg(long, requires = "script", conflicts_with_all = ["picture", "switch", "Variants", "json"])]
    source: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    switches: Switches,
    #[command(flatten, next_help_heading = "Options of the textbook engine")]
    variant: Variants,
    #[command(flatten)]
    pictures: Pictures,
    /// Draw from this time on, such as 900ms
    #[arg(long, value_name = "TIME", value_parser = time, requires = "picture")]
    from: Option<Duration>,
    /// Draw up to this time
    #[arg(long, value_name = "TIME", value_parser = time, requires = "picture")]
    to: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "In place of the script's own")]
#[group(id = "switch", requires = "script")]
struct Switches {
    /// bully, ring or chang-roberts
    #[arg(long)]
    algorithm: Option<Algorithm>,
    /// safe, which real members run, or textbook, the algorithm alone
    #[arg(long, conflicts_with = "quorum")]
    engine: Option<Engine>,
    /// Whether a leader needs a majority: on is the safe engine, and off the textbook's
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    quorum: Option<bool>,
    /// Whether a member that keeps failing waits longer to take the lead back
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    damping: Option<bool>,
    /// The seed of latency and loss
    #[arg(long)]
    seed: Option<u64>,
}

#[derive(Serialize)]
struct Report<'a> {
    passed: bool,
    #[serde(flatten)]
    outcome: &'a Outcome,
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok());
    time.ok_or("write a time with its unit, such as 900ms or 2s")
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let Some(path) = &args.script else {
        if args.pictures.paths().next().is_some() {
            return Err(usage("name the script or the lesson to draw").into());
        }
        list(args.format)?;
        return Ok(ExitCode::SUCCESS);
    };
    let text = read(path)?;
    if args.source {
        picture::write(Path::new("-"), &text)?;
        return Ok(ExitCode::SUCCESS);
    }
    let script = text.parse().map_err(|error| Usage(format!("{}, {error}", path.display())))?;
    if let Ok(own) = fs::canonicalize(path)
        && args.pictures.paths().any(|path| fs::canonicalize(path).is_ok_and(|it| it == own))
    {
        return Err(usage("the diagram would overwrite the script; name another file").into());
    }
    let outcome = vary(args.switches.apply(script), args.variant.into())?.play();
    let (from, to) = (args.from.unwrap_or_default(), args.to.unwrap_or(Duration::MAX));
    args.pictures.draw(&outcome.trace, from, to)?;
    if !args.pictures.take_stdout() {
        let report = Report { passed: outcome.passed(), outcome: &outcome };
        args.format.print(&report, story(&outcome))?;
    } else if !outcome.passed() {
        warn(verdict(&outcome));
    }
    if outcome.trace.truncated {
        warn("the run is too long to be recorded in full; all of it was played and checked");
    }
    Ok(if outcome.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Switches {
    fn apply(&self, script: Script) -> Script {
        let script = self.algorithm.into_iter().fold(script, Script::with_algorithm);
        let script = self.engine.into_iter().fold(script, Script::with_engine);
        let script = self.quorum.into_iter().fold(script, Script::with_quorum);
        let script = self.damping.into_iter().fold(script, Script::with_damping);
        self.seed.into_iter().fold(script, Script::with_seed)
    }
}

/// Adds the options that are given to the script's own.
fn vary(script: Script, given: Variant) -> Result<Script, Usage> {
    if given != Variant::default() && script.engine() == Engine::Safe {
        return Err(usage(
            "--best-case, --lowest-wins and --single-timeout are options of the textbook engine; \
             add --engine textbook",
        ));
    }
    let own = script.variant();
    Ok(script.with_variant(Variant {
        best_case: own.best_case || given.best_case,
        lowest_wins: own.lowest_wins || given.lowest_wins,
        single_timeout: own.single_timeout || given.single_timeout,
    }))
}

fn list(format: Format) -> io::Result<()> {
    let entry = |lesson: &Lesson| {
        let Lesson { name, topic, question, .. } = lesson;
        json!({ "name": name, "title": lesson.title(), "topic": topic, "question": question })
    };
    let width = LESSONS.iter().map(|lesson| lesson.name.len()).max().unwrap_or(0);
    let line = |lesson: &Lesson| format!("{:width$}  {}", lesson.name, lesson.title());
    let lines: Vec<_> = LESSONS.iter().map(line).collect();
    format.print(&LESSONS.iter().map(entry).collect::<Vec<_>>(), lines.join("\n"))
}

/// A file goes before a lesson of the same name.
fn read(path: &Path) -> Result<String, Usage> {
    if let Some(lesson) = path.to_str().and_then(Lesson::find).filter(|_| !path.is_file()) {
        return Ok(lesson.text.into());
    }
    let (name, limit, mut bytes) = (path.display(), Script::MAX_BYTES, Vec::new());
    let mut slurp = |source: &mut dyn Read| source.take(limit as u64 + 1).read_to_end(&mut bytes);
    let length = if picture::is_standard(path) {
        slurp(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| slurp(&mut file))
    };
    let problem = match length {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let names: Vec<_> = LESSONS.iter().map(|lesson| lesson.name).collect();
            format!("there is no file or lesson {name}; the lessons are {}", names.join(", "))
        }
        Err(error) => format!("cannot read {name}: {error}"),
        Ok(length) if length > limit => format!("{name} is past the limit of {limit} bytes"),
        Ok(_) => {
            return String::from_utf8(bytes)
                .map_err(|_| Usage(format!("{name} is not UTF-8 text; save it as UTF-8")));
        }
    };
    Err(Usage(problem))
}

fn story(outcome: &Outcome) -> String {
    let trace = &outcome.trace;
    let bold = Style::new().bold();
    let mut lines = Vec::new();
    if !trace.title.is_empty() {
        lines.push(format!("{bold}{}{bold:#}\n", Plain(&trace.title)));
    }
    lines.extend(trace.notes.iter().map(|note| {
        let style = match note.kind {
            NoteKind::Event | NoteKind::Remark => Style::new(),
            NoteKind::Fault => WARN,
            NoteKind::Check => GOOD,
            NoteKind::Breach => BAD,
        };
        format!("{style}{}{style:#}", Plain(&note.to_string()))
    }));
    let style = if outcome.passed() { GOOD } else { BAD };
    lines.push(format!("\n{style}{}{style:#}", Plain(&verdict(outcome))));
    lines.join("\n")
}

fn verdict(outcome: &Outcome) -> String {
    match (outcome.violation(), outcome.unmet.first(), outcome.breaches.first()) {
        (Some(breach), ..) => format!("Failed: {breach}."),
        (None, Some(unmet), _) => format!("Failed: {unmet}."),
        (None, None, Some(breach)) => format!("As the script expects, but {breach}."),
        (None, None, None) => "Passed: every promise was kept and every expectation met.".into(),
    }
}
