//! Finds where a user asked outright for something to be remembered. When it is unsure, it finds nothing.
//!
//! A request is a clause with a verb such as "remember" that is addressed to the agent. Its statement is the rest of the
//! sentence, less the clauses that only comment on the request. If that leaves nothing, it is the sentence before or
//! after.

mod clauses;
mod patterns;

use ymem_text::fold;

use self::clauses::{Clause, sentences};
use self::patterns::{
    ADDRESSING, COMMENT, CONSEQUENCE, IS_LASTING, NAMES_A_THING, NO_STATEMENT, NOT_ASKING, PASSING, PASTING, POLITE,
    PRIVATE, QUOTED, REASON, REPORTED, VERB, VERB_OF_REQUEST,
};
use crate::typed::without_injected;

const CHARS: std::ops::RangeInclusive<usize> = 4..=1000;
/// A longer message is mostly something pasted, so only its first line is taken for the user's own.
const MAX_TYPED_LINES: usize = 8;
/// Nobody types a longer line.
const MAX_LINE_BYTES: usize = 8000;

#[derive(PartialEq, Debug)]
pub struct Request {
    pub statement: String,
    /// `bound`, `pref` or `fact`.
    pub kind: &'static str,
    /// The message asks for something to be kept from others.
    pub is_private: bool,
}

pub fn requests_in(message: &str) -> Vec<Request> {
    let own = without_injected(message);
    let lines: Vec<&str> = own.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mut statements = Vec::new();
    for (number, line) in lines.iter().enumerate().take_while(|(_, line)| line.len() <= MAX_LINE_BYTES) {
        let sentences = sentences(line);
        let found = (0..sentences.len()).filter_map(|at| statements_at(&sentences, at, &lines[number + 1..]));
        let found: Vec<String> = found.flatten().collect();
        let starts_pasted_text = found.is_empty() && PASTING.is_match(&fold(line));
        statements.extend(found);
        if lines.len() > MAX_TYPED_LINES || starts_pasted_text {
            break;
        }
    }
    statements.dedup();
    statements.retain(|statement| CHARS.contains(&statement.chars().count()));
    let is_private = !statements.is_empty() && PRIVATE.is_match(&fold(&own));
    statements.into_iter().map(|statement| Request { kind: kind_of(&statement), is_private, statement }).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verb {
    Remember,
    /// "Don't forget", which is mostly said of the work at hand.
    Reminder,
    /// "Save", which may as well be said of a file.
    Filing,
}

/// A clause that asks the agent to remember.
struct Asking<'a> {
    verb: Verb,
    /// What follows the verb in the clause, if that is more than a comment.
    tail: Option<Clause<'a>>,
    /// The tail follows "that", or is introduced by 请 and is about the user.
    is_told: bool,
}

impl<'a> Asking<'a> {
    fn in_clause(clause: &Clause<'a>) -> Option<Self> {
        let read = |found: regex::Captures<'_>| {
            let before = &clause.plain[..found.get_match().start()];
            let is_addressed = is_comment(before) || ADDRESSING.is_match(before);
            if !is_addressed || NOT_ASKING.is_match(&before.replace("能不能", "").replace("不管", "")) {
                return None;
            }
            // "Make a note" goes on with "that" or a colon. Otherwise it says where, or of what.
            let needs_link = found[0].contains("note");
            let verb = match (found.name("reminder"), found.name("filing")) {
                (Some(_), _) => Verb::Reminder,
                (_, Some(_)) => Verb::Filing,
                _ => Verb::Remember,
            };
            let mut end = found.get_match().end();
            let after = &clause.plain[end..];
            // In "remember for next time that …", the statement starts after "that".
            let that = after.find(" that ").filter(|&at| is_comment(&after[..at]));
            end += that.map_or(0, |at| at + " that ".len());
            let tail = clause.after(clause.plain[..end].chars().count());
            let is_told = that.is_some()
                || (tail.plain.starts_with('我') && format!("{before}{}", &found[0]).contains(['请', '忘']));
            let is_statement = !points_away(&tail, that.is_some()) && !is_comment(&tail.plain);
            (!needs_link || is_told || !is_statement).then(|| Self {
                verb,
                is_told,
                tail: is_statement.then_some(tail),
            })
        };
        VERB_OF_REQUEST.captures_iter(&clause.plain).filter_map(read).min_by_key(|asking| asking.verb)
    }

    /// Whether the verb in `clause` asks for a memory. The weaker verbs need another sign: that the request
    /// `is_lasting`, or that a colon introduces its statement.
    fn is_meant(&self, clause: &Clause<'_>, is_lasting: bool, has_colon: bool) -> bool {
        match self.verb {
            Verb::Remember => true,
            Verb::Reminder => {
                is_lasting || (has_colon && self.tail.is_none()) || (self.is_told && !clause.plain.contains("note"))
            }
            Verb::Filing if self.tail.is_some() => self.is_told && is_lasting,
            Verb::Filing => is_lasting || has_colon || NAMES_A_THING.is_match(&clause.plain),
        }
    }
}

