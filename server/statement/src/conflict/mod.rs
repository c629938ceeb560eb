//! Whether two statements say different things about one thing.
//!
//! Statements that are built alike are aligned, and judged by what stands in place of what. "Staging listens on 8443"
//! and "Staging listens on 9443" differ in one value, and conflict. "Production listens on 443" differs in a word too,
//! so it is about something else. Statements in other words conflict if they share their topic, and differ in a value of
//! one measure, in a name or in a negation, or if one says that something has changed.

mod alignment;
mod claim;
mod lexicon;
mod terms;
mod values;

use serde::Serialize;

use self::alignment::Gap;
pub use self::claim::Claim;
use self::lexicon::{Role, is_general};
use self::terms::{Kind, Term};
use self::values::Measure;

/// How much of their topic two statements must share. The weaker the sign of a difference, the more it is: another
/// value with a word of change; either of those; another name or a negation; a name against a word.
const TOPIC_WITH_CHANGE: f64 = 0.3;
const TOPIC_WITH_VALUE: f64 = 0.35;
const TOPIC_WITH_NAME: f64 = 0.62;
const TOPIC_WITH_WORD: f64 = 0.9;
/// The shared topic is mostly the share that the longer statement has of the shorter one's. This is the weight of the
/// other share.
const LESSER_SHARE: f64 = 0.25;
/// What is added to that share where a model has found the two close in meaning.
const CLOSE_IN_MEANING: f64 = 0.2;

/// What two statements that conflict differ in.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    Number,
    Date,
    Name,
    Value,
    Negation,
}

/// What two claims differ in, if they cannot both hold. With `is_close`, a model has found them close in meaning.
pub fn difference(a: &Claim, b: &Claim, is_close: bool) -> Option<Difference> {
    let pair = Pair { a, b };
    let topic = pair.topic() + if is_close { CLOSE_IN_MEANING } else { 0.0 };
    if topic < TOPIC_WITH_CHANGE || a.terms == b.terms || pair.hold_side_by_side() {
        return None;
    }
    let gaps = alignment::gaps(&a.terms, &b.terms);
    let has_swap = gaps.iter().flatten().any(|gap| pair.swapped(gap).is_some());
    match gaps {
        Some(gaps) if !pair.differ_in(Role::Change) && (has_swap || !pair.both(Claim::has_other_word)) => {
            pair.judge_aligned(&gaps)
        }
        Some(gaps) if pair.are_about_two_things(&gaps) => None,
        _ if !pair.has_common_ground() || pair.both(Claim::starts_apart) => None,
        _ if pair.differ_in(Role::Change) => pair.judge_change(topic),
        _ => pair.judge_reworded(topic),
    }
}

#[derive(Clone, Copy)]
struct Pair<'a> {
    a: &'a Claim,
    b: &'a Claim,
}

impl<'a> Pair<'a> {
    fn either(self, test: fn(&Claim, &Claim) -> bool) -> bool {
        test(self.a, self.b) || test(self.b, self.a)
    }

    fn both(self, test: fn(&Claim, &Claim) -> bool) -> bool {
        test(self.a, self.b) && test(self.b, self.a)
    }

    fn differ_in(self, role: Role) -> bool {
        self.a.has(role) != self.b.has(role)
    }

    fn topic(self) -> f64 {
        let shares = [self.a.share_in(self.b), self.b.share_in(self.a)];
        (1.0 - LESSER_SHARE) * shares[0].max(shares[1]) + LESSER_SHARE * shares[0].min(shares[1])
    }

    /// Whether the words themselves say that both can hold: "also", "formerly", or two numbered things.
    fn hold_side_by_side(self) -> bool {
        let is_addition = self.differ_in(Role::Also) && !self.either(Claim::denies);
        let is_past = self.differ_in(Role::Past) && !self.differ_in(Role::Change);
        is_addition || is_past || self.both(Claim::has_other_label)
    }

    /// The measures of which each has a value that the other lacks.
    fn other_values(self) -> Vec<Measure> {
        let of_b = self.b.other_values(self.a);
        self.a.other_values(self.b).into_iter().filter(|measure| of_b.contains(measure)).collect()
    }

    /// The words and names that stand in place of each other in a gap.
    fn swapped(self, gap: &Gap) -> Option<[Vec<&'a Term>; 2]> {
        let of_a: Vec<&Term> =
            self.a.terms[gap.a.clone()].iter().filter(|term| self.b.lacks(term) && !is_general(&term.key)).collect();
        let of_b: Vec<&Term> =
            self.b.terms[gap.b.clone()].iter().filter(|term| self.a.lacks(term) && !is_general(&term.key)).collect();
        (!of_a.is_empty() && !of_b.is_empty()).then_some([of_a, of_b])
    }

