//! Typed values from a TOML tree, each of which knows its line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use toml::Spanned;
use toml::de::DeValue;

use crate::config::ConfigError;
use crate::config::error::Place;

pub type Result<T> = std::result::Result<T, ConfigError>;

/// No wait in the file is longer.
pub const DAY: Duration = Duration::from_hours(24);
/// Any wait at all.
pub const ANY_WAIT: RangeInclusive<Duration> = Duration::ZERO..=DAY;
/// A wait that is not zero.
pub const SOME_WAIT: RangeInclusive<Duration> = Duration::from_millis(1)..=DAY;

/// The file that is being read.
pub struct Source<'a> {
    pub text: &'a str,
    pub path: &'a Path,
    pub folder: &'a Path,
}

impl Source<'_> {
    pub fn place(&self, span: Range<usize>) -> Place {
        Place::new(self.path.display().to_string(), self.text, span)
    }
}

/// A value, and the key that it stands under.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub source: &'a Source<'a>,
    pub name: &'a str,
    pub value: &'a Spanned<DeValue<'a>>,
}

/// A table whose keys are all known.
pub struct Table<'a> {
    whole: Field<'a>,
    fields: BTreeMap<&'static str, Field<'a>>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        self.fields.get(key).copied()
    }

    /// Reads a key, if it is there.
    pub fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(Field<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn need(&self, key: &str, example: &str) -> Result<Field<'a>> {
        let cause = || format!("this `{}` has no `{key}`", self.whole.name);
        self.get(key).ok_or_else(|| self.whole.error(cause(), format!("add {key} = {example}")))
    }

    pub fn duration(
        &self,
        key: &str,
        range: RangeInclusive<Duration>,
        or: Duration,
    ) -> Result<Duration> {
        Ok(self.read(key, |field| field.duration(range))?.unwrap_or(or))
    }
}

impl<'a> Field<'a> {
    pub fn place(self) -> Place {
        self.source.place(self.value.span())
    }

    pub fn error(self, cause: impl Into<String>, mend: impl Into<String>) -> ConfigError {
        ConfigError::new(cause, mend).at(Some(self.place()))
    }

    fn mistyped(self, wanted: &str, mend: impl Into<String>) -> ConfigError {
        self.error(format!("`{}` must be {wanted}", self.name), mend)
    }

    /// The keys and values of a table, whatever they are, in the order of the file.
    pub fn entries(self) -> Result<Vec<(Range<usize>, Self)>> {
        let DeValue::Table(table) = self.value.get_ref() else {
            let mend = format!("write [{}] once, with its keys below it", self.name);
            return Err(self.mistyped("a table", mend));
        };
        let entries = table.iter();
        let mut entries: Vec<_> = entries
            .map(|(key, value)| (key.span(), Self { name: key.get_ref(), value, ..self }))
            .collect();
        entries.sort_by_key(|(span, _)| span.start);
        Ok(entries)
    }

    /// A table with no keys but `known`, in any letter case and with `-` for `_`.
    pub fn table(self, known: &[&'static str]) -> Result<Table<'a>> {
        let mut fields = BTreeMap::new();
        for (span, field) in self.entries()? {
            let wrong =
                |cause, mend| ConfigError::new(cause, mend).at(Some(self.source.place(span)));
            let name = plain(field.name);
            let Some(&key) = known.iter().find(|&&key| key == name) else {
                let mend = super::home_of(&name).unwrap_or_else(|| suggest(&name, known));
                return Err(wrong(format!("unknown key `{}`", field.name), mend));
            };
            if fields.insert(key, Self { name: key, ..field }).is_some() {
                let mend = format!("spell it `{key}` throughout, and set it once");
                return Err(wrong(format!("`{key}` is spelt in two ways"), mend));
            }
        }
        Ok(Table { whole: self, fields })
    }

    /// The items of a list. A lone value is a list of one.
    pub fn list(self, most: usize) -> Result<Vec<Self>> {
        let DeValue::Array(items) = self.value.get_ref() else {
            return Ok(vec![self]);
        };
        if let Some(value) = items.get(most) {
            let cause =
                format!("`{}` has {} entries, and the limit is {most}", self.name, items.len());
            return Err(Self { value, ..self }.error(cause, "this is the first one too many"));
        }
        Ok(items.iter().map(|value| Self { value, ..self }).collect())
    }

    /// A string, exactly as written.
    pub fn verbatim(self) -> Result<&'a str> {
        match self.value.get_ref() {
            DeValue::String(text) if text.contains('\0') => {
                Err(self.mistyped("text", "remove the NUL character"))
            }
            DeValue::String(text) => Ok(text),
            _ => Err(self.mistyped("a string", "put one value in double quotes")),
        }
    }

    /// A string that is not empty, with no space around it.
    pub fn text(self) -> Result<&'a str> {
        match self.verbatim()?.trim() {
            "" => Err(self.error(format!("`{}` is empty", self.name), "fill it in, or remove it")),
            text => Ok(text),
        }
    }

