//! The files of `web/`, embedded in the binary.

macro_rules! embed {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../web/", $name)))),*]
    };
}

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = embed!(
    "banners.js" "chooser.js" "circle.js" "compare.js" "controls.js" "diagram.js" "dom.js"
    "drops.js" "exercises.js" "figures.css" "headline.js" "icon.svg" "index.html" "keys.js"
    "kinds.js" "layers.js" "layout.css" "legend.js" "lessons.js" "link.js" "live-view.js" "live.js"
    "log.js" "main.js" "own-run.js" "packets.js" "panels.css" "picture.js" "replay.js" "save.js"
    "script.js" "shelf.js" "source.js" "steps.js" "stores.js" "theme.css" "timeline.js"
    "transport.js" "words.js"
);

pub fn text(name: &str) -> Option<&'static str> {
    FILES.iter().find(|(file, _)| *file == name).map(|(_, text)| *text)
}

/// The media type of a file.
pub fn kind(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