    /// For statements that are built alike.
    fn judge_aligned(self, gaps: &[Gap]) -> Option<Difference> {
        let swaps: Vec<_> = gaps.iter().filter_map(|gap| Some((gap, self.swapped(gap)?))).collect();
        let values = self.other_values();
        let is_same_polarity = self.a.has_denial() == self.b.has_denial();
        match (&swaps[..], values.first()) {
            ([], Some(_)) if self.has_qualifying_value(&values) => None,
            // One gives a least, and the other a most.
            ([], Some(_)) if self.differ_in(Role::Above) && self.differ_in(Role::Below) => None,
            ([], Some(measure)) => is_same_polarity.then(|| by_measure(*measure)),
            ([], None) => self.either(Claim::denies).then_some(Difference::Negation),
            ([(gap, swapped)], None) if is_same_polarity => self.judge_swap(gap, swapped),
            _ => None,
        }
    }

    /// Whether one of the measures that differ says which thing is meant, as in "$12 monthly" and "$10 annually".
    fn has_qualifying_value(self, measures: &[Measure]) -> bool {
        let is_other_kind = |own: &Measure| *own != measures[0] && !(own.is_date() && measures[0].is_date());
        measures.iter().any(is_other_kind) || (measures.len() > 1 && self.both(Claim::has_other_value_in_head))
    }

    /// For statements that differ only in the words of one gap.
    fn judge_swap(self, gap: &Gap, [of_a, of_b]: &[Vec<&Term>; 2]) -> Option<Difference> {
        let are_names = of_a.iter().chain(of_b).all(|term| term.kind == Kind::Name);
        let is_address = |term: &&Term| term.kind == Kind::Name && term.key.contains(['@', '/', '.']);
        let are_addresses = of_a.iter().any(is_address) && of_b.iter().any(is_address);
        let is_now = self.differ_in(Role::Now);
        let has_room_for_one = self.a.has_room_for_one(&gap.a, is_now) && self.b.has_room_for_one(&gap.b, is_now);
        let has_room_for_many = self.a.has_room_for_many(&gap.a) && self.b.has_room_for_many(&gap.b);
        let words_before = self.a.terms[..gap.a.start].iter().filter(|term| term.says_something()).count();
        let is_at_end = self.a.terms[gap.a.end..].iter().filter(|term| term.says_something()).count() <= 1;
        // One can prefer "short answers" and "dark mode", since nothing says that they are of one kind.
        let is_of_one_kind = are_names || of_a.len() + of_b.len() == 2 || self.a.shared_words(self.b) > 0;
        let is_value = (has_room_for_one && is_of_one_kind) || (are_names && is_at_end && words_before >= 2);
        let conflicts = (are_addresses && words_before > 0) || (is_value && (is_now || !has_room_for_many));
        conflicts.then_some(if are_names { Difference::Name } else { Difference::Value })
    }

    /// Whether statements that are built alike tell two things apart, as "staging database" and "production database" do.
    fn are_about_two_things(self, gaps: &[Gap]) -> bool {
        let swaps: Vec<&Gap> = gaps.iter().filter(|gap| self.swapped(gap).is_some()).collect();
        let is_in_head = |gap: &&Gap| gap.a.start < self.a.head().len() && gap.b.start < self.b.head().len();
        let denies_another =
            !swaps.is_empty() && self.a.has_denial() != self.b.has_denial() && !self.either(Claim::denies);
        let values = self.other_values();
        let differs_twice = swaps.len() + usize::from(!values.is_empty()) > 1
            && swaps.iter().all(|gap| gap.a.len().max(gap.b.len()) <= 3);
        swaps.iter().any(is_in_head) || denies_another || differs_twice || self.has_qualifying_value(&values)
    }

    /// For statements of which one says that something has changed.
    fn judge_change(self, topic: f64) -> Option<Difference> {
        let (newer, older) = if self.a.has(Role::Change) { (self.a, self.b) } else { (self.b, self.a) };
        match newer.other_values(older).first() {
            Some(measure) => Some(by_measure(*measure)),
            None if topic < TOPIC_WITH_VALUE && !self.both(Claim::has_other_name) => None,
            None if self.either(Claim::denies) => Some(Difference::Negation),
            None if newer.leaves(older) => Some(Difference::Value),
            None if self.has_same_value() || newer.arrives_at(older) => None,
            None if topic < TOPIC_WITH_NAME && self.either(Claim::starts_apart) && newer.shared_words(older) < 2 => {
                None
            }
            None if self.both(Claim::has_other_name) => Some(Difference::Name),
            None => newer.has_other_word(older).then_some(Difference::Value),
        }
    }

