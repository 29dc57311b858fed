//! Tests of the real binary.

mod arbiter;
mod cli;
mod cluster;
mod duties;
mod lab;
mod library;
mod package;
mod sim;
