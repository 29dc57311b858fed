//! Wrong settings, shown with their line and their mend.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use hustings_core::SECRET_WORDS;

/// This many hexadecimal digits in a row are taken for part of a key.
const KEY_PART: usize = 24;

/// Settings that cannot be used. Its `Display` shows the cause, the line and the mend.
///
/// ```
/// let error = hustings::Config::parse("leese = \"1s\"", "hustings.toml").unwrap_err();
/// assert_eq!(error.line(), Some(1));
/// assert_eq!(error.mend(), "did you mean `lease`?");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigError {
    cause: String,
    mend: String,
    place: Option<Box<Place>>,
}

/// A stretch of one line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    path: String,
    number: usize,
    line: String,
    span: Range<usize>,
}

/// The lines behind settings that are checked after the file is read. It is no part of equality.
#[derive(Clone, Debug, Default, Eq)]
pub(super) struct Origin {
    pub key_file: Option<Place>,
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Place {
    /// The part of `span` that is on its first line in `text`.
    pub fn new(path: String, text: &str, span: Range<usize>) -> Self {
        let at = text.floor_char_boundary(span.start);
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let line = conceal(text[start..].lines().next().unwrap_or_default());
        let within = |offset: usize| line.floor_char_boundary(offset.saturating_sub(start));
        let span = within(at)..within(span.end.max(at));
        Self { path, number: text[..start].matches('\n').count() + 1, line, span }
    }
}

/// Errors reach logs, so what could be a secret is replaced, byte for byte.
fn conceal(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let value_after = |(at, _): (usize, &str)| {
        let rest =
            lower[at..].trim_start_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
        let is_file = lower[at..lower.len() - rest.len()].contains("file");
        let rest = rest.trim_prefix(['"', '\'']);
        let value = rest.trim_start_matches(|c: char| c.is_whitespace() || "=:,".contains(c));
        (!is_file && value != rest).then(|| line.len() - value.len()..line.len())
    };
    let words = SECRET_WORDS.iter().chain(&["options"]).flat_map(|word| lower.match_indices(word));
    let value = words.filter_map(value_after).min_by_key(|value| value.start);
    let login = line.rfind('@').map(|end| {
        let scheme = line[..end].find("://").map(|at| at + 3);
        scheme.or(line[..end].find(['"', '\'']).map(|at| at + 1)).unwrap_or(0)..end
    });
    let mut line = conceal_keys(line);
    for secret in value.into_iter().chain(login) {
        line.replace_range(secret.clone(), &"*".repeat(secret.len()));
    }
    line
}

/// A key may have been pasted anywhere, or its file taken for the settings.
fn conceal_keys(text: &str) -> String {
    let is_other = |c: char| !c.is_ascii_hexdigit();
    let conceal = |piece: &str| match piece.find(is_other).unwrap_or(piece.len()) {
        ..KEY_PART => piece.to_owned(),
        digits => "*".repeat(digits) + &piece[digits..],
    };
    text.split_inclusive(is_other).map(conceal).collect()
}

impl ConfigError {
    /// An error that has no line.
    pub fn new(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { cause: conceal_keys(&cause.into()), mend: conceal_keys(&mend.into()), place: None }
    }

    pub(super) fn at(self, place: Option<Place>) -> Self {
        Self { place: place.map(Box::new), ..self }
    }

    /// What is wrong.
    #[must_use]
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What to do about it. It is empty if the cause says so itself.
    #[must_use]
    pub fn mend(&self) -> &str {
        &self.mend
    }

    /// The line of the settings file, counted from 1.
    #[must_use]
    pub fn line(&self) -> Option<usize> {
        self.place.as_ref().map(|place| place.number)
    }
}

/// The alternate form, `{:#}`, is one line, for logs.
impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cause, mend, place } = self;
        if let Some(place) = place.as_deref().filter(|_| !f.alternate()) {
            let label = Some(mend).filter(|mend| !mend.is_empty());
            let snippet = Snippet::source(&place.line)
                .line_start(place.number)
                .path(&place.path)
                .annotation(AnnotationKind::Primary.span(place.span.clone()).label(label));
            let report = Level::ERROR.no_name().primary_title(cause).element(snippet);
            return f.write_str(&Renderer::plain().render(&[report]));
        }
        if let Some(place) = place {
            write!(f, "{}:{}: ", place.path, place.number)?;
        }
        write!(f, "{cause}{}{mend}", if mend.is_empty() { "" } else { "; " })
    }
}

/// The same as `Display`, because this is what a `main` that returns the error prints.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ConfigError {}

impl From<hustings_core::SettingsError> for ConfigError {
    fn from(error: hustings_core::SettingsError) -> Self {
        Self::new(error.to_string(), "")
    }
}
