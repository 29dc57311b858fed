//! A deterministic simulator for the hustings election protocol.
