//! The grammar of one action or setting.

use hustings_core::{Algorithm, Force, Request, Term};

use super::engine::{ENGINE_VERBS, USE_VERBS, engine, use_line};
use super::print::{BLOWS, HEALTHS};
use super::words::{Parsed, Words};
use super::{Action, Agent, Cable, Change, Cue, DiskMode, Expectation, Fate, Job, Rule, Weather};

pub(super) const CHANGE_VERBS: [&str; 11] = [
    "algorithm",
    "lease",
    "heartbeat",
    "grace",
    "preempt",
    "fence-delay",
    "damping",
    "priority",
    "witness",
    "voters",
    "listed",
];
const CLUSTER_VERBS: [&str; 8] =
    ["members", "ids", "title", "seed", "links", "fence", "drain", "overrun"];
const ACTION_VERBS: &str = "say begin mark wait settle expect repeat end elect notice stand ask reload \
    clock disk job health agent partition isolate cut mend heal latency loss duplicate pass drop \
    hold copy delay narrow deliver grow twin";

pub(super) fn is_setup(word: &str) -> bool {
    CLUSTER_VERBS.contains(&word) || CHANGE_VERBS.contains(&word) || ENGINE_VERBS.contains(&word)
}

fn verbs() -> impl Iterator<Item = &'static str> {
    let blows = BLOWS.into_iter().map(|(name, _)| name);
    let actions = blows.chain(ACTION_VERBS.split(' ')).chain(USE_VERBS);
    actions.chain(CLUSTER_VERBS).chain(CHANGE_VERBS).chain(ENGINE_VERBS)
}

pub(super) fn is_verb(word: &str) -> bool {
    verbs().any(|verb| verb == word)
}

fn unknown(word: &str) -> String {
    let word: String = word.chars().take(40).collect();
    let likeness = |verb: &&str| strsim::jaro_winkler(verb, &word);
    let nearest = verbs().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let mend = match nearest.filter(|verb| likeness(verb) > 0.8) {
        Some(verb) => format!("did you mean `{verb}`?"),
        None => format!("use one of {}", verbs().collect::<Vec<_>>().join(", ")),
    };
    format!("there is no command `{}`; {mend}", word.escape_debug())
}

pub(super) fn change(words: &mut Words<'_>) -> Parsed<Change> {
    Ok(match words.choice(&CHANGE_VERBS.map(|verb| (verb, verb)))? {
        "algorithm" => {
            Change::Algorithm(words.text().parse::<Algorithm>().map_err(|it| it.to_string())?)
        }
        "lease" => Change::Lease(words.duration()?),
        "heartbeat" => Change::Heartbeat(words.duration()?),
        "grace" => Change::Grace(words.duration()?),
        "preempt" if words.eat("never") => Change::Preempt(None),
        "preempt" => Change::Preempt(Some(words.duration()?)),
        "fence-delay" => Change::FenceDelay(words.duration()?),
        "damping" => Change::Damping(words.switch()?),
        "priority" => Change::Priority(words.id()?, words.parse("a priority")?),
        "witness" => Change::Witness(words.id()?),
        "listed" => Change::Listed(words.ids()?),
        _ => Change::Voters(words.ids()?),
    })
}

pub(super) fn action(words: &mut Words<'_>, links: usize) -> Parsed<Action> {
    if let Ok(blow) = words.choice(&BLOWS) {
        return Ok(Action::Host(blow, words.who()?));
    }
    if USE_VERBS.contains(&&*words.peek()) {
        return use_line(words).map(Action::Use);
    }
    Ok(match &*words.word() {
        "say" => Action::Say(words.text()),
        "begin" => Action::Begin,
        "mark" => Action::Mark,
        "wait" => Action::Wait(words.duration()?, cue(words)?),
        "settle" => Action::Settle,
        "expect" => Action::Expect(expectation(words)?),
        "elect" => Action::Ask(words.who()?, Request::Election),
        "notice" => Action::Notice(words.who()?),
        "stand" => Action::Ask(words.who()?, Request::Stand),
        "ask" => Action::Ask(words.who()?, request(words)?),
        "reload" => match (words.who()?, engine(words)?) {
            (who, None) => Action::Reload(who, change(words)?),
            (super::Who::All, Some(engine)) => Action::Switch(engine),
            (_, Some(_)) => {
                return Err("all members run one engine; write `reload all` to change it".into());
            }
        },
        "clock" => Action::Clock(words.group(false)?, words.percent(-50.0..=50.0)?),
        "disk" => Action::Disk(words.who()?, disk(words)?),
        "job" => Action::Job(words.who()?, job(words)?),
        "health" => Action::Health(words.who()?, words.choice(&HEALTHS)?),
        "agent" => Action::Agent(words.who()?, agent(words)?),
        "grow" => Action::Grow(words.group(false)?, words.duration()?),
        "twin" if words.eat("off") => Action::EndTwin,
        "twin" => {
            let id = words.id()?;
            name(words, &["for"])?;
            Action::Twin(id, words.who()?)
        }
        verb => Action::Net(weather(verb, words, links)?),
    })
}

