//! The Linux calls that hustings needs.
