//! What a textbook node remembers through a crash, and through a kill of its process.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hustings_core::Term;
use serde::{Deserialize, Serialize};

use crate::{Switches, lock};

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Saved {
    /// What the process was started with. One that is started otherwise begins afresh.
    flags: Switches,
    switches: Switches,
    /// The last election known to be decided; `None` until a textbook engine has run.
    term: Option<Term>,
}

/// It is kept in a file, with no sync: a node that loses it only starts as a new one does.
pub struct Memory {
    path: PathBuf,
    saved: Mutex<Saved>,
    recalled: AtomicBool,
}

impl Memory {
    pub fn open(folder: &Path, flags: Switches) -> Self {
        let path = folder.join("textbook.json");
        let read =
            fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Saved>(&json).ok());
        let fresh = Saved { flags, switches: flags, term: None };
        let saved = Mutex::new(read.filter(|it| it.flags == flags).unwrap_or(fresh));
        Self { path, saved, recalled: AtomicBool::new(false) }
    }

    /// The switches of a textbook node that was killed.
    pub fn switches(&self) -> Option<Switches> {
        let saved = lock(&self.saved);
        saved.term.map(|_| saved.switches)
    }

    /// The term to recover with, unless an engine starts afresh. The first engine after a kill
    /// recovers too.
    pub fn recall(&self, recovering: bool) -> Option<Term> {
        let term = lock(&self.saved).term;
        let first = !self.recalled.swap(true, Ordering::Relaxed);
        if recovering { term.or(Some(Term(0))) } else { term.filter(|_| first) }
    }

    pub fn note_switches(&self, switches: Switches) {
        let mut saved = lock(&self.saved);
        *saved = Saved { switches, term: saved.term.filter(|_| switches.is_textbook()), ..*saved };
        self.write(&saved);
    }

    pub fn note_term(&self, term: Term) {
        let mut saved = lock(&self.saved);
        if saved.term.replace(term) != Some(term) {
            self.write(&saved);
        }
    }

    pub fn forget(&self) {
        let mut saved = lock(&self.saved);
        saved.term = None;
        self.write(&saved);
    }

    fn write(&self, saved: &Saved) {
        let _ = match saved.term {
            Some(_) => fs::write(&self.path, serde_json::to_vec(saved).unwrap_or_default()),
            None => fs::remove_file(&self.path),
        };
    }
}