fn weather(verb: &str, words: &mut Words<'_>, links: usize) -> Parsed<Weather> {
    let rule = |fate, words: &mut Words<'_>| -> Parsed<Weather> {
        let count = words.is_number().then(|| words.parse("a number of messages")).transpose()?;
        Ok(Weather::Rule(Rule { fate, count, filter: words.filter()? }))
    };
    Ok(match verb {
        "partition" => {
            let mut sides = vec![words.who()?];
            while words.eat("|") {
                sides.push(words.who()?);
            }
            if sides.len() < 2 {
                return Err("a partition has two sides or more, as in `partition 1 2 | 3`".into());
            }
            Weather::Partition(sides)
        }
        "isolate" => Weather::Isolate(words.who()?),
        "cut" => Weather::Cut(cable(words, links)?),
        "mend" => Weather::Mend(cable(words, links)?),
        "heal" => Weather::Heal,
        "latency" => {
            let first = words.duration()?;
            let second = if words.eat("to") { words.duration()? } else { first };
            if first.max(second) < std::time::Duration::from_micros(1) {
                return Err("the latency must be at least 1us".into());
            }
            Weather::Latency(first.min(second), first.max(second))
        }
        "loss" => Weather::Loss(words.percent(0.0..=100.0)?.unsigned_abs()),
        "duplicate" => Weather::Duplicate(words.percent(0.0..=100.0)?.unsigned_abs()),
        "pass" => rule(Fate::Pass, words)?,
        "drop" => rule(Fate::Drop, words)?,
        "hold" => rule(Fate::Hold, words)?,
        "copy" => rule(Fate::Copy, words)?,
        "delay" => rule(Fate::Delay(words.duration()?), words)?,
        "narrow" => rule(Fate::Narrow(words.duration()?), words)?,
        "deliver" => Weather::Deliver(words.filter()?),
        _ => return Err(unknown(verb)),
    })
}

fn cable(words: &mut Words<'_>, links: usize) -> Parsed<Cable> {
    let arrow = words.has("->");
    let from = words.group(arrow)?;
    let both_ways = !arrow || words.choice(&[("<->", true), ("->", false)])?;
    let to = words.group(arrow)?;
    let link = words.eat("link").then(|| words.parse("a link's number")).transpose()?;
    match link {
        Some(link) if !(1..=links).contains(&link) => {
            Err(format!("there is no link {link}; the set-up says `links {links}`"))
        }
        _ => Ok(Cable { from, to, both_ways, link }),
    }
}

fn cue(words: &mut Words<'_>) -> Parsed<Option<Cue>> {
    if !words.eat("for") {
        return Ok(None);
    }
    Ok(Some(if words.eat("leader") { Cue::Leader } else { Cue::Sent(words.kind()?) }))
}

fn name(words: &mut Words<'_>, names: &[&'static str]) -> Parsed<&'static str> {
    words.choice(&names.iter().map(|&name| (name, name)).collect::<Vec<_>>())
}

fn request(words: &mut Words<'_>) -> Parsed<Request> {
    let names = ["handover", "resign", "pause", "resume", "form", "voters", "floor", "vouch"];
    Ok(match name(words, &names)? {
        "handover" => Request::Handover { to: words.eat("to").then(|| words.id()).transpose()? },
        "resign" => Request::Resign,
        "pause" => Request::Pause,
        "resume" => Request::Resume,
        "form" => Request::Force(Force::Form),
        "voters" => Request::Force(Force::Voters(words.ids()?)),
        "floor" => Request::Force(Force::Floor(Term(words.parse("a term")?))),
        _ => Request::Force(Force::Vouch(words.id()?)),
    })
}

fn disk(words: &mut Words<'_>) -> Parsed<DiskMode> {
    Ok(match name(words, &["ok", "slow", "stalled", "failing"])? {
        "ok" => DiskMode::Ok,
        "slow" => DiskMode::Slow(words.duration()?),
        "stalled" => DiskMode::Stalled,
        _ => DiskMode::Failing,
    })
}

fn job(words: &mut Words<'_>) -> Parsed<Job> {
    Ok(match name(words, &["quick", "slow", "deaf", "stuck"])? {
        "quick" => Job::Quick,
        "slow" => Job::Slow(words.duration()?),
        "deaf" => Job::Deaf,
        _ => Job::Stuck,
    })
}

fn agent(words: &mut Words<'_>) -> Parsed<Agent> {
    Ok(match name(words, &["works", "fails", "late"])? {
        "works" => Agent::Works(words.duration()?),
        "fails" => Agent::Fails(words.duration()?),
        _ => Agent::Late(words.duration()?),
    })
}

fn expectation(words: &mut Words<'_>) -> Parsed<Expectation> {
    if words.is_number() || words.has(" says ") {
        let who = words.who()?;
        name(words, &["says"])?;
        return Ok(Expectation::Says(who, words.text()));
    }
    let names = ["leader", "leaders", "sent", "changes", "voters", "term", "on", "off"];
    Ok(match name(words, &names)? {
        "leader" | "leaders" if words.eat("none") => Expectation::Leaders(Vec::new()),
        "leader" | "leaders" => Expectation::Leaders(words.ids()?),
        "sent" => Expectation::Sent(words.parse("a number of messages")?, words.kind()?),
        "changes" => {
            let least = words.parse("a number of changes")?;
            let most = if words.eat("to") { words.parse("a number of changes")? } else { least };
            Expectation::Changes(least, most)
        }
        "voters" => Expectation::Voters(words.ids()?),
        "term" => {
            name(words, &["above"])?;
            Expectation::Term(words.parse("a term")?)
        }
        power => Expectation::Power(words.ids()?, power == "on"),
    })
}
