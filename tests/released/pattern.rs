//! A recorded reply as a pattern. A later reply may have more fields, and must have the same values in the recorded ones.
//! Where the pattern has `{"$any": TYPE}`, only the type must be the same.

use serde_json::{Value, json};

const ANY: &str = "$any";
/// Words for people, which may be improved, and numbers that follow from the ranking or the clock.
const UNPINNED: &[&str] = &[
    "build_seconds",
    "context",
    "days_left",
    "description",
    "error",
    "explain",
    "fix",
    "instructions",
    "message",
    "notices",
    "reason",
    "score",
    "unavailable_reason",
    "warnings",
];
/// Lists to which a release may add.
const GROWING: &[&str] =
    &["anyOf", "clients", "enum", "extensions", "flags", "oneOf", "parameters", "required", "tools"];

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// What two replies to one request have in common. With `types_only`, or if it has `today` in it, no value is pinned.
pub fn common(first: &Value, second: &Value, types_only: bool, today: Option<&str>) -> Value {
    let any = || json!({ ANY: type_of(first) });
    match (first, second) {
        (Value::Object(fields), Value::Object(others)) => {
            let field = |(key, value): (&String, &Value)| {
                let is_unpinned = UNPINNED.contains(&key.as_str());
                let pattern = match value {
                    Value::Array(_) if is_unpinned => json!({ ANY: "array" }),
                    // An exit code or an HTTP status is pinned in every reply.
                    Value::Number(_) if key == "code" || key == "status" => value.clone(),
                    _ => common(value, others.get(key)?, types_only || is_unpinned, today),
                };
                Some((key.clone(), pattern))
            };
            Value::Object(fields.iter().filter_map(field).collect())
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).map(|(item, other)| common(item, other, types_only, today)).collect()
        }
        (Value::String(text), _) if today.is_some_and(|today| text.contains(today)) => any(),
        _ if first == second && (!types_only || first.is_null()) => first.clone(),
        _ => any(),
    }
}

/// Each place at which `reply` does not fit `pattern`, named from `place` on.
pub fn differences(pattern: &Value, reply: &Value, place: &str) -> Vec<String> {
    let differs = || vec![format!("{place}: was {:.300}, is {:.300}", pattern.to_string(), reply.to_string())];
    match (pattern, reply) {
        _ if pattern.get(ANY).is_some_and(|kind| kind == type_of(reply)) => Vec::new(),
        (Value::Object(fields), Value::Object(others)) if !fields.contains_key(ANY) => {
            // What a script writes is counted under the day of its run.
            let of_today = others.values().next().filter(|_| place.ends_with(".by_day") && others.len() == 1);
            let field = |(key, value): (&String, &Value)| match others.get(key).or(of_today) {
                Some(other) => differences(value, other, &format!("{place}.{key}")),
                None => vec![format!("{place}.{key} is gone")],
            };
            fields.iter().flat_map(field).collect()
        }
        // An argument may become optional. A tool that required more would refuse calls that it took.
        (Value::Bool(true), Value::Bool(false)) if place.ends_with("parameters[].required") => Vec::new(),
        (Value::Array(items), Value::Array(others)) if place.ends_with("inputSchema.required") => {
            if others.iter().all(|other| items.contains(other)) { Vec::new() } else { differs() }
        }
        (Value::Array(items), Value::Array(others)) if may_grow(place) => {
            let closest = |item: &Value| {
                let each = others.iter().map(|other| differences(item, other, &format!("{place}[]")));
                each.min_by_key(Vec::len).unwrap_or_else(differs)
            };
            items.iter().flat_map(closest).collect()
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            let item = |(index, (item, other))| differences(item, other, &format!("{place}[{index}]"));
            items.iter().zip(others).enumerate().flat_map(item).collect()
        }
        _ if pattern == reply => Vec::new(),
        _ => differs(),
    }
}

fn may_grow(place: &str) -> bool {
    place.rsplit('.').next().is_some_and(|key| GROWING.contains(&key))
}

#[test]
fn a_pattern_allows_additions_and_nothing_else() {
    let reply = |count: u64| json!({ "path": "a.md", "count": count, "error": "No", "tools": ["a"], "results": [1] });
    let pattern = common(&reply(1), &reply(2), false, None);
    let changed = |key: &str, value: Value| {
        let mut changed = reply(3);
        changed[key] = value;
        changed.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        differences(&pattern, &changed, "").len()
    };
    for (key, value) in [("new", json!(1)), ("error", json!("Other words")), ("tools", json!(["b", "a"]))] {
        assert_eq!(changed(key, value), 0, "{key}");
    }
    let [one, two] = [json!(["a"]), json!(["a", "b"])];
    assert_eq!(
        [(&two, &one), (&one, &two)].map(|(old, new)| differences(old, new, "inputSchema.required").len()),
        [0, 1]
    );
    let breaks = json!([["path", "b.md"], ["path", null], ["count", "3"], ["tools", ["b"]], ["results", [1, 2]]]);
    for pair in breaks.as_array().unwrap() {
        assert_eq!(changed(pair[0].as_str().unwrap(), pair[1].clone()), 1, "{pair}");
    }
}