    pub fn string(self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn path(self) -> Result<PathBuf> {
        match self.text()? {
            text if text.starts_with("~/") => {
                Err(self.error("`~` means nothing in this file", "write the whole path"))
            }
            text => Ok(self.source.folder.join(text).components().collect()),
        }
    }

    /// A whole number, bare or in quotes.
    pub fn number<T>(self, range: RangeInclusive<T>) -> Result<T>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        let number = match self.value.get_ref() {
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok(),
            DeValue::String(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.and_then(|n| T::try_from(n).ok()).filter(|n| range.contains(n)).ok_or_else(|| {
            self.mistyped("a whole number", format!("use {} to {}", range.start(), range.end()))
        })
    }

    pub fn duration(self, range: RangeInclusive<Duration>) -> Result<Duration> {
        let text = match self.value.get_ref() {
            DeValue::Integer(number) => number.as_str(),
            DeValue::Float(number) => number.as_str(),
            _ => self.text()?,
        };
        let duration = match text.parse::<f64>() {
            Ok(0.0) => Some(Duration::ZERO),
            Ok(number) if number.is_finite() && number > 0.0 => {
                let cause =
                    format!("`{}` has no unit: it could be seconds or milliseconds", self.name);
                return Err(self.error(cause, format!("write \"{text}s\" or \"{text}ms\"")));
            }
            // "1,500ms" is a second and a half to some, and a thousandth of that to others.
            _ if text.as_bytes().windows(3).any(is_comma_in_number) => {
                let cause =
                    format!("the comma in `{}` could mark decimals or thousands", self.name);
                return Err(self.error(cause, "write \"1.5s\" or \"1500ms\", with no comma"));
            }
            _ => (text.to_ascii_lowercase().parse::<SignedDuration>().ok())
                .and_then(|duration| Duration::try_from(duration).ok()),
        };
        let duration = duration.ok_or_else(|| {
            self.mistyped("a duration", "write it like \"200ms\", \"1.5s\", \"2m\" or \"1h\"")
        })?;
        if !range.contains(&duration) {
            let mend = format!("use {} to {}", friendly(*range.start()), friendly(*range.end()));
            return Err(self.error(format!("`{}` is out of range", self.name), mend));
        }
        Ok(duration)
    }

    pub fn duration_or_never(self, range: RangeInclusive<Duration>) -> Result<Option<Duration>> {
        let neither = || self.mistyped("a duration or \"never\"", "write \"5s\" or \"never\"");
        match self.value.get_ref() {
            DeValue::String(text) if text.trim().eq_ignore_ascii_case("never") => Ok(None),
            DeValue::String(text) if !text.contains(|c: char| c.is_ascii_digit()) => Err(neither()),
            DeValue::Boolean(_) => Err(neither()),
            _ => self.duration(range).map(Some),
        }
    }

    /// One of a few words, in any letter case.
    pub fn choice<T: Copy>(self, choices: &[(&'static str, T)]) -> Result<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.error(format!("unknown {} `{text}`", self.name), suggest(&plain(text), &names))
        })
    }
}

fn is_comma_in_number(bytes: &[u8]) -> bool {
    matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9'])
}

fn friendly(duration: Duration) -> String {
    format!("\"{:#}\"", SignedDuration::try_from(duration).unwrap_or_default())
}

fn plain(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace('-', "_")
}

/// Names the known word that `word` is nearest to or, if none is near, all of them.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let scored = known.iter().map(|name| (strsim::jaro_winkler(word, name), name));
    match scored.filter(|&(score, _)| score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => format!("use one of: {}", known.join(", ")),
    }
}
