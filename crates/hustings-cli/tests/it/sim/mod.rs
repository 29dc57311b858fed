//! Tests of the sim.
