//! The labels under which a record is indexed.

use std::ops::Range;

use ymem_model::{ARCHIVE, RECORDS, Zone};
use ymem_record::Note;
use ymem_record::facets::{Facets, label, subject_key};
use ymem_record::history::{History, checksum};
use ymem_sync::RecordIndexing;
use ymem_text::{Outline, Syntax};

/// A record with at least this importance gets the label `important`, and ranks higher in a recall with no query.
const IMPORTANT: f64 = 0.7;
/// A day is labelled by itself and by the runs of 32 and 1,024 days that it lies in, so any range takes few labels.
const RUN_DAYS: [i64; 3] = [1024, 32, 1];
/// Days are counted from 1970, in UTC. Those outside this range are labelled as its first or last.
const DAYS: Range<i64> = 0..65_536;
/// The label of a record that goes by its file's time, which the labels do not know.
const UNDATED: &str = "undated";

pub const RECORD_INDEXING: RecordIndexing = RecordIndexing { is_record, labels };

fn is_record(path: &str, syntax: Syntax) -> bool {
    match (syntax, Zone::of(path).folder) {
        (Syntax::Markdown, Some(RECORDS | ARCHIVE)) => true,
        (Syntax::Plain, Some(RECORDS)) => path.to_lowercase().ends_with(".txt"),
        _ => false,
    }
}

fn labels(path: &str, text: &str, outline: &Outline) -> Vec<String> {
    let zone = Zone::of(path);
    let facets = Facets::of(path, outline);
    let note = Note::from_outline(text, outline);
    let history = History::read(&note, false, 0);
    let successor = note.get("superseded_by");
    let flags = [
        (label::SHARED, zone.owner.is_none()),
        (label::RECORD, zone.folder == Some(RECORDS) && successor.is_none()),
        (label::PINNED, facets.pinned),
        (label::IMPORTANT, facets.importance >= IMPORTANT),
        (label::REVISED, !history.earlier.is_empty()),
        (UNDATED, history.updated == 0),
    ];
    let mut labels: Vec<String> =
        flags.into_iter().filter(|(_, applies)| *applies).map(|(label, _)| label.to_owned()).collect();
    labels.push([label::ID, &facets.id].concat());
    labels.push([label::TYPE, &facets.kind].concat());
    labels.push([label::SCOPE, &facets.scope].concat());
    labels.push(match &facets.subject {
        Some(subject) => [label::SUBJECT, &subject_key(subject)].concat(),
        None => [label::STATEMENT, &checksum(&history.current.text)].concat(),
    });
    labels.extend(facets.entities.iter().map(|entity| [label::ENTITY, entity].concat()));
    labels.extend(successor.map(|id| [label::SUCCESSOR, &id.trim().to_lowercase()].concat()));
    labels.extend(note.texts("conflicts_with").iter().map(|other| [label::CONFLICT, other].concat()));
    for time in history.statements().map(|statement| statement.since).chain([history.created]) {
        labels.extend(RUN_DAYS.map(|length| run_label(day_of(time), length)));
    }
    labels
}

fn day_of(seconds: i64) -> i64 {
    seconds.div_euclid(86_400).clamp(DAYS.start, DAYS.end - 1)
}

fn run_label(day: i64, length: i64) -> String {
    format!("days={length}:{}", day / length)
}

/// A record that was created, or got any of its statements, within `seconds` has one of these labels.
pub(crate) fn stated_within(seconds: &Range<i64>) -> Vec<String> {
    let end = day_of(seconds.end) + 1;
    let mut day = day_of(seconds.start);
    let mut labels = vec![UNDATED.to_owned()];
    while day < end {
        let length = RUN_DAYS.into_iter().find(|length| day % length == 0 && day + length <= end).unwrap_or(1);
        labels.push(run_label(day, length));
        day += length;
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_a_label_of_exactly_the_days_in_it() {
        let mut rng = fastrand::Rng::with_seed(18);
        for _ in 0..300 {
            let (first, length) = (rng.i64(18_000..22_000), rng.i64(0..2500));
            let labels = stated_within(&(first * 86_400..(first + length) * 86_400));
            assert!(labels.len() < 130);
            for day in [first - 1, first, first + length / 2, first + length, first + length + 1] {
                let is_found = RUN_DAYS.iter().any(|&run| labels.contains(&run_label(day, run)));
                assert_eq!(is_found, (first..=first + length).contains(&day), "{first} {length} {day}");
            }
        }
    }
}
