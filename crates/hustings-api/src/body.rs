//! Reads a body in memory that its length bounds, however it is cut up.

use std::error::Error;

use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Bytes};

/// Reads a whole body. Each piece is copied, for a piece that is kept keeps a whole read buffer.
///
/// # Errors
/// If it breaks off, or with [`http_body_util::LengthLimitError`] if it is longer than `limit`.
pub async fn read_body(
    body: impl Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Unpin,
    limit: usize,
) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
    let (mut body, mut bytes) = (Limited::new(body, limit), Vec::new());
    while let Some(piece) = body.frame().await {
        bytes.extend_from_slice(&piece?.into_data().unwrap_or_default());
    }
    Ok(bytes)
}
