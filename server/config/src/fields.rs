//! Typed reads from a JSON object, with errors that name the key and the line.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;

use crate::{absolute, host_of, nearest};

/// An error message, and the byte offset in the config that it refers to.
pub(crate) struct Problem {
    pub at: usize,
    pub message: String,
}

pub(crate) type Read<T> = Result<T, Problem>;

/// Remembers which keys were asked for, so that `finish` can refuse the rest.
pub(crate) struct Fields<'a> {
    object: &'a Object<'a>,
    prefix: String,
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub fn new(value: &'a Value<'a>, name: &str) -> Read<Self> {
        let Value::Object(object) = value else {
            let name = if name.is_empty() { "the config" } else { name };
            return Err(Problem { at: value.start(), message: format!("{name} must be an object: {{ … }}") });
        };
        let prefix = if name.is_empty() { String::new() } else { format!("{name}.") };
        Ok(Self { object, prefix, known: Vec::new() })
    }

    /// Reads a key, and records it as known. A `null` value counts as unset.
    pub fn value(&mut self, key: &'static str) -> Option<&'a Value<'a>> {
        self.known.push(key);
        self.peek(key)
    }

    /// Reads a key without recording it as known, so it is never suggested for a misspelt key.
    pub fn peek(&self, key: &str) -> Option<&'a Value<'a>> {
        self.object.get(key).map(|property| &property.value).filter(|value| !matches!(value, Value::NullKeyword(_)))
    }

    /// The keys that have a value and are no comment.
    pub fn given(&self) -> impl Iterator<Item = &'a str> {
        let keys = self.object.properties.iter().map(|property| property.name.as_str());
        keys.filter(|key| !is_comment(key) && self.peek(key).is_some())
    }

    /// Whether a section is absent, `false`, empty, or has `"enabled": false`.
    pub fn is_off(&mut self, key: &'static str) -> bool {
        !self.value(key).is_some_and(is_switched_on)
    }

    pub fn problem(&self, key: &str, message: impl Display) -> Problem {
        let at = self.object.get(key).map_or(self.object.start(), Ranged::start);
        Problem { at, message: format!("{}{key}: {message}", self.prefix) }
    }

    pub fn number(&mut self, key: &'static str, range: RangeInclusive<f64>) -> Read<Option<f64>> {
        self.numeric(key, range, "a number", |_| true)
    }

    pub fn integer<T: TryFrom<u64>>(&mut self, key: &'static str, range: RangeInclusive<u32>) -> Read<Option<T>> {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        let number = self.numeric(key, range, "a whole number", |number| number.fract() == 0.0)?;
        Ok(number.and_then(|number| T::try_from(number as u64).ok()))
    }

    fn numeric(
        &mut self,
        key: &'static str,
        range: RangeInclusive<f64>,
        kind: &str,
        fits: fn(f64) -> bool,
    ) -> Read<Option<f64>> {
        self.typed(key, &format!("{kind} from {} to {}, without quotes", range.start(), range.end()), |value| {
            value.as_number_lit()?.value.parse().ok().filter(|number| range.contains(number) && fits(*number))
        })
    }

    pub fn boolean(&mut self, key: &'static str) -> Read<Option<bool>> {
        self.typed(key, "true or false, without quotes", |value| Some(value.as_boolean_lit()?.value))
    }

    pub fn string(&mut self, key: &'static str) -> Read<Option<String>> {
        self.typed(key, "text in double quotes", |value| Some(value.as_string_lit()?.value.to_string()))
    }

    pub fn path(&mut self, key: &'static str, base: &Path) -> Read<Option<PathBuf>> {
        match self.string(key)? {
            Some(text) if text.trim().is_empty() => Err(self.problem(key, "must not be blank")),
            // "D:\notes" is valid JSON, but its `\n` is read as a line feed.
            Some(text) if text.contains(char::is_control) => {
                Err(self.problem(key, "holds a control character; write a backslash as \\\\, or use /"))
            }
            text => Ok(text.map(|text| absolute(Path::new(&text), base))),
        }
    }

    pub fn url(&mut self, key: &'static str) -> Read<Option<String>> {
        match self.string(key)? {
            Some(url) if host_of(&url).is_none() => {
                Err(self.problem(key, "must be a URL, such as \"https://ymem.example.com\""))
            }
            url => Ok(url),
        }
    }

    pub fn strings(&mut self, key: &'static str) -> Read<Option<Vec<String>>> {
        self.typed(key, "a list of texts, such as [\"a\", \"b\"]", as_strings)
    }

    pub fn string_lists(&mut self, key: &'static str) -> Read<Option<Vec<Vec<String>>>> {
        self.typed(key, "a list of lists of texts, such as [[\"a\", \"b\"]]", |value| {
            value.as_array()?.elements.iter().map(as_strings).collect()
        })
    }

    pub fn object(&mut self, key: &'static str) -> Read<Option<Fields<'a>>> {
        self.value(key).map(|value| Fields::new(value, &format!("{}{key}", self.prefix))).transpose()
    }

    pub fn objects(&mut self, key: &'static str) -> Read<Vec<Fields<'a>>> {
        let items = self.typed(key, "a list: [ … ]", |value| Some(&value.as_array()?.elements[..]))?.unwrap_or(&[]);
        items
            .iter()
            .enumerate()
            .map(|(index, item)| Fields::new(item, &format!("{}{key}[{index}]", self.prefix)))
            .collect()
    }

    fn typed<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        read: impl FnOnce(&'a Value<'a>) -> Option<T>,
    ) -> Read<Option<T>> {
        self.value(key)
            .map(|value| read(value).ok_or_else(|| self.problem(key, format!("must be {expected}"))))
            .transpose()
    }

    /// Refuses repeated keys, and unknown ones other than `tolerated`.
    pub fn finish(&self, tolerated: &[&str]) -> Read<()> {
        for (index, property) in self.object.properties.iter().enumerate() {
            let key = property.name.as_str();
            if is_comment(key) || tolerated.contains(&key) {
                continue;
            }
            let message = if !self.known.contains(&key) {
                let nearest = nearest(key, self.known.iter().copied()).unwrap_or_default();
                format!("unknown key {:?}; did you mean \"{nearest}\"?", format!("{}{key}", self.prefix))
            } else if self.object.properties[..index].iter().any(|earlier| earlier.name.as_str() == key) {
                format!("{}{key} is set twice; remove one", self.prefix)
            } else {
                continue;
            };
            return Err(Problem { at: property.start(), message });
        }
        Ok(())
    }
}

/// JSON has no comments, so people write them as keys.
fn is_comment(key: &str) -> bool {
    key.starts_with(['_', '$', '/'])
}

fn as_strings(value: &Value<'_>) -> Option<Vec<String>> {
    value.as_array()?.elements.iter().map(|item| Some(item.as_string_lit()?.value.to_string())).collect()
}

pub(crate) fn is_switched_on(value: &Value<'_>) -> bool {
    match value {
        Value::BooleanLit(flag) => flag.value,
        Value::Object(object) => {
            object.get("enabled").map_or(!object.properties.is_empty(), |enabled| is_switched_on(&enabled.value))
        }
        _ => true,
    }
}