/// Whether what follows the verb only refers to a statement elsewhere, as "this decision" or "我的身份" does. With
/// `follows_that`, so do "that for next time" and "that when you plan my week".
fn points_away(tail: &Clause<'_>, follows_that: bool) -> bool {
    let text = tail.plain.as_str();
    let ends_sentence = tail.typed.trim_end().ends_with(['.', '!', ')']);
    if follows_that {
        return ends_sentence && (text.starts_with("when") || text.starts_with("for ")) && !text.contains(" i mean");
    }
    let rest = ["this ", "it ", "这", "我的"].iter().find_map(|pointer| text.strip_prefix(pointer));
    // "My time zone:" is part of the statement, and "for all our chats:" is not.
    let introduces =
        tail.ends_with_colon() && !["my ", "our "].iter().any(|own| text.starts_with(own)) && !is_sentence(text);
    introduces || rest.is_some_and(|rest| rest.starts_with("for ") || !is_sentence(rest))
}

/// Whether folded text has only words of courtesy and reference, and requests.
fn is_comment(text: &str) -> bool {
    COMMENT.replace_all(&VERB_OF_REQUEST.replace_all(text, ""), "").is_empty() || REASON.is_match(text)
}

fn is_sentence(text: &str) -> bool {
    let text = text.split(" so ").next().unwrap_or_default();
    VERB.is_match(text)
}

/// What is to be remembered.
struct Stated {
    /// As it was typed.
    typed: String,
    /// Folded, for the patterns to match.
    plain: String,
}

impl Stated {
    fn followed_by(self, next: Self) -> Self {
        let comma = if self.typed.is_ascii() { ", " } else { "，" };
        Self {
            typed: format!("{}{comma}{}", self.typed.trim_end_matches(['.', '。']), next.typed),
            plain: format!("{}, {}", self.plain, next.plain),
        }
    }
}

