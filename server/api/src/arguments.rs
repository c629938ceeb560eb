//! Converts the loosely typed arguments that models and URLs send into the types that the service takes.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use ymem_model::{Code, Notice, Refusal, Result};

use crate::guard::USER;
use crate::params::{Kind, Param};

/// The size limit for every argument except literal text, such as a note's content.
const MAX_SHORT_BYTES: usize = 64 << 10;

/// The names that other tools have for an argument. The first of a group that a tool takes is suggested for the others.
const OTHER_NAMES: &[&[&str]] = &[
    &["query", "pattern", "sql", "name", "q", "search", "keyword", "keywords", "term", "glob"],
    &["path", "filename", "old_path", "file", "file_path", "filepath", "document", "folder", "dir", "directory"],
    &["limit", "max_results", "top_k", "k", "n", "count", "max", "page_size"],
    &["type", "ext", "extension", "extensions", "kind", "file_type", "format"],
    &["after", "since", "from", "start_date", "modified_after"],
    &["before", "until", "to", "end_date", "modified_before"],
    &["content", "statement", "text", "body"],
    &["location", "page", "pages", "rows", "range", "slide"],
    &["heading", "section"],
    &["sort", "order", "order_by", "sort_by"],
    &["old_string", "old", "find", "old_text"],
    &["new_string", "new", "replacement", "new_text"],
    &["cursor", "offset", "next_cursor", "next_offset", "skip"],
];

pub(crate) struct Arguments {
    values: Map<String, Value>,
    /// A notice for each argument that the tool does not have.
    pub unknown: Vec<Notice>,
}

fn invalid(problem: String) -> Refusal {
    Refusal::new(Code::InvalidArgument, problem)
}

impl Arguments {
    pub fn read(params: &[Param], mut given: Map<String, Value>) -> Result<Self> {
        let mut values = Map::new();
        let mut missing = None;
        for param in params {
            match given.shift_remove(param.name).map(|value| coerce(param, value)).transpose()?.flatten() {
                Some(value) => drop(values.insert(param.name.to_owned(), value)),
                // A missing `Kind::Text` is left to the use case, whose refusal lists the valid values.
                None if param.required && matches!(param.kind, Kind::Literal | Kind::Choice(_)) => {
                    missing = missing.or(Some(param))
                }
                None => {}
            }
        }
        let unknown = given.keys().take(5).map(|name| {
            let name: String = name.chars().take(64).collect();
            Notice::UnknownArgument { nearest: likeliest(&name, params).to_owned(), argument: name }
        });
        let unknown: Vec<Notice> = unknown.collect();
        let invalid = |problem: String| with_suggestions(invalid(problem), &unknown);
        match missing {
            Some(Param { name, kind: Kind::Choice(choices), .. }) => {
                Err(invalid(format!("{name} is required: one of {}", choices.join(", "))))
            }
            Some(param) => Err(invalid(format!("{} is required: {}", param.name, param.description))),
            None => Ok(Self { values, unknown }),
        }
    }

    pub fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.as_str()
    }

    pub fn parse<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(Value::Object(std::mem::take(&mut self.values)))
            .map_err(|error| invalid(error.to_string()))
    }
}

/// Removes an argument that is not the tool's own from `given`.
pub(crate) fn take_number(param: &Param, given: &mut Map<String, Value>) -> Result<Option<usize>> {
    let value = coerce(param, given.shift_remove(param.name).unwrap_or_default())?;
    Ok(value.and_then(|value| value.as_u64()).map(|number| number as usize))
}

/// The argument that a caller most likely meant by `name`.
fn likeliest(name: &str, params: &[Param]) -> &'static str {
    let own = || params.iter().map(|param| param.name);
    let groups = OTHER_NAMES.iter().filter(|group| group.contains(&name.to_lowercase().as_str()));
    let by_meaning = groups.flat_map(|group| group.iter()).find_map(|other| own().find(|own| own == other));
    by_meaning.or_else(|| ymem_config::nearest(name, own())).unwrap_or_default()
}

/// An argument that seems to be missing has often been given under a wrong name, so a refusal names those too.
pub(crate) fn with_suggestions(mut refusal: Refusal, unknown: &[Notice]) -> Refusal {
    for notice in unknown {
        let stop = if refusal.error.ends_with(['.', '?']) { "" } else { "." };
        refusal.error = format!("{}{stop} {notice}", refusal.error);
    }
    refusal
}

