//! Makes another server's reply one of this server's: it names this server's source, and grants no more than this one does.

use serde_json::Value;
use ymem_model::Notices;

/// No count or position is larger, so sums of them cannot overflow.
const MAX_COUNT: u64 = 1 << 48;
const MAX_SCORE: f64 = 1e9;
/// The fields that hold a table's cells, or numbers that are never added up.
const KEPT_AS_THEY_ARE: [&str; 4] = ["rows", "content", "mtime_ns", "date_ns"];
/// The text form of a result shows these without quotes, since this server's own are single words.
const SINGLE_WORDS: [&str; 7] = ["version", "updated_at", "checked_at", "date", "at", "kind", "edited_by"];

pub(crate) struct Adoption<'a> {
    pub source: &'a str,
    pub may_write: bool,
}

impl Adoption<'_> {
    pub fn apply(&self, reply: &mut Value) {
        self.visit(reply);
        // The sentences are made again from their details, which now have this server's name for the source.
        if reply.get("notices").is_some()
            && let Ok(notices) = <Notices as serde::Deserialize>::deserialize(&*reply)
            && let (Value::Object(fields), Ok(Value::Object(own))) = (reply, serde_json::to_value(notices))
        {
            fields.extend(own);
        }
    }

    /// The JSON parser has limited the depth.
    fn visit(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.visit(item)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| self.visit_field(key, value)),
            Value::Number(number) => match (number.as_u64(), number.as_f64()) {
                (Some(count), _) if count > MAX_COUNT => *value = MAX_COUNT.into(),
                (None, Some(score)) if score.abs() > MAX_SCORE => *value = MAX_SCORE.copysign(score).into(),
                _ => {}
            },
            _ => {}
        }
    }

    fn visit_field(&self, key: &str, value: &mut Value) {
        match (key, value) {
            ("source", Value::String(name)) => self.source.clone_into(name),
            ("writable", Value::Bool(is_writable)) => *is_writable &= self.may_write,
            (_, Value::String(word)) if SINGLE_WORDS.contains(&key) => word.retain(|c| c.is_ascii_graphic()),
            _ if KEPT_AS_THEY_ARE.contains(&key) => {}
            (_, value) => self.visit(value),
        }
    }
}
