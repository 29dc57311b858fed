//! Scripts as text that parses to the same script.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use hustings_core::{Force, Health, MemberId, Request};

use super::{
    Action, Agent, Blow, Cable, Change, Cue, DiskMode, Expectation, Fate, Filter, Job, Rule,
    Script, Setup, Use, Weather, Who,
};
use crate::Engine;

pub(super) const BLOWS: [(&str, Blow); 10] = [
    ("crash", Blow::Crash),
    ("kill", Blow::Kill),
    ("stop", Blow::Stop),
    ("wipe", Blow::Wipe),
    ("recover", Blow::Recover),
    ("pause", Blow::Pause),
    ("suspend", Blow::Suspend),
    ("stall", Blow::Stall),
    ("resume", Blow::Resume),
    ("exit", Blow::Exit),
];

pub(super) const HEALTHS: [(&str, Health); 3] =
    [("passing", Health::Passing), ("failing", Health::Failing), ("pending", Health::Pending)];

fn name<T: PartialEq>(names: &[(&'static str, T)], value: &T) -> &'static str {
    names.iter().find(|(_, named)| named == value).map_or("", |&(name, _)| name)
}

const fn switch(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

pub(super) struct Ids<'a>(pub &'a [MemberId]);

impl Display for Ids<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ids: Vec<_> = self.0.iter().map(MemberId::to_string).collect();
        f.write_str(&ids.join(","))
    }
}

/// A duration in the largest unit that divides it.
struct Time(Duration);

impl Display for Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let nanos = self.0.as_nanos();
        let units = [(1_000_000_000, "s"), (1_000_000, "ms"), (1000, "us")];
        let whole = units.into_iter().find(|&(size, _)| nanos.is_multiple_of(size));
        let (size, unit) = whole.unwrap_or((1, "ns"));
        write!(f, "{}{unit}", nanos / size)
    }
}

impl Display for Script {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.setup)?;
        self.steps.iter().try_for_each(|step| writeln!(f, "{}", step.action))
    }
}