/// A URL's parameters, but for the caller's name. One that is repeated becomes a list.
pub(crate) fn from_query(query: Option<&str>) -> Result<Map<String, Value>> {
    let mut given = Map::new();
    for (name, text) in form_urlencoded::parse(query.unwrap_or("").as_bytes()).filter(|(name, _)| name != USER) {
        if text.contains('\u{fffd}') && !query.is_some_and(|query| query.to_ascii_uppercase().contains("%EF%BF%BD")) {
            return Err(invalid(format!("{name:?} is not UTF-8; encode the URL as UTF-8")));
        }
        match given.get_mut(&*name) {
            None => drop(given.insert(name.into_owned(), text.into())),
            Some(Value::Array(items)) => items.push(text.into()),
            Some(first) => *first = Value::Array(vec![first.take(), text.into()]),
        }
    }
    Ok(given)
}

/// `None` for a value that counts as unset.
pub(crate) fn coerce(param: &Param, value: Value) -> Result<Option<Value>> {
    let wrong = |expected: &str| invalid(format!("{} must be {expected}. {}", param.name, param.description));
    let bytes = match &value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(str::len).sum(),
        other => other.as_str().map_or(0, str::len),
    };
    // The size is limited because a text with commas becomes a list, which takes far more memory.
    if bytes > MAX_SHORT_BYTES && !matches!(param.kind, Kind::Literal) {
        return Err(Refusal::new(Code::TooLarge, format!("{} is over 64 KB; shorten it", param.name)));
    }
    let text = match (value, param.kind) {
        (Value::Null, _) => return Ok(None),
        (Value::Array(items), Kind::List | Kind::Commas) => {
            let texts = items.into_iter().map(|item| scalar(item).ok_or_else(|| wrong("a list of texts")));
            return Ok(Some(list(&texts.collect::<Result<Vec<_>>>()?.join(","))));
        }
        (Value::Array(items), Kind::Text) if param.name == "source" => {
            items.into_iter().filter_map(scalar).collect::<Vec<_>>().join(",")
        }
        (value, _) => scalar(value).ok_or_else(|| wrong("a single value"))?,
    };
    let word = || text.trim().to_lowercase();
    let number = || word().parse::<f64>().ok().filter(|number| !number.is_nan()).ok_or_else(|| wrong("a number"));
    Ok(Some(match param.kind {
        Kind::Literal => text.into(),
        _ if text.trim().is_empty() => return Ok(None),
        Kind::Text => text.into(),
        // The cast clamps: negative numbers become 0.
        Kind::Integer => (number()? as u32).into(),
        Kind::Number => number()?.clamp(0.0, f64::MAX).into(),
        Kind::Flag => match word().as_str() {
            "true" | "1" | "yes" | "on" => true.into(),
            "false" | "0" | "no" | "off" => false.into(),
            _ => return Err(wrong("true or false")),
        },
        Kind::List | Kind::Commas => {
            list(&serde_json::from_str::<Vec<String>>(&text).map_or(text, |items| items.join(",")))
        }
        Kind::Choice(choices) if choices.contains(&word().as_str()) => word().into(),
        Kind::Choice(choices) => {
            let mut refusal = wrong(&format!("one of {}", choices.join(", ")));
            refusal
                .error
                .extend(likeliest_choice(&word(), choices).map(|choice| format!(" Did you mean \"{choice}\"?")));
            return Err(refusal);
        }
    }))
}

fn likeliest_choice(word: &str, choices: &[&'static str]) -> Option<&'static str> {
    const OTHER_WORDS: &[(&str, &str)] = &[
        ("newest", "latest recent date time mtime modified desc"),
        ("oldest", "earliest asc"),
        ("largest", "size biggest"),
        ("best", "relevance score"),
        ("auto", "hybrid"),
        ("overwrite", "replace"),
        ("delete", "remove"),
    ];
    let by_meaning =
        OTHER_WORDS.iter().find(|(own, others)| choices.contains(own) && others.split(' ').any(|other| other == word));
    by_meaning.map(|(own, _)| *own).or_else(|| ymem_config::similar(word, choices.iter().copied()))
}

fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn list(text: &str) -> Value {
    text.split([',', '，']).map(str::trim).filter(|item| !item.is_empty()).collect()
}
