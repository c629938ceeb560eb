//! The notices of one reply, as they are sent and received.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Notice;

/// A reply's notices. Flattened into the reply, it gives the two fields `notices` and `notice_details`.
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
#[serde(into = "SentNotices", from = "ReceivedNotices")]
pub struct Notices(pub Vec<Notice>);

#[derive(Serialize, JsonSchema)]
struct SentNotices {
    /// In English.
    #[schemars(extend("default" = []))]
    notices: Vec<String>,
    /// A code and its fields for each of `notices`, in the same order.
    notice_details: Vec<Notice>,
}

/// An older server sends no details, and in some replies no notices. A newer one may send codes that are not known here.
#[derive(Deserialize)]
struct ReceivedNotices {
    #[serde(default)]
    notices: Vec<String>,
    #[serde(default)]
    notice_details: Vec<Value>,
}

impl From<Notices> for SentNotices {
    fn from(Notices(notices): Notices) -> Self {
        Self { notices: notices.iter().map(Notice::to_string).collect(), notice_details: notices }
    }
}

impl From<ReceivedNotices> for Notices {
    fn from(lists: ReceivedNotices) -> Self {
        let mut details = lists.notice_details.into_iter();
        let read = |text| {
            let known = details.next().and_then(|detail| serde_json::from_value(detail).ok());
            known.unwrap_or(Notice::Other { text })
        };
        lists.notices.into_iter().map(read).collect()
    }
}

impl JsonSchema for Notices {
    fn schema_name() -> Cow<'static, str> {
        "Notices".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        SentNotices::json_schema(generator)
    }
}

impl FromIterator<Notice> for Notices {
    fn from_iter<I: IntoIterator<Item = Notice>>(notices: I) -> Self {
        Self(notices.into_iter().collect())
    }
}

impl Deref for Notices {
    type Target = Vec<Notice>;

    fn deref(&self) -> &Vec<Notice> {
        &self.0
    }
}

impl DerefMut for Notices {
    fn deref_mut(&mut self) -> &mut Vec<Notice> {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_notice_from_another_version_keeps_its_sentence() {
        let older = json!({ "notices": ["Old."] });
        let newer = json!({
            "notices": ["New.", "Nothing matched: a."],
            "notice_details": [{ "code": "not_invented_yet" }, { "code": "nothing_matched", "words": ["a"] }],
        });
        let read = |reply| serde_json::from_value::<Notices>(reply).unwrap().0;
        let other = |text: &str| Notice::Other { text: text.to_owned() };
        assert_eq!(read(older), [other("Old.")]);
        assert_eq!(read(newer), [other("New."), Notice::NothingMatched { words: vec!["a".to_owned()] }]);
    }
}
