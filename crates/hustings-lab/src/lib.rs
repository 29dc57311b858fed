//! The hustings demo cluster, its scenarios and its dashboard.
