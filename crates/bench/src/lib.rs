//! Races hustings against its peers.
