//! A deterministic simulator for the hustings election protocol.

mod count;
mod trace;

pub use count::{Convention, Count, CountError, Election, Formula, Messages};
pub use trace::{Flight, Note, NoteKind, Span, SpanState, Trace};
