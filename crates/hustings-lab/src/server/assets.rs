//! The page, embedded in the binary.

use super::{Reply, whole};

macro_rules! embed {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../web/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed!(
    "banners.js" "compare.js" "controls.js" "diagram.js" "dom.js" "figures.css" "headline.js"
    "icon.svg" "index.html" "keys.js" "layout.css" "live.js" "log.js" "main.js" "packets.js"
    "picture.js" "replay.js" "save.js" "shelf.js" "steps.js" "theme.css" "timeline.js"
    "transport.js" "words.js"
);

pub fn get(name: &str) -> Option<Reply> {
    let name = if name.is_empty() { "index.html" } else { name };
    let (_, text) = FILES.iter().find(|(file, _)| *file == name)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(whole(kind, *text))
}