impl Display for Setup {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let default = Self::default();
        if !self.title.is_empty() {
            writeln!(f, "title {}", self.title)?;
        }
        match self.ring[..] {
            [MemberId(1), .., MemberId(last)]
                if last as usize == self.ring.len() && self.ring.is_sorted() =>
            {
                writeln!(f, "members {last}")?;
            }
            _ => writeln!(f, "ids {}", Ids(&self.ring))?,
        }
        writeln!(f, "seed {}", self.seed)?;
        if self.engine == Engine::Textbook {
            writeln!(f, "engine {}", self.engine)?;
        }
        match (self.engine, self.classroom == Some(true)) {
            (Engine::Textbook, false) => writeln!(f, "timing default")?,
            (Engine::Safe, true) => writeln!(f, "timing classroom")?,
            _ => {}
        }
        for (name, on) in [
            ("best-case", self.variant.best_case),
            ("lowest-wins", self.variant.lowest_wins),
            ("single-timeout", self.variant.single_timeout),
        ] {
            if on {
                writeln!(f, "{name} on")?;
            }
        }
        for place in &self.dropped {
            writeln!(f, "lose {}", place.saturating_add(1))?;
        }
        if self.links != default.links {
            writeln!(f, "links {}", self.links)?;
        }
        if self.fence {
            writeln!(f, "fence on")?;
        }
        if self.drain != default.drain {
            writeln!(f, "drain {}", Time(self.drain))?;
        }
        if self.overrun != default.overrun {
            writeln!(f, "overrun {}", Time(self.overrun))?;
        }
        self.changes.iter().try_for_each(|change| writeln!(f, "{change}"))
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Algorithm(algorithm) => write!(f, "algorithm {algorithm}"),
            Self::Lease(time) => write!(f, "lease {}", Time(time)),
            Self::Heartbeat(time) => write!(f, "heartbeat {}", Time(time)),
            Self::Grace(time) => write!(f, "grace {}", Time(time)),
            Self::Preempt(Some(time)) => write!(f, "preempt {}", Time(time)),
            Self::Preempt(None) => f.write_str("preempt never"),
            Self::FenceDelay(time) => write!(f, "fence-delay {}", Time(time)),
            Self::Damping(on) => write!(f, "damping {}", switch(on)),
            Self::Priority(id, priority) => write!(f, "priority {id} {priority}"),
            Self::Witness(id) => write!(f, "witness {id}"),
            Self::Voters(ref ids) => write!(f, "voters {}", Ids(ids)),
            Self::Listed(ref ids) => write!(f, "listed {}", Ids(ids)),
        }
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Say(text) => write!(f, "say {text}"),
            Self::Begin => f.write_str("begin"),
            Self::Mark => f.write_str("mark"),
            Self::Wait(time, None) => write!(f, "wait {}", Time(*time)),
            Self::Wait(time, Some(Cue::Leader)) => write!(f, "wait {} for leader", Time(*time)),
            Self::Wait(time, Some(Cue::Sent(kind))) => write!(f, "wait {} for {kind}", Time(*time)),
            Self::Settle => f.write_str("settle"),
            Self::Expect(expectation) => write!(f, "expect {expectation}"),
            Self::Host(blow, who) => write!(f, "{} {who}", name(&BLOWS, blow)),
            Self::Ask(who, request) => ask(f, who, request),
            Self::Reload(who, change) => write!(f, "reload {who} {change}"),
            Self::Clock(who, ppm) => write!(f, "clock {who} {:+}%", f64::from(*ppm) / 1e4),
            Self::Disk(who, DiskMode::Ok) => write!(f, "disk {who} ok"),
            Self::Disk(who, DiskMode::Slow(time)) => write!(f, "disk {who} slow {}", Time(*time)),
            Self::Disk(who, DiskMode::Stalled) => write!(f, "disk {who} stalled"),
            Self::Disk(who, DiskMode::Failing) => write!(f, "disk {who} failing"),
            Self::Job(who, Job::Quick) => write!(f, "job {who} quick"),
            Self::Job(who, Job::Slow(time)) => write!(f, "job {who} slow {}", Time(*time)),
            Self::Job(who, Job::Deaf) => write!(f, "job {who} deaf"),
            Self::Job(who, Job::Stuck) => write!(f, "job {who} stuck"),
            Self::Health(who, health) => write!(f, "health {who} {}", name(&HEALTHS, health)),
            Self::Agent(who, Agent::Works(time)) => write!(f, "agent {who} works {}", Time(*time)),
            Self::Agent(who, Agent::Fails(time)) => write!(f, "agent {who} fails {}", Time(*time)),
            Self::Agent(who, Agent::Late(time)) => write!(f, "agent {who} late {}", Time(*time)),
            Self::Grow(who, time) => write!(f, "grow {who} {}", Time(*time)),
            Self::Twin(id, who) => write!(f, "twin {id} for {who}"),
            Self::EndTwin => f.write_str("twin off"),
            Self::Net(weather) => weather.fmt(f),
            Self::Notice(who) => write!(f, "notice {who}"),
            Self::Switch(engine) => write!(f, "reload all engine {engine}"),
            Self::Use(action) => action.fmt(f),
        }
    }
}

impl Display for Use {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lock(who) => write!(f, "lock {who}"),
            Self::Unlock(who) => write!(f, "unlock {who}"),
            Self::Write(who, value) => write!(f, "write {who} {value}"),
            Self::Read(who) => write!(f, "read {who}"),
            Self::Store { fenced } => {
                write!(f, "store {}", if *fenced { "fenced" } else { "plain" })
            }
            Self::Offset(who, nanos) => {
                let time = Time(Duration::from_nanos_u128(nanos.unsigned_abs()));
                write!(f, "offset {who} {}{time}", if *nanos < 0 { '-' } else { '+' })
            }
            Self::Sync => f.write_str("sync"),
        }
    }
}

