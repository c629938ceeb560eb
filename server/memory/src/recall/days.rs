//! A query that names days, such as "what did we decide yesterday".
//!
//! If it asks about nothing else, it gets what was stated in those days. If it has a topic too, the days only raise a
//! record, since "which port does staging use today" must still find an old one.

use std::ops::Range;

use ymem_model::{Notice, Result};
use ymem_record::Record;
use ymem_statement::{Period, Question};
use ymem_text::fold;

use super::lookup::Lookup;
use super::ranking::Ranked;
use super::when::{When, seconds_of, today};

/// The weight of a record of the type that the question asks for. Others have 1.
const ASKED_TYPE: f64 = 2.0;
/// If no record of those days matches the topic, they may be given anyway, with this share of the best score.
const UNMATCHED_SHARE: f64 = 0.2;

pub(super) struct Days {
    period: Period,
    pub question: Question,
    pub seconds: Range<i64>,
    /// How many records of those days were found.
    found: usize,
}

impl Days {
    pub fn in_query(query: &str) -> Option<Self> {
        let period = Period::find(query, today())?;
        Some(Self { question: Question::of(&period.rest), seconds: seconds_of(&period.days), period, found: 0 })
    }

    /// The candidates of one layer, in no order.
    pub fn rank(
        &mut self,
        lookup: &mut Lookup<'_>,
        query: &str,
        labels: &[Vec<String>],
        limit: usize,
    ) -> Result<Vec<Ranked>> {
        let during = When { stated: Some(self.seconds.clone()), ..When::default() };
        let applying = [labels, &[lookup.applying()]].concat();
        let (mut ranked, others) = if self.question.has_topic {
            let others = lookup.matching(query, labels, &When::default(), limit)?;
            let mut ranked = lookup.matching(query, labels, &during, limit)?;
            if ranked.is_empty() && (others.is_empty() || self.question.kind.is_some()) {
                let best = others.iter().map(|ranked| ranked.score).reduce(f64::max).unwrap_or(1.0);
                let records = lookup.newest(&applying, &lookup.args.tags, &during, limit)?;
                ranked.extend(records.into_iter().map(|record| Ranked::unmatched(record, best * UNMATCHED_SHARE)));
            }
            (ranked, others)
        } else {
            let weigh = |record: Record| {
                let weight = if self.question.kind == Some(&record.kind) { ASKED_TYPE } else { 1.0 };
                Ranked::unmatched(record, weight)
            };
            let ranked = lookup.all(&applying, &during)?.into_iter().map(weigh).collect();
            // A record that has the very words may be what is looked for.
            let mentions = lookup.matching(&self.period.words, labels, &When::default(), limit)?;
            let mentions =
                mentions.into_iter().filter(|other| fold(&other.record.statement).contains(&self.period.words));
            (ranked, mentions.map(|other| Ranked::unmatched(other.record, 1.0)).collect())
        };
        self.found += ranked.len();
        ranked = ranked.into_iter().map(Ranked::raised_for_period).collect();
        for other in others {
            match ranked.iter_mut().find(|own| own.record.path == other.record.path) {
                Some(own) if own.score < other.score => *own = other,
                Some(_) => {}
                None => ranked.push(other),
            }
        }
        Ok(ranked)
    }

    /// Says how the words were read, and what that has left out of `shown` records.
    pub fn explain(&self, shown: usize, notices: &mut Vec<Notice>) {
        let Period { days, words, .. } = &self.period;
        // The words that name the days were not meant to match.
        notices.retain(|notice| !matches!(notice, Notice::NothingMatched { .. } | Notice::DidYouMean { .. }));
        notices.push(Notice::ReadAsDays {
            words: words.clone(),
            first: days.start.to_string(),
            last: days.end.yesterday().unwrap_or(days.end).to_string(),
            has_records: self.found > 0,
        });
        if !self.question.has_topic && self.found > shown {
            notices.push(Notice::RecordsCut { shown, total: self.found });
        }
    }
}
