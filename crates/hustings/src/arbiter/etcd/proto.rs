//! The few messages and fields of etcd's v3 API that an election needs.
//!
//! A `oneof` is written as optional fields, which is the same on the wire.

use prost::Message;

/// `sort_order` and `sort_target` of a [`Range`].
const ASCEND: i32 = 1;
const DESCEND: i32 = 2;
const BY_CREATION: i32 = 2;
/// `target` of a [`Compare`].
const CREATION: i32 = 1;
const VALUE: i32 = 3;
/// `kind` of an [`Event`].
const DELETE: i32 = 1;

#[derive(Clone, Message)]
pub struct Empty {}

#[derive(Clone, Message)]
pub struct Header {
    #[prost(int64, tag = "3")]
    pub revision: i64,
}

#[derive(Clone, Message)]
pub struct KeyValue {
    #[prost(bytes, tag = "1")]
    pub key: Vec<u8>,
    #[prost(int64, tag = "2")]
    pub create_revision: i64,
    #[prost(bytes, tag = "5")]
    pub value: Vec<u8>,
    #[prost(int64, tag = "6")]
    pub lease: i64,
}

#[derive(Clone, Message)]
pub struct Range {
    #[prost(bytes, tag = "1")]
    pub key: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub end: Vec<u8>,
    #[prost(int64, tag = "3")]
    pub limit: i64,
    #[prost(int32, tag = "5")]
    pub sort_order: i32,
    #[prost(int32, tag = "6")]
    pub sort_target: i32,
    #[prost(bool, tag = "7")]
    pub serializable: bool,
    #[prost(int64, tag = "13")]
    pub max_create_revision: i64,
}

#[derive(Clone, Message)]
pub struct Found {
    #[prost(message, repeated, tag = "2")]
    pub entries: Vec<KeyValue>,
}

#[derive(Clone, Message)]
pub struct Put {
    #[prost(bytes, tag = "1")]
    pub key: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub value: Vec<u8>,
    #[prost(int64, tag = "3")]
    pub lease: i64,
}

#[derive(Clone, Message)]
pub struct Delete {
    #[prost(bytes, tag = "1")]
    pub key: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct Operation {
    #[prost(message, optional, tag = "1")]
    pub range: Option<Range>,
    #[prost(message, optional, tag = "2")]
    pub put: Option<Put>,
    #[prost(message, optional, tag = "3")]
    pub delete: Option<Delete>,
}

#[derive(Clone, Message)]
pub struct Outcome {
    #[prost(message, optional, tag = "1")]
    pub found: Option<Found>,
}

#[derive(Clone, Message)]
pub struct Compare {
    #[prost(int32, tag = "2")]
    pub target: i32,
    #[prost(bytes, tag = "3")]
    pub key: Vec<u8>,
    #[prost(int64, optional, tag = "5")]
    pub create_revision: Option<i64>,
    #[prost(bytes, optional, tag = "7")]
    pub value: Option<Vec<u8>>,
}

#[derive(Clone, Message)]
pub struct Txn {
    #[prost(message, repeated, tag = "1")]
    pub compare: Vec<Compare>,
    #[prost(message, repeated, tag = "2")]
    pub success: Vec<Operation>,
    #[prost(message, repeated, tag = "3")]
    pub failure: Vec<Operation>,
}

#[derive(Clone, Message)]
pub struct TxnOutcome {
    #[prost(message, optional, tag = "1")]
    pub header: Option<Header>,
    #[prost(bool, tag = "2")]
    pub succeeded: bool,
    #[prost(message, repeated, tag = "3")]
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Message)]
pub struct WatchRequest {
    #[prost(message, optional, tag = "1")]
    pub create: Option<WatchCreate>,
    #[prost(message, optional, tag = "3")]
    pub progress: Option<Empty>,
}

#[derive(Clone, Message)]
pub struct WatchCreate {
    #[prost(bytes, tag = "1")]
    pub key: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub end: Vec<u8>,
    #[prost(int64, tag = "3")]
    pub start_revision: i64,
}