/// Those of the clauses that state something, joined.
fn stated(clauses: &[&Clause<'_>]) -> Option<Stated> {
    let is_request = |clause: &Clause<'_>| Asking::in_clause(clause).is_some_and(|asking| asking.tail.is_none());
    let kept = clauses.iter().filter(|clause| !is_comment(&clause.plain) && !is_request(clause));
    let (typed, plain): (String, Vec<&str>) = kept.map(|clause| (clause.typed, clause.plain.as_str())).unzip();
    let typed = typed
        .trim_start_matches([' ', ',', ':', '，', '：'])
        .trim_end_matches([' ', ',', ';', '，', '；', '?', '？', '-', '—']);
    (!plain.is_empty()).then(|| Stated { typed: typed.to_owned(), plain: plain.join(", ") })
}

/// What the sentence at `at` asks to be remembered. `below` are the lines after this one.
fn statements_at(sentences: &[Vec<Clause<'_>>], at: usize, below: &[&str]) -> Option<Vec<String>> {
    let sentence = &sentences[at];
    let requests = sentence.iter().enumerate().filter_map(|(index, clause)| Some((index, Asking::in_clause(clause)?)));
    let (index, asking) = requests.min_by_key(|(_, asking)| asking.verb)?;
    let (before, own, after) = (&sentence[..index], &sentence[index], &sentence[index + 1..]);
    let folded = |clauses: &[Clause<'_>]| fold(&clauses.iter().map(|clause| clause.typed).collect::<String>());
    let whole = folded(sentence);
    if (whole.trim_end().ends_with('?') && !POLITE.is_match(&whole))
        || is_reported(before)
        || own.plain.contains("to self")
    {
        return None;
    }
    let next = sentences.get(at + 1);
    let is_lasting = IS_LASTING.is_match(&whole)
        || next.is_some_and(|next| IS_LASTING.is_match(&folded(next)) && asking.tail.is_some());
    let has_colon = sentence[index..].iter().any(Clause::ends_with_colon);
    if !asking.is_meant(own, is_lasting, has_colon) {
        return None;
    }
    let points_below =
        own.ends_with_colon() || ["following", "以下", "下面"].iter().any(|word| own.plain.contains(word));
    if after.is_empty() && next.is_none() && asking.tail.is_none() && points_below {
        let items: Vec<String> = below.iter().map_while(|line| list_item(line)).map(str::to_owned).collect();
        return if items.is_empty() { Some(vec![(*below.first()?).to_owned()]) } else { Some(items) };
    }

    let Stated { typed, plain } = match &asking.tail {
        Some(tail) => stated_in_tail(tail, after, is_lasting, has_colon)?,
        None if own.plain.contains('把') && QUOTED.is_match(own.typed) => {
            let quoted = QUOTED.find(own.typed)?.as_str().trim_matches(|c: char| !c.is_alphanumeric());
            Stated { typed: quoted.to_owned(), plain: fold(quoted) }
        }
        None if has_colon => stated(&Vec::from_iter(after))?,
        None => pointed_to(sentences, at, index, is_lasting)?,
    };
    // The 吗 of a polite question is no part of the statement.
    let [typed, plain] = [typed, plain].map(|text| text.trim_end_matches(['吗', '嗎']).to_owned());
    let is_passing = !is_lasting
        && (PASSING.is_match(&plain)
            || (asking.verb == Verb::Reminder && (plain.starts_with("i ") || PASSING.is_match(&whole))));
    (!is_passing && (has_colon || !NO_STATEMENT.is_match(&plain))).then(|| vec![typed])
}

/// The statement that starts with the `tail` of a request and goes on in the clauses `after` it, if it is one.
fn stated_in_tail(tail: &Clause<'_>, after: &[Clause<'_>], is_lasting: bool, has_colon: bool) -> Option<Stated> {
    // "Remember to run the tests" is about the work at hand, unless something says that it lasts.
    let is_errand = tail.plain.starts_with("to ") || tail.plain.starts_with('把');
    let is_statement = if is_errand {
        is_lasting
    } else {
        has_colon
            || is_lasting
            || is_sentence(&tail.plain)
            || tail.plain.starts_with("my pref")
            || after.first().is_some_and(|next| next.plain.starts_with("which is"))
    };
    if !is_statement {
        return None;
    }
    let tail = if tail.plain.starts_with("to ") { &tail.after("to ".len()) } else { tail };
    stated(&[tail].into_iter().chain(after).collect::<Vec<_>>())
}

/// Whether the clauses before a request show that it is someone else's.
fn is_reported(before: &[Clause<'_>]) -> bool {
    let introduces_text =
        |clause: &Clause<'_>| clause.ends_with_colon() && PASTING.is_match(&clause.plain) && !is_comment(&clause.plain);
    before.iter().any(|clause| REPORTED.is_match(&fold(clause.typed)) || introduces_text(clause))
}

/// What a request with no statement of its own points to, where the request is clause `index` of sentence `at`.
fn pointed_to(sentences: &[Vec<Clause<'_>>], at: usize, index: usize, is_lasting: bool) -> Option<Stated> {
    let is_statement = |found: &Stated| VERB.is_match(&found.plain);
    let neighbour = |at: Option<usize>| {
        let clauses = sentences.get(at?)?;
        let is_question = clauses.last()?.typed.trim_end().ends_with(['?', '？']);
        let has_request = clauses.iter().any(|clause| Asking::in_clause(clause).is_some());
        stated(&Vec::from_iter(clauses)).filter(|found| {
            is_statement(found)
                && !is_question
                && !has_request
                && (!PASSING.is_match(&found.plain) || (is_lasting && !found.plain.contains("帮我")))
        })
    };
    let (before, after) = sentences[at].split_at(index);
    let before = stated(&Vec::from_iter(before)).filter(is_statement);
    let after = stated(&Vec::from_iter(&after[1..]));
    let is_new_topic = ["另外", "还有", "对了", "also"].iter().any(|word| sentences[at][0].plain.contains(word));
    let previous = || neighbour(at.checked_sub(1)).filter(|_| !is_new_topic);
    match (before, after) {
        (Some(before), Some(after)) => Some(before.followed_by(after)),
        (Some(before), None) => Some(before),
        (None, Some(after)) => match previous().filter(|_| CONSEQUENCE.is_match(&after.plain)) {
            Some(previous) => Some(previous.followed_by(after)),
            None => Some(after).filter(|after| is_lasting || is_statement(after)),
        },
        (None, None) => previous().or_else(|| neighbour(Some(at + 1))),
    }
}

fn list_item(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = numbered.strip_prefix(['.', ')', '、']).filter(|_| numbered.len() < line.len());
    line.strip_prefix(['-', '*', '•']).or(numbered).map(str::trim)
}

fn kind_of(statement: &str) -> &'static str {
    let lower = fold(statement);
    let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    if says(&["never ", "must not", "不要", "不许", "不准", "禁止"]) {
        "bound"
    } else if says(&[
        "i prefer",
        "i like",
        "i don't like",
        "我喜欢",
        "我喜歡",
        "我不喜欢",
        "我习惯",
        "我習慣",
        "我偏好",
    ]) {
        "pref"
    } else {
        "fact"
    }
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