    /// For statements in other words, with no word of change.
    fn judge_reworded(self, topic: f64) -> Option<Difference> {
        // "Only here" and "not elsewhere" say the same.
        let is_exclusive =
            (self.a.has(Role::Only) || self.b.has(Role::Only)) && self.a.has_denial() == self.b.has_denial();
        let is_hinted = self.differ_in(Role::Now) || is_exclusive;
        let is_on_topic = topic >= TOPIC_WITH_NAME || (is_hinted && topic >= TOPIC_WITH_VALUE);
        match self.other_values().first() {
            Some(measure) => (is_hinted || topic >= TOPIC_WITH_VALUE).then(|| by_measure(*measure)),
            None if self.either(Claim::denies) && topic >= TOPIC_WITH_VALUE => Some(Difference::Negation),
            None if self.has_same_value() => None,
            None if self.both(Claim::fills_post_otherwise) => Some(Difference::Name),
            None if !is_on_topic || !self.both(Claim::has_other_word) => None,
            None if self.both(Claim::has_other_name) => Some(Difference::Name),
            None if topic < TOPIC_WITH_NAME && self.a.shared_words(self.b) < 2 => None,
            None => (is_hinted || (topic >= TOPIC_WITH_WORD && self.either(Claim::has_other_name)))
                .then_some(Difference::Value),
        }
    }

    /// Whether statements in other words share enough, beyond words such as "user". In a large memory many records share
    /// one word, so that counts only if one statement has little else.
    fn has_common_ground(self) -> bool {
        let shared = self.a.shared_words(self.b).max(self.b.shared_words(self.a));
        let has_one = shared == 1 || self.a.shares_characters(self.b) || self.both(Claim::shares_single_valued);
        let fewest_others = self.a.other_words(self.b).min(self.b.other_words(self.a));
        let starts_alike = !self.either(Claim::starts_apart);
        shared >= 2 || (has_one && fewest_others <= 1 + usize::from(starts_alike))
    }

    fn has_same_value(self) -> bool {
        self.a.values().any(|value| self.b.values().any(|own| own == value))
    }
}

fn by_measure(measure: Measure) -> Difference {
    if measure.is_date() { Difference::Date } else { Difference::Number }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_difference_is_named_and_lookalikes_have_none() {
        use Difference::*;
        for (a, b, wanted) in [
            ("Staging listens on port 8443", "The staging server now uses 9443", Some(Number)),
            ("周会在周二上午", "週會改到週三上午", Some(Date)),
            ("Alice owns the payment service", "The payment service is owned by Bob", Some(Name)),
            ("The user prefers short answers", "The user prefers detailed answers", Some(Value)),
            ("周五可以发布", "周五禁止发布", Some(Negation)),
            ("Staging listens on 8443", "Production moved to port 9443", None),
            ("The user prefers short answers", "The user prefers dark mode", None),
            ("Invoice 1001 was paid on 3 May", "Invoice 1002 was paid on 9 May", None),
            ("日志保留三十天", "日志保留 1 个月", None),
        ] {
            let [a_claim, b_claim] = [a, b].map(|text| Claim::of(None, text).unwrap());
            assert_eq!(
                [difference(&a_claim, &b_claim, false), difference(&b_claim, &a_claim, false)],
                [wanted; 2],
                "{b}"
            );
        }
    }

    #[test]
    fn no_text_conflicts_with_itself() {
        let pieces: Vec<&str> =
            "不 not |is |moved |from |to |3|三|十万|月|周|每|点|:|, |.|号|A |staging |库存|é|%|$|-|/|@|May |改为"
                .split('|')
                .collect();
        let mut rng = fastrand::Rng::with_seed(19);
        let mut text = || (0..rng.usize(..9)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
        for _ in 0..1500 {
            let (a, b) = (text(), text());
            let [a_claim, b_claim] = [&a, &b].map(|text| Claim::of(None, text).unwrap());
            assert_eq!(difference(&a_claim, &a_claim, true), None, "{a:?}");
            // Whatever the verdict on two texts, there is one.
            difference(&a_claim, &b_claim, true);
        }
    }
}
