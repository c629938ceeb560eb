//! Finds the records that one `recall` may give, by its filters and its query.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use ymem_model::{ARCHIVE, Explanation, Notice, Notices, Refusal, Result, Zone};
use ymem_record::facets::{GLOBAL, label, scope_key, type_name};
use ymem_record::{Record, breadth};
use ymem_statement::similarity::Words;

use super::ranking::{Ranked, scored};
use super::when::{Verdict, When};
use crate::fields::{parse_scope, parse_type};
use crate::view::MemoryView;
use crate::{entities, names, records};

const MAX_CANDIDATES: usize = 2000;
/// The most records that are read to see whether they pass a filter by time.
const MAX_READ: usize = 10_000;
/// How many candidates are fetched beyond the limit, so that reordering can promote them.
pub(super) const MARGIN: usize = 8;
/// An earlier statement matches a query if it has this share of the query's words.
const EARLIER_MATCH: f64 = 0.3;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RecallArgs {
    pub(super) query: Option<String>,
    #[serde(rename = "type")]
    pub(super) kinds: Vec<String>,
    pub(super) scope: Vec<String>,
    pub(super) tags: Vec<String>,
    pub(super) owner: Option<String>,
    pub(super) task: Option<String>,
    pub(super) limit: Option<usize>,
    pub(super) max_chars: Option<usize>,
    pub(super) explain: bool,
    pub(super) mode: Option<String>,
    pub(super) id: Option<String>,
    pub(super) history: bool,
    pub(super) as_of: Option<String>,
    pub(super) after: Option<String>,
    pub(super) before: Option<String>,
    pub(super) list: bool,
    /// These two narrow a list.
    pub(super) archived: bool,
    pub(super) entity: Option<String>,
    pub(super) offset: usize,
    /// If set, the recall is not counted as a use of the records that it returns.
    pub(super) peek: bool,
}

/// The state of one `recall` call.
pub(super) struct Lookup<'a> {
    pub memory: &'a MemoryView<'a>,
    pub args: &'a RecallArgs,
    /// The requested scopes in layers: projects, then platforms, then global. With no scope, there is one empty layer.
    pub layers: Vec<Vec<String>>,
    /// The agent whose profile and boundaries apply: the `owner` argument, or else the caller.
    pub owner: Option<String>,
    pub when: When,
    pub notices: Notices,
    /// Notices from layers with no match. They would mislead beside results, so they are shown only if there are none.
    pub misses: Notices,
    /// The ids of the records whose statement at `as_of` is not kept.
    pub unknown: BTreeSet<String>,
}

/// A record that matches the query, before it is scored.
struct Match {
    record: Record,
    text_score: f64,
    /// How `search` made that score. It is `None` if only an earlier statement matches.
    search: Option<Explanation>,
}

pub(super) fn any(label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    values.into_iter().map(|value| [label, value.as_ref()].concat()).collect()
}

/// A person may have written a type or a scope that `remember` would refuse, and it must still work as a filter.
fn in_use(memory: &MemoryView<'_>, label: &str, value: String, refusal: Refusal) -> Result<String> {
    if memory.labelled(&[label, &value].concat())?.is_empty() { Err(refusal) } else { Ok(value) }
}

impl<'a> Lookup<'a> {
    pub fn new(memory: &'a MemoryView<'a>, args: &'a RecallArgs) -> Result<Self> {
        let asked = names::readable_owner(memory, args.owner.as_deref())?;
        let mut layers: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for scope in args.scope.iter().map(String::as_str).chain((!args.scope.is_empty()).then_some(GLOBAL)) {
            let scope =
                parse_scope(scope).or_else(|refusal| in_use(memory, label::SCOPE, scope_key(scope), refusal))?;
            layers.entry(breadth(&scope)).or_default().push(scope);
        }
        let layers = if layers.is_empty() { vec![Vec::new()] } else { layers.into_values().collect() };
        Ok(Self {
            memory,
            args,
            layers,
            owner: asked.or(names::own_id(memory).map(str::to_owned)),
            when: When::read(args.as_of.as_deref(), args.after.as_deref(), args.before.as_deref())?,
            notices: memory.notices(),
            misses: Notices::default(),
            unknown: BTreeSet::new(),
        })
    }

    /// The filters that were asked for, other than by tags and time. An empty list of scopes or types is no filter.
    pub fn labels(&self, scopes: &[String]) -> Result<Vec<Vec<String>>> {
        let parse = |kind: &String| {
            parse_type(kind).or_else(|refusal| in_use(self.memory, label::TYPE, type_name(kind), refusal))
        };
        let kinds = self.args.kinds.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let owner = self.owner.as_ref().filter(|_| self.args.owner.is_some());
        let lists = [any(label::SCOPE, scopes), any(label::TYPE, kinds), any(label::OWNER, owner)];
        Ok(lists.into_iter().filter(|list| !list.is_empty()).collect())
    }

    /// The labels of shared records and of this owner's. Other agents' private records are not offered unasked.
    pub fn applying(&self) -> Vec<String> {
        [vec![label::SHARED.to_owned()], any(label::OWNER, &self.owner)].concat()
    }

    /// The record as `when` gives it, if it does.
    pub fn admit(&mut self, record: Record, when: &When) -> Option<Record> {
        let id = record.id.clone();
        match when.judge(record) {
            Verdict::Admitted(record) => return Some(*record),
            Verdict::Unknown => self.unknown.extend([id]),
            Verdict::Refused => {}
        }
        None
    }

    pub fn load(&mut self, paths: impl IntoIterator<Item = String>, when: &When) -> Result<Vec<Record>> {
        let records = records::load(self.memory, paths, &mut self.notices)?;
        Ok(records.into_iter().filter_map(|record| self.admit(record, when)).collect())
    }

