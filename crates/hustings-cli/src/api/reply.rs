//! Reading queries, and making answers.

use std::fmt::Display;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hustings_core::{Denial, MemberId};
use hyper::body::{Body, Bytes};
use hyper::header::{
    ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue, X_CONTENT_TYPE_OPTIONS,
};
use hyper::{Response, StatusCode, Uri};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

pub const JSON: &str = "application/json";

pub type Reply = Response<UnsyncBoxBody<Bytes, !>>;

/// A 200 that no cache keeps and no browser takes for a page.
pub fn with_body(
    kind: &'static str,
    body: impl Body<Data = Bytes, Error = !> + Send + 'static,
) -> Reply {
    let mut reply = Response::new(body.boxed_unsync());
    let headers =
        [(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    for (name, value) in headers {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    reply
}

pub fn whole(kind: &'static str, body: impl Into<Bytes>) -> Reply {
    with_body(kind, Full::new(body.into()))
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Reply {
    let mut body = serde_json::to_vec(value).unwrap_or_default();
    body.push(b'\n');
    let mut reply = whole(JSON, body);
    *reply.status_mut() = status;
    reply
}

pub fn empty() -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = StatusCode::NO_CONTENT;
    reply
}

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Refusal> {
    serde_urlencoded::from_str(uri.query().unwrap_or_default())
        .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, format!("in the query: {error}")))
}

/// Ids in a query, as `1,2,3`.
pub struct Ids(pub Vec<MemberId>);

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let ids: Result<_, _> =
            String::deserialize(input)?.split(',').map(crate::target::member_id).collect();
        ids.map(Self).map_err(D::Error::custom)
    }
}

/// An answer that says no, and why.
pub struct Refusal {
    status: StatusCode,
    why: String,
    header: Option<(HeaderName, String)>,
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Display) -> Self {
        Self { status, why: why.to_string(), header: None }
    }

    pub fn with_header(self, name: HeaderName, value: String) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "no such path here; the API is described at /openapi.json")
    }

    pub fn wrong_method(allowed: &str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path takes {allowed}"))
            .with_header(ALLOW, allowed.to_owned())
    }

    pub fn too_long(limit: usize) -> Self {
        Self::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("this path takes at most {limit} bytes of body"),
        )
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = json(self.status, &json!({ "error": self.why }));
        if let Some((name, Ok(value))) = self.header.map(|(name, value)| (name, value.try_into())) {
            reply.headers_mut().insert(name, value);
        }
        reply
    }
}

impl From<hustings::Error> for Refusal {
    fn from(error: hustings::Error) -> Self {
        use hustings::Error::{Config, Crashed, Denied, Textbook};
        let status = match error {
            Denied(Denial::UnknownMember(_) | Denial::FloorTooHigh) | Config(_) => {
                StatusCode::BAD_REQUEST
            }
            Denied(_) | Crashed | Textbook => StatusCode::CONFLICT,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}
