//! Aligns two statements that are built alike.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::lexicon::Role;
use super::terms::{Kind, Term};

/// Two statements are built alike if this share of their terms is aligned.
const ALIKE: f64 = 0.55;

/// Terms of one statement that stand in place of terms of the other.
pub(super) struct Gap {
    pub a: Range<usize>,
    pub b: Range<usize>,
}

/// Where the two differ, or `None` if they are not built alike. Values of one measure count as the same term.
pub(super) fn gaps(a: &[Term], b: &[Term]) -> Option<Vec<Gap>> {
    let shape = |term: &Term| match term.kind {
        Kind::Value((measure, _)) => format!("#{measure:?}"),
        Kind::Role(Role::Is) => "#is".to_owned(),
        _ => term.key.clone(),
    };
    let [shapes_a, shapes_b] = [a, b].map(|terms| terms.iter().map(shape).collect::<Vec<_>>());
    let steps = capture_diff_slices(Algorithm::Lcs, &shapes_a, &shapes_b);
    let aligned: usize =
        steps.iter().filter(|step| step.tag() == DiffTag::Equal).map(|step| step.old_range().len()).sum();
    let replaced = steps.iter().filter(|step| step.tag() == DiffTag::Replace);
    let gaps = replaced.map(|step| Gap { a: step.old_range(), b: step.new_range() });
    (2.0 * aligned as f64 >= ALIKE * (a.len() + b.len()) as f64).then(|| gaps.collect())
}
