//! The dashboard's HTTP server.

mod api;
mod simulate;
mod store;
mod stream;

use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hustings_api::{is_foreign_page, is_known_host};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use tokio::net::TcpListener;

use crate::{Lab, assets};

type Reply = Response<UnsyncBoxBody<Bytes, !>>;
/// A status, and its cause in one line.
type Refusal = (StatusCode, String);

const TEXT: &str = "text/plain; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

/// Follows the cluster and serves its dashboard, until this is dropped. Requests must call the
/// server by an IP address, `localhost` or one of `names`.
pub async fn serve(lab: Arc<Lab>, listeners: Vec<TcpListener>, names: Vec<String>) -> ! {
    let shared = Arc::new((lab.clone(), names));
    let service = hyper::service::service_fn(move |request: Request<_>| {
        let (lab, names) = &*shared;
        let refuse = |(status, cause): Refusal| {
            let mut reply = whole(TEXT, cause + "\n");
            *reply.status_mut() = status;
            reply
        };
        let (lab, admitted) = (lab.clone(), admit(&request, names));
        async move {
            let answer = async {
                admitted?;
                route(lab, request).await
            };
            Ok::<_, !>(answer.await.unwrap_or_else(refuse))
        }
    });
    tokio::select! {
        never = lab.follow() => never,
        never = hustings_api::serve(listeners, service) => never,
    }
}

fn admit(request: &Request<Incoming>, names: &[String]) -> Result<(), Refusal> {
    let cause = if !is_known_host(request.headers(), names.iter().map(String::as_str)) {
        "this host name is not known here; use an IP address or localhost, or pass --name"
    } else if is_foreign_page(request.headers()) {
        "a page from another origin may not use the dashboard"
    } else {
        return Ok(());
    };
    Err((StatusCode::FORBIDDEN, cause.into()))
}

async fn route(lab: Arc<Lab>, request: Request<Incoming>) -> Result<Reply, Refusal> {
    let (head, body) = request.into_parts();
    let path: Vec<_> = head.uri.path().split('/').skip(1).collect();
    let query = head.uri.query().unwrap_or_default();
    match (&head.method, &path[..]) {
        (&Method::GET, ["api", path @ ..]) if simulate::is_built_in(path) => {
            simulate::built_in(path.join("/"), query.into()).await
        }
        (&Method::POST, ["api", "run"]) => simulate::run(body).await,
        (&Method::GET, ["api", "stream"]) => stream::subscribe(lab),
        (&Method::GET, ["api", path @ ..]) => api::get(&lab, path),
        (&Method::POST, ["api", path @ ..]) => api::post(lab, path, query).await,
        (&Method::GET | &Method::HEAD, [name]) => {
            let name = if name.is_empty() { "index.html" } else { name };
            assets::text(name).map(|text| whole(assets::kind(name), text)).ok_or_else(not_found)
        }
        _ => Err(not_found()),
    }
}

fn not_found() -> Refusal {
    (StatusCode::NOT_FOUND, "there is nothing here; commands need POST".into())
}

fn reply(kind: &'static str, body: UnsyncBoxBody<Bytes, !>) -> Reply {
    let mut reply = Response::new(body);
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    reply
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    reply
}

fn whole(kind: &'static str, body: impl Into<Bytes>) -> Reply {
    reply(kind, Full::new(body.into()).boxed_unsync())
}

fn flowing(kind: &'static str, parts: impl Stream<Item = String> + Send + 'static) -> Reply {
    reply(kind, StreamBody::new(parts.map(|part| Ok(Frame::data(part.into())))).boxed_unsync())
}
