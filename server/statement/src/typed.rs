//! What the user typed, in a message to which an agent's client has added text of its own.

use std::sync::LazyLock;

use regex::Regex;

/// Clients insert their own text inside tags that match this. Some escape the brackets, once or more.
static OPENING_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let name =
        "[A-Za-z][A-Za-z0-9]*[-_:][A-Za-z0-9_:-]*|(?i:instructions|context|attachments?|files?|documents?|skill)";
    Regex::new(&format!(r"<(?<closing>\\?/)?(?<name>{name})(\s[^<>]*)?>")).expect("the pattern is tested")
});
static ESCAPED_BRACKET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?<opening>&(amp;)*(lt|#0*60|#x0*3c);|\\u003c)|&(amp;)*(gt|#0*62|#x0*3e);|\\u003e")
        .expect("the pattern is tested")
});
/// Gemini CLI and Qwen Code append the files that a message names after a line like this. A file can hold the line that
/// ends them, so nothing after the first counts.
static APPENDED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)--- Content from [^\n]* ---|^Content from @").expect("the pattern is tested"));
/// Some clients wrap the user's own words in these tags.
const OWN_WORDS: [&str; 2] = ["user_query", "user_message"];

/// The message without code blocks, block quotes, appended files, and the tagged blocks that a client added.
pub fn without_injected(message: &str) -> String {
    let message = &message[..APPENDED.find(message).map_or(message.len(), |found| found.start())];
    let bracket = |found: &regex::Captures<'_>| if found.name("opening").is_some() { "<" } else { ">" };
    let message = ESCAPED_BRACKET.replace_all(message, bracket);
    let mut own = String::new();
    let mut rest = &*message;
    while let Some(found) = OPENING_TAG.captures(rest) {
        let tag = found.get_match();
        let name = &found["name"];
        own.extend([&rest[..tag.start()], "\n"]);
        rest = &rest[tag.end()..];
        if OWN_WORDS.contains(&name) || tag.as_str().ends_with("/>") {
            continue;
        }
        if found.name("closing").is_some() {
            // A closing tag alone means that the text before it was inside a block too.
            own.clear();
        } else {
            rest = rest.split_once(&format!("</{name}>")).map_or("", |(_, after)| after);
        }
    }
    let own = (own + rest).replace("~~~", "```");
    let lines = own.split("```").step_by(2).flat_map(str::lines);
    lines.filter(|line| !line.trim_start().starts_with('>')).collect::<Vec<_>>().join("\n")
}
