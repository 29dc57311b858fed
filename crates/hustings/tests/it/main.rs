//! The library, as a program uses it.

mod docs;
mod driver;
mod kill;
mod lead;
mod links;
mod settings;
mod support;
