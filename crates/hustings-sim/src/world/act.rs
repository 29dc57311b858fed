//! Carries out a script's actions.

use hustings_core::{Listed, Request, Term};

use super::host::Input;
use super::{Life, World, nanos};
use crate::script::{Action, Blow, Expectation, Step, Who};
use crate::{Engine, NoteKind};

impl World {
    /// Carries out a step. An expectation that is not met gives a line that says so.
    pub fn act(&mut self, step: &Step) -> Option<String> {
        if let Some(lack) = step.action.textbook_lacks().filter(|_| self.engine == Engine::Textbook)
        {
            let text =
                || format!("{}: left out, since the textbook engine has no {lack}", step.action);
            self.note(NoteKind::Fault, None, text);
            return None;
        }
        match &step.action {
            Action::Say(text) => self.note(NoteKind::Remark, None, || text.clone()),
            Action::Begin => {
                self.settle();
                self.begin_record();
            }
            Action::Mark => self.mark(),
            Action::Wait(time, cue) => self.wait(nanos(*time), *cue),
            Action::Settle => self.settle(),
            Action::Expect(expectation) => return self.expect(step.line, expectation),
            Action::Use(action) => {
                self.note(NoteKind::Fault, None, || action.to_string());
                self.start_use(action);
            }
            fault => {
                self.note(NoteKind::Fault, None, || fault.to_string());
                self.tally.faults += 1;
                self.disturb(|world| world.inflict(fault));
                self.weigh_disturbance(fault);
            }
        }
        None
    }

    fn inflict(&mut self, action: &Action) {
        let who = match action {
            Action::Net(weather) => {
                self.change_weather(weather);
                return self.record_cuts();
            }
            Action::Twin(id, who) => {
                let Some(original) = self.index(*id) else { return };
                return self.start_twin(original, self.group(who));
            }
            Action::EndTwin => return self.end_twin(),
            Action::Switch(engine) => return self.switch_engine(*engine),
            Action::Host(_, who)
            | Action::Notice(who)
            | Action::Grow(who, _)
            | Action::Ask(who, _)
            | Action::Reload(who, _)
            | Action::Clock(who, _)
            | Action::Disk(who, _)
            | Action::Job(who, _)
            | Action::Health(who, _)
            | Action::Agent(who, _) => who,
            _ => return,
        };
        for index in self.group(who).iter() {
            self.weigh_limits(index, action);
            let host = &mut self.hosts[index];
            match *action {
                Action::Host(blow, _) => self.strike(index, blow),
                Action::Ask(_, ref request) => self.feed(index, Input::Request(request.clone())),
                Action::Notice(_) => self.feed(index, Input::Suspicion),
                Action::Reload(_, ref change) => self.reload(index, change),
                Action::Clock(_, ppm) => {
                    host.clock.set_rate(self.now, ppm);
                    host.forget_alarm();
                }
                Action::Disk(_, mode) => host.disk.mode = mode,
                Action::Job(_, job) => host.keeper.set_job(job),
                Action::Health(_, health) => {
                    host.health = health;
                    self.feed(index, Input::Health(health));
                }
                Action::Grow(_, overrun) => host.keeper.grow(overrun),
                Action::Agent(_, agent) => host.gun.agent = agent,
                _ => {}
            }
            self.attend(index);
        }
    }

    fn strike(&mut self, index: usize, blow: Blow) {
        let host = &mut self.hosts[index];
        match blow {
            Blow::Crash => self.power_off(index),
            Blow::Wipe => {
                self.power_off(index);
                self.hosts[index].disk.content = None;
                self.hosts[index].last_term = Some(Term(0));
            }
            Blow::Kill if host.life != Life::Suspended => self.end_node(index),
            Blow::Stop => {
                host.leaving = host.node.is_some();
                self.feed(index, Input::Request(Request::Shutdown));
            }
            Blow::Recover => self.boot(index),
            Blow::Pause if host.is_running() => host.life = Life::Paused,
            Blow::Suspend if host.life != Life::Off => host.life = Life::Suspended,
            Blow::Stall if host.life != Life::Off => {
                (host.life, host.stalled_in) = (Life::Suspended, host.keeper.term());
                host.clock.set_stopped(self.now, true);
            }
            Blow::Resume => self.thaw(index),
            Blow::Exit if host.life != Life::Suspended => {
                host.keeper.exit(host.clock.read(self.now));
            }
            Blow::Kill | Blow::Pause | Blow::Suspend | Blow::Stall | Blow::Exit => {}
        }
    }

    fn expect(&mut self, line: usize, expectation: &Expectation) -> Option<String> {
        let (met, found) = self.look(expectation);
        if met {
            self.note(NoteKind::Check, None, || expectation.to_string());
            return None;
        }
        let text = format!("line {line}: expected {expectation}, but {found}");
        self.note(NoteKind::Breach, None, || text.clone());
        Some(text)
    }

    /// Whether an expectation is met, and what is so instead.
    fn look(&self, expectation: &Expectation) -> (bool, String) {
        match *expectation {
            Expectation::Leaders(ref ids) => {
                let acting = self.ids(self.acting());
                (acting == *ids, format!("the lead is with {}", Listed(&acting)))
            }
            Expectation::Sent(count, kind) => {
                let sent = self.record.as_ref().map_or(0, |record| record.sent(kind));
                (sent == count, format!("{sent} were sent"))
            }
            Expectation::Changes(least, most) => {
                let before = self.record.as_ref().map_or(0, |record| record.leaderships);
                let changes = self.tally.leaderships - before;
                ((least..=most).contains(&changes), format!("there were {changes}"))
            }
            Expectation::Voters(ref ids) => {
                let stored = self.leader.and_then(|index| self.hosts[index].disk.content);
                let voters = stored.as_ref().map_or(&[][..], |stored| stored.voters.ids());
                (voters == ids, format!("they are {}", Listed(voters)))
            }
            Expectation::Term(floor) => {
                let term = self.judge.term;
                (term > Term(floor), format!("it is {term}"))
            }
            Expectation::Power(ref ids, on) => {
                let powered = self.hosts_where(|host| host.life != Life::Off);
                let named = self.group(&Who::Ids(ids.clone()));
                let wrong = named & if on { !powered } else { powered };
                (wrong.is_empty(), format!("that is not so of {}", Listed(&self.ids(wrong))))
            }
            Expectation::Says(ref who, ref text) => {
                let ids = self.ids(self.group(who));
                let said = self.record.as_ref().is_some_and(|record| record.has_said(&ids, text));
                (said, "that was not said".into())
            }
        }
    }
}
