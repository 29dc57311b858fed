//! The kit's one way to fail.

use std::fmt::Display;

/// A result that a test cannot go on without.
pub trait Must<T> {
    /// The value. Panics with "could not `action`" and the cause if there is none.
    #[track_caller]
    fn must(self, action: impl Display) -> T;
}

impl<T, E: Display> Must<T> for Result<T, E> {
    fn must(self, action: impl Display) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("could not {action}: {error}"),
        }
    }
}

impl<T> Must<T> for Option<T> {
    fn must(self, action: impl Display) -> T {
        let Some(value) = self else { panic!("could not {action}") };
        value
    }
}
