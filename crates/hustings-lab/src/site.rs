//! The page and its recordings as one file that opens from disk.
//!
//! A browser lets a page on disk fetch nothing and import no module file. So the modules become
//! `data:` URLs in an import map, and the server's answers become blocks of JSON, which
//! `web/source.js` looks in first.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::{assets, lessons};

/// How a page that this module wrote begins. No other file is ever replaced.
const OPENING: &str = "<!doctype html>\n<!-- Written by `hustings sim site`. -->";
const POLICY: &str = "default-src 'none'; script-src data: 'unsafe-inline'; style-src data:; \
    img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

/// Why the site was not written.
#[derive(Debug, thiserror::Error)]
pub enum SiteError {
    /// Something of the user's has the page's name.
    #[error("{0} was not written by `hustings sim site`; move it, or name another folder")]
    Taken(PathBuf),
    /// The folder or the page cannot be written.
    #[error("cannot write {path}")]
    Write {
        /// The page.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

/// Writes `index.html` into `folder`, whole or not at all, and returns its path.
///
/// # Errors
/// If another file has that name, or the folder cannot be written.
pub fn write_site(folder: &Path) -> Result<PathBuf, SiteError> {
    let path = folder.join("index.html");
    let found = fs::symlink_metadata(&path).ok();
    if found.as_ref().is_some_and(|found| !found.is_file() || !is_ours(&path)) {
        return Err(SiteError::Taken(path));
    }
    let write = || {
        fs::create_dir_all(folder)?;
        let readable = Permissions::from_mode(0o666);
        let mut draft = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
        draft.write_all(page().as_bytes())?;
        if found.is_some() { draft.persist(&path) } else { draft.persist_noclobber(&path) }?;
        Ok(())
    };
    match write() {
        Ok(()) => Ok(path),
        Err(source) => Err(SiteError::Write { path, source }),
    }
}

fn is_ours(path: &Path) -> bool {
    let mut start = [0; OPENING.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == OPENING.as_bytes()
}

fn data_url(name: &str, text: &str) -> String {
    format!("data:{};base64,{}", assets::kind(name).replace(' ', ""), BASE64_STANDARD.encode(text))
}

fn page() -> String {
    let mut page = assets::text("index.html").unwrap_or_default().to_owned();
    let mut imports = BTreeMap::new();
    for &(name, text) in assets::FILES {
        if assets::kind(name).contains("javascript") {
            // A `data:` URL has no folder for `./` to mean, so modules go by bare names.
            imports.insert(name, data_url(name, &text.replace(" from './", " from '")));
        } else {
            page = page.replace(&format!("=\"{name}\""), &format!("=\"{}\"", data_url(name, text)));
        }
    }
    let scripts = format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <script type=\"importmap\">{}</script>\n<script type=\"module\">import 'main.js';</script>",
        serde_json::json!({ "imports": imports })
    );
    let mut answers = String::new();
    for (request, json) in lessons::recorded() {
        // In JSON a `<` can stand only within a string, where this escape means the same.
        let (request, json) = (request.replace('&', "&amp;"), json.replace('<', "\\u003c"));
        let _ = writeln!(
            answers,
            "<script type=\"application/json\" data-request=\"{request}\">{json}</script>"
        );
    }
    page.replacen("<!doctype html>", OPENING, 1)
        .replacen("<script type=\"module\" src=\"main.js\"></script>", &scripts, 1)
        .replacen("</body>", &(answers + "</body>"), 1)
}