fn ask(f: &mut Formatter<'_>, who: &Who, request: &Request) -> fmt::Result {
    match request {
        Request::Election => write!(f, "elect {who}"),
        Request::Stand => write!(f, "stand {who}"),
        Request::Shutdown => write!(f, "stop {who}"),
        Request::Handover { to: None } => write!(f, "ask {who} handover"),
        Request::Handover { to: Some(to) } => write!(f, "ask {who} handover to {to}"),
        Request::Resign => write!(f, "ask {who} resign"),
        Request::Pause => write!(f, "ask {who} pause"),
        Request::Resume => write!(f, "ask {who} resume"),
        Request::Force(Force::Form) => write!(f, "ask {who} form"),
        Request::Force(Force::Voters(ids)) => write!(f, "ask {who} voters {}", Ids(ids)),
        Request::Force(Force::Floor(term)) => write!(f, "ask {who} floor {term}"),
        Request::Force(Force::Vouch(id)) => write!(f, "ask {who} vouch {id}"),
    }
}

impl Display for Weather {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Partition(sides) => {
                let sides: Vec<_> = sides.iter().map(Who::to_string).collect();
                write!(f, "partition {}", sides.join(" | "))
            }
            Self::Isolate(who) => write!(f, "isolate {who}"),
            Self::Cut(cable) => write!(f, "cut {cable}"),
            Self::Mend(cable) => write!(f, "mend {cable}"),
            Self::Heal => f.write_str("heal"),
            Self::Latency(least, most) if least == most => write!(f, "latency {}", Time(*most)),
            Self::Latency(least, most) => write!(f, "latency {} to {}", Time(*least), Time(*most)),
            Self::Loss(ppm) => write!(f, "loss {}%", f64::from(*ppm) / 1e4),
            Self::Duplicate(ppm) => write!(f, "duplicate {}%", f64::from(*ppm) / 1e4),
            Self::Rule(rule) => rule.fmt(f),
            Self::Deliver(filter) => write!(f, "deliver {filter}"),
        }
    }
}

impl Display for Cable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.from, if self.both_ways { "<->" } else { "->" }, self.to)?;
        self.link.map_or(Ok(()), |link| write!(f, " link {link}"))
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.fate {
            Fate::Pass => f.write_str("pass ")?,
            Fate::Drop => f.write_str("drop ")?,
            Fate::Hold => f.write_str("hold ")?,
            Fate::Copy => f.write_str("copy ")?,
            Fate::Delay(time) => write!(f, "delay {} ", Time(time))?,
            Fate::Narrow(time) => write!(f, "narrow {} ", Time(time))?,
        }
        if let Some(count) = self.count {
            write!(f, "{count} ")?;
        }
        self.filter.fmt(f)
    }
}

impl Display for Filter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.unwrap_or("any"))?;
        for (word, who) in [("from", &self.from), ("to", &self.to)] {
            if *who != Who::All {
                write!(f, " {word} {who}")?;
            }
        }
        Ok(())
    }
}

impl Display for Who {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Leader => f.write_str("leader"),
            Self::Followers => f.write_str("followers"),
            Self::Candidate => f.write_str("candidate"),
            Self::Ids(ids) => Ids(ids).fmt(f),
        }
    }
}

impl Display for Expectation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaders(ids) if ids.is_empty() => f.write_str("leader none"),
            Self::Leaders(ids) if ids.len() == 1 => write!(f, "leader {}", Ids(ids)),
            Self::Leaders(ids) => write!(f, "leaders {}", Ids(ids)),
            Self::Sent(count, kind) => write!(f, "sent {count} {kind}"),
            Self::Changes(least, most) if least == most => write!(f, "changes {most}"),
            Self::Changes(least, most) => write!(f, "changes {least} to {most}"),
            Self::Voters(ids) => write!(f, "voters {}", Ids(ids)),
            Self::Term(term) => write!(f, "term above {term}"),
            Self::Power(ids, on) => write!(f, "{} {}", switch(*on), Ids(ids)),
            Self::Says(who, text) => write!(f, "{who} says {text}"),
        }
    }
}