    /// Up to `limit` records that pass the filters, from the newest file on.
    pub fn newest(
        &mut self,
        labels: &[Vec<String>],
        tags: &[String],
        when: &When,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let labels = [labels, &when.labels()].concat();
        let mut records = Vec::new();
        let mut page = 0..limit.min(MAX_READ);
        loop {
            let (paths, total) = self.memory.newest(labels.clone(), tags, page.clone())?;
            records.extend(self.load(paths, when)?);
            if records.len() >= limit || page.end >= total {
                records.truncate(limit);
                return Ok(records);
            }
            if page.end >= MAX_READ {
                self.notices.push(Notice::NotAllRecordsRead { read: page.end, total });
                return Ok(records);
            }
            page = page.end..(page.end * 4).min(MAX_READ);
        }
    }

    /// All the records that pass the filters, with the newest statement first.
    pub fn all(&mut self, labels: &[Vec<String>], when: &When) -> Result<Vec<Record>> {
        let mut records = self.newest(labels, &self.args.tags, when, usize::MAX)?;
        records.sort_by_key(|record| std::cmp::Reverse(record.age_key()));
        Ok(records)
    }

    /// The archived records that pass the filters other than by time, from the newest file on.
    pub fn archived(&mut self, labels: &[Vec<String>]) -> Result<Vec<Record>> {
        let (mut paths, _) = self.memory.newest(labels.to_vec(), &self.args.tags, 0..usize::MAX)?;
        paths.retain(|path| Zone::of(path).folder == Some(ARCHIVE));
        if paths.len() > MAX_READ {
            self.notices.push(Notice::NotAllRecordsRead { read: MAX_READ, total: paths.len() });
        }
        records::load(self.memory, paths.into_iter().take(MAX_READ), &mut self.notices)
    }

    /// The best matches for `query`, and a few more, in no order.
    pub fn matching(&mut self, query: &str, labels: &[Vec<String>], when: &When, limit: usize) -> Result<Vec<Ranked>> {
        let filters = [labels, &when.labels()].concat();
        let mut asked = limit + MARGIN;
        let mut matches = loop {
            let found =
                self.memory.search(query, filters.clone(), &self.args.tags, asked, self.args.mode.as_deref())?;
            let mut matches = Vec::new();
            for hit in found.results {
                // Divide out the search's recency boost. It uses the file's time, which upkeep also changes; `scored`
                // uses the record's own `updated` time instead.
                let text_score = hit.score / hit.explain.as_ref().map_or(1.0, |search| search.recency);
                if let Some(record) = self.load([hit.path], when)?.pop() {
                    matches.push(Match { record, text_score, search: hit.explain });
                }
            }
            // Some records were dropped above, so ask for more until the page is full or no candidates are left.
            if matches.len() >= limit || found.returned < asked || asked >= MAX_CANDIDATES {
                let is_news = |notice: &Notice| !self.notices.contains(notice) && *notice != Notice::FilteredOut;
                let news: Vec<Notice> = found.notices.0.into_iter().filter(is_news).collect();
                // The index knows only today's statements, so its advice on words does not hold for earlier ones.
                if matches.is_empty() || when.as_of.is_some() {
                    self.misses.extend(news);
                } else {
                    self.notices.extend(news);
                }
                break matches;
            }
            asked *= 4;
        };
        if when.as_of.is_some() {
            self.match_earlier(query, labels, when, &mut matches)?;
        }
        let records: Vec<&Record> = matches.iter().map(|found| &found.record).collect();
        let shared = entities::shared(query, &records);
        let rank = |(found, shared): (Match, Vec<String>)| scored(found.record, found.text_score, found.search, shared);
        Ok(matches.into_iter().zip(shared).map(rank).collect())
    }

    /// Adds the records whose statement at `as_of` matches. Earlier statements are not indexed, so each gets the share
    /// of the best score that it has of the query's words.
    fn match_earlier(
        &mut self,
        query: &str,
        labels: &[Vec<String>],
        when: &When,
        matches: &mut Vec<Match>,
    ) -> Result<()> {
        let best = matches.iter().map(|found| found.text_score).reduce(f64::max).unwrap_or(1.0);
        let asked = Words::of(query);
        let revised = [labels, &[vec![label::REVISED.to_owned()]]].concat();
        for record in self.all(&revised, when)? {
            let words = Words::of(&record.full_text());
            let share = asked.share_in(&words);
            match matches.iter_mut().find(|found| found.record.path == record.path) {
                Some(found) => found.text_score = found.text_score.max(best * share),
                None if share >= EARLIER_MATCH => {
                    matches.push(Match { record, text_score: best * share, search: None })
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Ranks records when there is no query: pinned, then preferences and commitments, then important, then newest.
    pub fn worth_knowing(&mut self, labels: &[Vec<String>], limit: usize) -> Result<Vec<Ranked>> {
        let labels = [labels, &[self.applying()]].concat();
        let when = self.when.clone();
        let classes = [
            (3.0, Some(vec![label::PINNED.to_owned()])),
            (2.0, Some(any(label::TYPE, ["pref", "commit"]))),
            (1.5, Some(vec![label::IMPORTANT.to_owned()])),
            (1.0, None),
        ];
        let mut ranked: Vec<Ranked> = Vec::new();
        for (weight, class) in classes {
            let labels = [&labels[..], class.as_slice()].concat();
            let mut records = self.newest(&labels, &self.args.tags, &when, 2 * limit + MARGIN)?;
            records.retain(|record| ranked.iter().all(|other| other.record.path != record.path));
            ranked.extend(records.into_iter().map(|record| Ranked::unmatched(record, weight)));
        }
        Ok(ranked)
    }
}
