//! A pattern as ripgrep reads it, and what a text must hold for it to match.

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};
use ymem_index::{Grams, one_case};
use ymem_model::{Code, GrepArgs, Refusal, Result};

/// The most bytes of a compiled pattern, and of the cache that it builds as it runs.
const MAX_BYTES: usize = 16 << 20;

pub struct Pattern {
    pub matcher: RegexMatcher,
    pub grams: Grams,
}

impl Pattern {
    pub fn new(args: &GrepArgs) -> Result<Self> {
        let invalid = |problem: String| Refusal::new(Code::InvalidArgument, problem);
        if args.pattern.is_empty() || args.pattern.contains('\n') {
            return Err(invalid(
                "pattern must be some text within one line; for several, set regex and join them with |".to_owned(),
            ));
        }
        let regex = if args.regex { args.pattern.clone() } else { regex_syntax::escape(&args.pattern) };
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(!args.case_sensitive)
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .size_limit(MAX_BYTES)
            .dfa_size_limit(MAX_BYTES)
            .build(&regex);
        let matcher = matcher.map_err(|error| {
            // The cause is on the last line, below a drawing of where it is.
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            invalid(format!("pattern is no valid regex ({cause}); correct it, or leave regex out to find it as it is"))
        })?;
        let parsed = ParserBuilder::new().case_insensitive(!args.case_sensitive).utf8(false).build().parse(&regex);
        Ok(Self { matcher, grams: parsed.map_or(Grams::All(Vec::new()), |hir| grams(&hir)) })
    }
}

fn grams(hir: &Hir) -> Grams {
    match hir.kind() {
        HirKind::Capture(group) => grams(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => grams(&repeated.sub),
        HirKind::Alternation(choices) => Grams::Any(choices.iter().map(grams).collect()),
        HirKind::Concat(parts) => {
            let mut all = Vec::new();
            let mut run = String::new();
            for part in parts {
                match fixed_text(part) {
                    Some(text) => run.push_str(&text),
                    None => all.extend([Grams::of(&std::mem::take(&mut run)), grams(part)]),
                }
            }
            all.push(Grams::of(&run));
            Grams::All(all)
        }
        _ => Grams::of(&fixed_text(hir).unwrap_or_default()),
    }
}

/// The one text that a part of a regex matches, apart from its case.
fn fixed_text(hir: &Hir) -> Option<String> {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Some(String::new()),
        HirKind::Literal(literal) => Some(str::from_utf8(&literal.0).ok()?.chars().map(one_case).collect()),
        HirKind::Class(Class::Unicode(class)) => {
            let mut members = class.iter().flat_map(|range| range.start()..=range.end()).map(one_case);
            let first = members.next()?;
            members.all(|other| other == first).then(|| first.to_string())
        }
        _ => None,
    }
}
