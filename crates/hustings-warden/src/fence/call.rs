//! One request to a fence agent.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use hustings_core::{Instant, ProcessEnd, Term};
use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};
use rustix::pipe::{PipeFlags, pipe_with};

use super::{Input, Metadata};
use crate::Fence;
use crate::tree::{Kind, Nursery, Recipe, Streams, Tree};
use crate::wait::{AT_ONCE, Interest, now};

/// Of an agent's output, the last lines are kept: between half of this and all of it.
const MOST_OUTPUT: usize = 256 << 10;

/// What each agent that has been asked says of itself.
pub type Agents = BTreeMap<PathBuf, Metadata>;

/// The action that only checks a device.
pub const MONITOR: &str = "monitor";

pub struct Call {
    pub fence: Fence,
    action: &'static str,
    input: Input,
    timeout_at: Instant,
    until: Instant,
    /// The run in hand only asks for the agent's metadata.
    asking: bool,
    run: Run,
}

impl Call {
    /// The agent is killed after its timeout, or at `until` if that is sooner.
    pub fn start(
        nursery: &mut Nursery,
        agents: &Agents,
        fence: &Fence,
        action: &'static str,
        until: Instant,
    ) -> Result<Self, String> {
        let input = Input::read(fence).map_err(not_run)?;
        let timeout_at = now() + fence.timeout;
        let known = agents.get(&fence.agent);
        if let Some(flaw) = known.and_then(|metadata| metadata.flaw) {
            return Err(flaw.to_owned());
        }
        // A check asks only if it must: a script may take any action that it does not know for `off`.
        let asking = known.is_none() && (action != MONITOR || !input.names_plug);
        let plug = known.and_then(|metadata| metadata.plug).filter(|_| !input.names_plug);
        let text = if asking {
            "action=metadata\n".to_owned()
        } else {
            input.for_action(action, plug.map(|plug| (plug, fence.host.as_str())))
        };
        let run = Run::start(nursery, fence, &text, timeout_at.min(until)).map_err(not_run)?;
        Ok(Self { fence: fence.clone(), action, input, timeout_at, until, asking, run })
    }

    pub fn set_until(&mut self, until: Instant) {
        self.until = until;
        self.run.tree.set_limit(self.timeout_at.min(until));
    }

    pub fn cancel(&mut self) {
        self.set_until(AT_ONCE);
    }

    /// The result, once the agent and all that it started are gone.
    pub fn finish(
        &mut self,
        nursery: &mut Nursery,
        agents: &mut Agents,
        now: Instant,
    ) -> Option<Result<(), String>> {
        let end = self.run.finish(nursery, now)?;
        if !self.asking {
            if end.is_success() {
                return Some(Ok(()));
            }
            // The cause may be a plug that it lacks, if its metadata could not be had.
            if now < self.until
                && !self.input.names_plug
                && agents.get(&self.fence.agent) == Some(&Metadata::default())
            {
                agents.remove(&self.fence.agent);
            }
            let excerpt = self.input.excerpt(&self.run.output);
            let colon = if excerpt.is_empty() { "" } else { ": " };
            return Some(Err(format!("{end}{colon}{excerpt}")));
        }
        if now >= self.until {
            return Some(Err(ProcessEnd::Cancelled.to_string()));
        }
        agents.insert(self.fence.agent.clone(), Metadata::parse(&self.run.output));
        if end == ProcessEnd::OutOfTime {
            return Some(Err(end.to_string()));
        }
        let next = Self::start(nursery, agents, &self.fence, self.action, self.until);
        next.map(|next| *self = next).err().map(Err)
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        self.run.tree.interest(interest);
        self.run.pipe.iter().for_each(|pipe| interest.readable(pipe.as_fd()));
    }
}

fn not_run(reason: impl std::fmt::Display) -> String {
    ProcessEnd::Failed(reason.to_string()).to_string()
}

/// An agent's process. Its output may hold passwords, so it goes nowhere but here.
struct Run {
    tree: Tree,
    pipe: Option<OwnedFd>,
    output: Vec<u8>,
}

impl Run {
    fn start(
        nursery: &mut Nursery,
        fence: &Fence,
        input: &str,
        limit: Instant,
    ) -> io::Result<Self> {
        let (pipe, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
        let recipe = Recipe {
            kind: Kind::Agent,
            command: vec![fence.agent.clone().into()],
            variables: Vec::new(),
            streams: Streams([Some(in_memory(input)?), Some(writer.try_clone()?), Some(writer)]),
        };
        let mut tree = Tree::prime(nursery, recipe)?;
        tree.start(Term(0), limit, limit);
        Ok(Self { tree, pipe: Some(pipe), output: Vec::new() })
    }

    fn finish(&mut self, nursery: &Nursery, now: Instant) -> Option<ProcessEnd> {
        self.tree.update(nursery, now);
        let mut chunk = [0; 4096];
        // That much empties a pipe, and an agent that never stops writing holds nothing up.
        for _ in 0..16 {
            match self.pipe.as_ref().map(|pipe| rustix::io::read(pipe, &mut chunk)) {
                Some(Ok(0)) => self.pipe = None,
                Some(Ok(count)) => self.output.extend(&chunk[..count]),
                Some(Err(_)) | None => break,
            }
        }
        if self.output.len() > MOST_OUTPUT {
            let late = self.output.split_off(MOST_OUTPUT / 2);
            self.output = late.into_iter().skip_while(|&byte| byte != b'\n').collect();
        }
        self.tree.gone().cloned()
    }
}

/// A standard input that needs no writer, and that no disk or command line ever shows.
fn in_memory(text: &str) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}