#[derive(Clone, Message)]
pub struct Watched {
    #[prost(message, optional, tag = "1")]
    pub header: Option<Header>,
    #[prost(bool, tag = "4")]
    pub canceled: bool,
    #[prost(string, tag = "6")]
    pub cancel_reason: String,
    #[prost(message, repeated, tag = "11")]
    pub events: Vec<Event>,
}

#[derive(Clone, Message)]
pub struct Event {
    #[prost(int32, tag = "1")]
    pub kind: i32,
    #[prost(message, optional, tag = "2")]
    pub entry: Option<KeyValue>,
}

#[derive(Clone, Message)]
pub struct LeaseGrant {
    #[prost(int64, tag = "1")]
    pub ttl: i64,
}

#[derive(Clone, Message)]
pub struct LeaseId {
    #[prost(int64, tag = "1")]
    pub id: i64,
}

#[derive(Clone, Message)]
pub struct Lease {
    #[prost(int64, tag = "2")]
    pub id: i64,
    #[prost(int64, tag = "3")]
    pub ttl: i64,
}

#[derive(Clone, Message)]
pub struct TimeToLive {
    /// Whole seconds, rounded down.
    #[prost(int64, tag = "3")]
    pub left: i64,
    #[prost(int64, tag = "4")]
    pub granted: i64,
}

#[derive(Clone, Message)]
#[prost(skip_debug)]
pub struct Login {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub password: String,
}

#[derive(Clone, Message)]
#[prost(skip_debug)]
pub struct Token {
    #[prost(string, tag = "2")]
    pub token: String,
}

impl Range {
    pub fn key(key: &str) -> Self {
        Self { key: key.into(), ..Self::default() }
    }

    /// Every key under `folder`, which ends in a slash.
    pub fn under(folder: &str) -> Self {
        let end = format!("{}0", folder.trim_suffix('/'));
        Self { end: end.into(), ..Self::key(folder) }
    }

    pub fn oldest(self) -> Self {
        Self { limit: 1, sort_order: ASCEND, sort_target: BY_CREATION, ..self }
    }

    /// The newest key that was created before `revision`.
    pub fn just_before(self, revision: i64) -> Self {
        Self { sort_order: DESCEND, max_create_revision: revision - 1, ..self.oldest() }
    }
}

impl Operation {
    pub fn get(range: Range) -> Self {
        Self { range: Some(range), ..Self::default() }
    }

    pub fn put(key: &str, value: String, lease: i64) -> Self {
        Self { put: Some(Put { key: key.into(), value: value.into(), lease }), ..Self::default() }
    }

    pub fn delete(key: &str) -> Self {
        Self { delete: Some(Delete { key: key.into() }), ..Self::default() }
    }
}

impl Compare {
    /// The key was created at `revision`, or is absent if that is 0.
    pub fn created_at(key: &str, revision: i64) -> Self {
        Self { target: CREATION, key: key.into(), create_revision: Some(revision), value: None }
    }

    pub fn holds(key: &str, value: impl Into<Vec<u8>>) -> Self {
        Self { target: VALUE, key: key.into(), create_revision: None, value: Some(value.into()) }
    }
}

impl Txn {
    pub fn when(compare: Compare, success: Vec<Operation>) -> Self {
        Self { compare: vec![compare], success, failure: Vec::new() }
    }

    pub fn always(success: Vec<Operation>) -> Self {
        Self { success, ..Self::default() }
    }
}

impl TxnOutcome {
    pub fn revision(&self) -> i64 {
        self.header.as_ref().map_or(0, |header| header.revision)
    }

    /// What the read at `index` found.
    pub fn found(&self, index: usize) -> &[KeyValue] {
        let found = self.outcomes.get(index).and_then(|outcome| outcome.found.as_ref());
        found.map_or(&[], |found| &found.entries)
    }
}

impl Event {
    pub const fn is_deletion(&self) -> bool {
        self.kind == DELETE
    }
}
