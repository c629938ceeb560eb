//! What the readers of JSON formats share.

use serde_json::Value;

/// The items of a list. Any other value has none.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
