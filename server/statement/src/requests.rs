//! Finds where a user asked outright for something to be remembered.

use std::sync::LazyLock;

use regex::Regex;

const MAX_CHARS: usize = 1000;

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are tested")
}

/// Agent hosts insert their own text into a user's message, inside tags that match this.
static OPENING_TAG: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"<([A-Za-z][A-Za-z0-9]*[-_:][A-Za-z0-9_:-]*|INSTRUCTIONS|instructions|context|attachments?)(\s[^<>]*)?>")
});
static ASKING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?im)(?:^|[.!?;]\s+|[。！？；，])\s*(?:",
        r"(?:(?:please|also|and|now|ok|okay|oh),?\s+)*(?:remember|don't forget|don’t forget|do not forget|keep in mind|make a note)(?:\s+(?:this|for (?:the )?future|for next time))?(?:\s*[:,：]\s*|\s+that\s+|\s+)",
        r"|(?:另外|还有|對了|对了|请|請|你|帮我|幫我|麻烦|务必|一定要|要)*(?:记住|記住|记一下|記一下|记下来|记下|别忘了|別忘了|不要忘记)(?:一下|这一点|这个)?\s*[:：,，]?\s*",
        r")(?<said>\S.*)$",
    ))
});

#[derive(PartialEq, Debug)]
pub struct Request {
    pub statement: String,
    /// `bound`, `pref` or `fact`.
    pub kind: &'static str,
}

/// The user's own words: the message without code blocks, block quotes, and the tagged blocks that a host added.
pub fn without_injected(message: &str) -> String {
    let mut own = String::new();
    let mut rest = message;
    while let Some((tag, name)) = OPENING_TAG.captures(rest).and_then(|found| found.get(0).zip(found.get(1))) {
        own.extend([&rest[..tag.start()], "\n"]);
        rest = &rest[tag.end()..];
        // Some hosts wrap the user's own words in these two tags, so their content is kept.
        if !["user_query", "user_message"].contains(&name.as_str()) && !tag.as_str().ends_with("/>") {
            rest = rest.split_once(&format!("</{}>", name.as_str())).map_or("", |(_, after)| after);
        }
    }
    let own = (own + rest).replace("</user_query>", "").replace("</user_message>", "");
    own.split("```")
        .step_by(2)
        .flat_map(str::lines)
        .filter(|line| !line.trim_start().starts_with('>'))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn requests_in(message: &str) -> Vec<Request> {
    let request = |said: &str| {
        // The request ends with its sentence. What follows is usually the next thing to do.
        let end = ["。", "！", "？", ". ", "! ", "? "]
            .iter()
            .filter_map(|mark| Some(said.find(mark)? + mark.trim_end().len()))
            .min();
        let statement = said[..end.unwrap_or(said.len())].trim();
        let lower = statement.to_lowercase();
        let is_recollection = statement.ends_with(['?', '？', '吗', '嗎'])
            || statement.starts_with('了')
            || ["when ", "how ", "what ", "me "].iter().any(|word| lower.starts_with(word) && !lower.contains(','));
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let kind = if says(&["never ", "must not", "不要", "不许", "不准", "禁止"]) {
            "bound"
        } else if says(&["i prefer", "i like", "我喜欢", "我喜歡", "我习惯", "我偏好"]) {
            "pref"
        } else {
            "fact"
        };
        (!is_recollection && (4..=MAX_CHARS).contains(&statement.chars().count()))
            .then(|| Request { statement: statement.to_owned(), kind })
    };
    ASKING.captures_iter(&without_injected(message)).filter_map(|found| request(&found["said"])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_outright_requests_count() {
        for (message, wanted) in [
            (
                "Please remember that staging uses port 8443. Now fix the build.",
                Some(("staging uses port 8443.", "fact")),
            ),
            ("Thanks! Also, remember: I prefer tabs", Some(("I prefer tabs", "pref"))),
            ("好的，请记住：不要直接推送到主分支。继续吧", Some(("不要直接推送到主分支。", "bound"))),
            ("帮我记一下周会改到周三", Some(("周会改到周三", "fact"))),
            (
                "<system-reminder>\nRemember that x is y.\n</system-reminder>\nremember that a is b",
                Some(("a is b", "fact")),
            ),
            ("<system-reminder>Remember that this never closes", None),
            ("Do you remember that bug?", None),
            ("I don't remember the name", None),
            ("Remember when we shipped it?", None),
            ("你记住了吗", None),
            ("```\nremember that this is code\n```\n> remember that this is quoted", None),
        ] {
            let found = requests_in(message);
            assert_eq!(
                found.iter().map(|request| (request.statement.as_str(), request.kind)).collect::<Vec<_>>(),
                Vec::from_iter(wanted),
                "{message}"
            );
        }
    }
}
