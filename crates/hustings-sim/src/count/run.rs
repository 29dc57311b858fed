//! Drives the core's nominators in lockstep: all that is sent in one tick arrives in the next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use hustings_core::{
    Algorithm, Ballot, ElectionEvent, Event, Field, Instant, Lap, MemberId, Message, Nominator,
    Rank, Seat, Step, Term, Waits,
};

use super::{Convention, Count, Election};
use crate::{Flight, Note, Span, SpanState, Trace};

/// A tick is a nanosecond to the nominators, and this many microseconds in a trace.
const TICK_US: u64 = 1000;

struct Member {
    nominator: Nominator,
    dead: bool,
    /// The seat of a member to which it sends nothing.
    known_dead: Option<usize>,
    alarm: u64,
    /// Whom it takes for the winner, and since when.
    result: Option<(MemberId, u64)>,
}

struct Letter {
    from: MemberId,
    to: u32,
    ballot: Ballot,
}

struct Run<'a> {
    election: &'a Election,
    trace: Option<&'a mut Trace>,
    seats: Vec<Seat>,
    /// Each id with the index of its seat, in the order of the ids.
    directory: Vec<(MemberId, u32)>,
    members: Vec<Member>,
    waits: Waits,
    tick: u64,
    post: Vec<Letter>,
    alarms: BinaryHeap<Reverse<(u64, usize)>>,
    steps: Vec<Step>,
    /// How many messages have been sent, of any kind.
    sent: usize,
    count: Count,
}

/// Runs an election that has been checked.
pub(super) fn run(election: &Election, trace: Option<&mut Trace>) -> Count {
    let mut run = Run::new(election, trace);
    for &id in &election.crashed {
        let seat = run.seat(id);
        run.members[seat as usize].dead = true;
    }
    let known_dead = election.dead_coordinator().filter(|_| election.variant.best_case);
    let known_dead = known_dead.map(|id| run.seat(id) as usize);
    for (own, id) in election.ids.iter().enumerate() {
        if election.initiators.contains(id) {
            run.members[own].known_dead = known_dead;
            run.turn(own, Nominator::start);
        }
    }
    let mut arrived = Vec::new();
    while !run.post.is_empty() || !run.alarms.is_empty() {
        run.tick += 1;
        std::mem::swap(&mut arrived, &mut run.post);
        for Letter { from, to, ballot } in arrived.drain(..) {
            run.turn(to as usize, |it, field, steps| it.handle_ballot(from, ballot, field, steps));
        }
        while let Some(&Reverse((due, own))) = run.alarms.peek().filter(|it| it.0.0 <= run.tick) {
            run.alarms.pop();
            if run.members[own].alarm == due {
                run.members[own].alarm = u64::MAX;
                run.turn(own, Nominator::handle_timeout);
            }
        }
    }
    run.finish()
}

impl<'a> Run<'a> {
    fn new(election: &'a Election, trace: Option<&'a mut Trace>) -> Self {
        let ids = &election.ids;
        let mut directory: Vec<_> = ids.iter().copied().zip(0..).collect();
        directory.sort_unstable();
        let member = |_| Member {
            nominator: Nominator::new(election.algorithm),
            dead: false,
            known_dead: None,
            alarm: u64::MAX,
            result: None,
        };
        let result = match election.algorithm {
            Algorithm::Bully if election.variant.single_timeout => Election::TIMEOUT,
            Algorithm::Bully => Election::TIMEOUT * 5 / 2,
            // Three laps, with a timeout at every hop, are longer than any election.
            _ => 3 * (ids.len() as u64 + 1) * (Election::TIMEOUT + 1),
        };
        Self {
            election,
            trace,
            seats: election.variant.seats(ids),
            directory,
            members: ids.iter().map(member).collect(),
            waits: Waits {
                answer: Duration::from_nanos(Election::TIMEOUT),
                result: Duration::from_nanos(result),
            },
            tick: 0,
            post: Vec::new(),
            alarms: BinaryHeap::new(),
            steps: Vec::new(),
            sent: 0,
            count: Count::default(),
        }
    }

    fn seat(&self, id: MemberId) -> u32 {
        // Ids mostly run without gaps, and then need no search.
        let guess = (id.0 - self.directory[0].0.0) as usize;
        match self.directory.get(guess) {
            Some(&(found, seat)) if found == id => seat,
            _ => self.directory[self.directory.partition_point(|&(other, _)| other < id)].1,
        }
    }

