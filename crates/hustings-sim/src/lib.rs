//! A deterministic simulator for the hustings election protocol.
//!
//! A [`Script`] plays real nodes over a modelled network, clocks, disks and wardens, while a
//! checker watches each promise. A [`Search`] makes scripts from seeds. An [`Election`] counts the
//! messages of one textbook algorithm.
//!
//! ```
//! let script: hustings_sim::Script = "
//!     members 3
//!     begin
//!     crash leader
//!     settle
//!     expect leader 2"
//!     .parse()?;
//! assert!(script.play().passed());
//! # Ok::<(), hustings_sim::ScriptError>(())
//! ```

mod check;
mod compare;
mod count;
mod diagram;
mod explore;
mod lesson;
mod play;
mod script;
mod trace;
mod world;

pub use check::{Breach, Limit, Promise};
pub use compare::{Comparison, Results, Row, Starters};
pub use count::{Convention, Count, CountError, Election, Formula, Messages};
pub use diagram::{Diagram, Shown, UnknownKind};
pub use explore::{Failure, Findings, Search};
pub use lesson::{LESSONS, Lesson};
pub use play::{Outcome, Tally};
pub use script::{Script, ScriptError};
pub use trace::{Engine, Flight, Note, NoteKind, Span, SpanState, Trace, UnknownEngine};
