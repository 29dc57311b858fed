//! The kinds of cluster that a campaign runs.

use crate::{ArbiterKind, Link};

/// How one cluster is set up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// How many members it has. With no arbiter, one more comes and goes.
    pub members: u32,
    /// The `algorithm` setting.
    pub algorithm: &'static str,
    /// How members reach each other.
    pub link: Link,
    /// Whether the best member takes the lead back. If not, nobody may disturb a leader.
    pub preempt: bool,
    /// Whether the leader holds a floating address.
    pub floating_ip: bool,
    /// Where the lease comes from, in place of the members' votes.
    pub arbiter: Option<ArbiterKind>,
}

impl Variant {
    /// The kind with this index. Any six in a row have each algorithm on UDP and on HTTP.
    #[must_use]
    pub fn mixed(index: usize) -> Self {
        Self {
            members: if index % 4 == 2 { 5 } else { 3 },
            algorithm: ["bully", "ring", "chang-roberts"][index % 3],
            link: [Link::Udp, Link::Http, Link::Ipv6, Link::Http, Link::Udp, Link::Http][index % 6],
            preempt: index % 5 != 4,
            floating_ip: index.is_multiple_of(4),
            arbiter: None,
        }
    }

    /// Three members that take their lease from an arbiter.
    #[must_use]
    pub fn on_arbiter(kind: ArbiterKind) -> Self {
        Self { arbiter: Some(kind), floating_ip: false, ..Self::mixed(0) }
    }
}