    fn turn(&mut self, own: usize, act: impl FnOnce(&mut Nominator, &Field<'_>, &mut Vec<Step>)) {
        let member = &mut self.members[own];
        if let Some(seat) = member.known_dead {
            self.seats[seat].open = false;
        }
        let field = Field { seats: &self.seats, own, waits: self.waits, now: Instant(self.tick) };
        act(&mut member.nominator, &field, &mut self.steps);
        if let Some(seat) = member.known_dead {
            self.seats[seat].open = true;
        }
        if let Some(Instant(due)) = member.nominator.poll_timeout()
            && due < member.alarm
        {
            member.alarm = due;
            self.alarms.push(Reverse((due, own)));
        }
        let id = self.election.ids[own];
        let mut steps = std::mem::take(&mut self.steps);
        for step in steps.drain(..) {
            match step {
                Step::Send(to, ballot) => self.send(id, to, ballot),
                Step::Decided(winner) => self.decide(own, winner),
                Step::Tell(event) => self.tell(id, event),
            }
        }
        self.steps = steps;
    }

    fn decide(&mut self, own: usize, leader: MemberId) {
        if self.members[own].result.is_some_and(|(known, _)| known == leader) {
            return;
        }
        self.members[own].result = Some((leader, self.tick));
        let election = self.election;
        let id = election.ids[own];
        if id != leader {
            return self.tell(id, ElectionEvent::NewLeader { leader });
        }
        self.tell(id, ElectionEvent::Nominated);
        if (election.algorithm, election.convention) == (Algorithm::Bully, Convention::Everyone) {
            let rank = |id| election.variant.rank(id);
            for &higher in election.ids.iter().filter(|&&other| rank(other) > rank(id)) {
                self.send(id, higher, Ballot::Coordinator);
            }
        }
    }

    fn send(&mut self, from: MemberId, to: MemberId, ballot: Ballot) {
        let seat = self.seat(to);
        let dead = self.members[seat as usize].dead;
        let lost = dead || self.election.dropped.contains(&self.sent);
        self.sent += 1;
        if let Some(trace) = &mut self.trace {
            let (kind, ids) = (ballot.kind(), ballot.carried().to_vec());
            let (sent_us, due_us) = (self.tick * TICK_US, (self.tick + 1) * TICK_US);
            let plain = Flight { kind, from, to, sent_us, due_us, ..Flight::default() };
            trace.messages.push(Flight { lost, dead, ids, ..plain });
        }
        self.count.to_dead += u64::from(dead);
        let message = Message::Ballot { after: Term(0), ballot };
        if !lost || self.election.counts_the_dead() {
            self.count.add(&message);
        }
        if let (false, Message::Ballot { ballot, .. }) = (lost, message) {
            self.post.push(Letter { from, to: seat, ballot });
        }
    }

    fn tell(&mut self, member: MemberId, event: ElectionEvent) {
        if let Some(trace) = &mut self.trace {
            trace.note(Note::event(self.tick * TICK_US, member, None, Event::Election(event)));
        }
    }

    fn finish(mut self) -> Count {
        let results = || self.members.iter().filter(|it| !it.dead).map(|it| it.result);
        let leader = results().flatten().map(|(leader, _)| leader).next();
        let agreed = results().all(|result| result.map(|(leader, _)| leader) == leader);
        self.count.leader = leader.filter(|_| agreed);
        self.count.delays = results().flatten().map(|(_, tick)| tick).max().unwrap_or(0);
        if let Some(trace) = self.trace {
            let last = trace.messages.last().map_or(0, |flight| flight.due_us);
            let to_us = last.max(self.count.delays * TICK_US) + TICK_US / 2;
            trace.end_us = to_us;
            for (it, &member) in self.members.iter().zip(&self.election.ids) {
                let (state, tick) = match it.result {
                    _ if it.dead => (SpanState::Down, 0),
                    Some((leader, tick)) if leader == member => (SpanState::Leading, tick),
                    _ => continue,
                };
                trace.spans.push(Span {
                    member,
                    state,
                    term: None,
                    from_us: tick * TICK_US,
                    to_us,
                });
            }
        }
        self.count
    }
}

impl Count {
    fn add(&mut self, message: &Message) {
        let Message::Ballot { ballot, .. } = message else { return };
        let (kind, ids) = match ballot {
            Ballot::Ack(_) => return self.acks += 1,
            Ballot::Election => (&mut self.messages.election, 0),
            Ballot::Hop { lap: Lap::Roll(ids), .. } => (&mut self.messages.election, ids.len()),
            Ballot::Hop { lap: Lap::Highest(_), .. } => (&mut self.messages.election, 1),
            Ballot::Ok => (&mut self.messages.ok, 0),
            Ballot::Coordinator | Ballot::Hop { .. } => (&mut self.messages.coordinator, 0),
        };
        *kind += 1;
        self.messages.total += 1;
        self.ids_carried += ids as u64;
        // A textbook's ELECTION carries an id alone, so the priority that reverses ranks is left out.
        let bare;
        let message = match *ballot {
            Ballot::Hop { hop, lap: Lap::Highest(rank) } if rank.priority != 0 => {
                let lap = Lap::Highest(Rank { priority: 0, ..rank });
                bare = Message::Ballot { after: Term(0), ballot: Ballot::Hop { hop, lap } };
                &bare
            }
            _ => message,
        };
        let size = postcard::serialize_with_flavor(message, postcard::ser_flavors::Size::default());
        self.bytes += size.unwrap_or(0) as u64;
    }
}
