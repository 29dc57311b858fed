//! The kit does what it says, and its checker can fail.

mod checker;
mod network;
