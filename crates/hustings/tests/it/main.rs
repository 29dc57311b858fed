//! The library, as a program uses it.

mod driver;
mod lead;
mod links;
mod settings;
mod support;
