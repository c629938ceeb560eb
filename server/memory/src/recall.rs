//! The `recall` tool. The index ranks by text and meaning; importance, age and shared entities then reorder the best.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_config::AgentId;
use ymem_model::{Code, Explanation, Notice, Notices, Refusal, Result, rounded, time};
use ymem_store::Use;

use crate::context::{Item, compose};
use crate::facets::{GLOBAL, label};
use crate::record::{DOCUMENTS, Record, breadth, parse_scope, parse_type};
use crate::view::MemoryView;
use crate::{entities, invalid, names, task};

const MAX_LIMIT: usize = 100;
const MAX_CANDIDATES: usize = 2000;
/// How many candidates are fetched beyond the limit, so that reordering can promote them.
const MARGIN: usize = 8;
const RELATED: usize = 3;
const MAX_BOUNDARIES: usize = 30;
/// The weights of the four boosts to a score. `scored` shows how each is applied.
const IMPORTANCE: f64 = 0.4;
const PINNED: f64 = 0.1;
const RECENCY: f64 = 0.1;
const ENTITIES: f64 = 0.15;
const RECENCY_HALF_LIFE_DAYS: f64 = 30.0;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RecallArgs {
    query: Option<String>,
    #[serde(rename = "type")]
    kinds: Vec<String>,
    scope: Vec<String>,
    tags: Vec<String>,
    owner: Option<String>,
    task: Option<String>,
    limit: Option<usize>,
    max_chars: Option<usize>,
    explain: bool,
    mode: Option<String>,
    id: Option<String>,
    list: bool,
    offset: usize,
    /// If set, the recall is not counted as a use of the records that it returns.
    peek: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub source: String,
    pub returned: usize,
    /// With `list`, how many there are, and where the next page starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    pub results: Vec<Ranked>,
    /// Ready for a prompt, and within `max_chars`.
    pub context: String,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ranked {
    #[serde(flatten)]
    pub record: Record,
    pub score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<Reasons>,
}

/// `score = text × importance × recency × entities`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reasons {
    text: f64,
    importance: f64,
    recency: f64,
    entities: f64,
    shared_entities: Vec<String>,
    /// How `search` made the text score.
    search: Option<Explanation>,
}

/// The state of one `recall` call.
struct Lookup<'a> {
    memory: &'a MemoryView<'a>,
    args: &'a RecallArgs,
    /// The requested scopes in layers: projects, then platforms, then global. With no scope, there is one empty layer.
    layers: Vec<Vec<String>>,
    /// The agent whose profile and boundaries apply: the `owner` argument, or else the caller.
    owner: Option<String>,
    notices: Notices,
    /// Notices from layers with no match. They would mislead beside results, so they are shown only if there are none.
    misses: Notices,
}

pub fn recall(memory: &MemoryView<'_>, args: RecallArgs) -> Result<Recalled> {
    let mut lookup = Lookup::new(memory, &args)?;
    let limit = args.limit.unwrap_or(10).clamp(1, MAX_LIMIT);
    let max_chars = args.max_chars.unwrap_or(crate::DEFAULT_BUDGET).min(memory.service.config().max_doc_chars);
    let mut total = None;
    let mut background = Vec::new();
    let mut results = if let Some(id) = &args.id {
        vec![scored(Record::find(memory, id)?, 1.0, None, Vec::new())]
    } else if args.list {
        let (paths, count) =
            memory.newest(lookup.labels(&lookup.layers.concat())?, &args.tags, args.offset..args.offset + limit)?;
        total = Some(count);
        Record::load(memory, paths, &mut lookup.notices)?
            .into_iter()
            .map(|record| scored(record, 1.0, None, Vec::new()))
            .collect()
    } else {
        let layers =
            lookup.layers.clone().iter().map(|scopes| lookup.best(scopes, limit)).collect::<Result<Vec<_>>>()?;
        background = lookup.background()?;
        in_turns(layers, limit)
    };

    let (mut sections, mut shown): (Vec<(String, Vec<Item>)>, Vec<String>) = Default::default();
    for (title, records) in background {
        shown.extend(records.iter().map(|record| record.path.clone()));
        sections.push((title.to_owned(), records.iter().map(Item::from).collect()));
    }
    if args.id.is_none() && !args.list {
        sections.push(lookup.tasks(max_chars / 2)?);
    }
    let fresh: Vec<&Record> =
        results.iter().map(|ranked| &ranked.record).filter(|record| !shown.contains(&record.path)).collect();
    let is_layered = lookup.layers.len() > 1 && !args.list;
    for layer in fresh.chunk_by(|a, b| !is_layered || breadth(&a.scope) == breadth(&b.scope)) {
        let title = if is_layered {
            ["Project records", "Platform records", "Global records"][breadth(&layer[0].scope)]
        } else {
            "Records"
        };
        sections.push((title.to_owned(), layer.iter().map(|record| Item::from(*record)).collect()));
    }
    if args.query.is_some() && args.id.is_none() && !args.list {
        shown.extend(fresh.iter().map(|record| record.path.clone()));
        sections.push(("Related".to_owned(), lookup.related(&results, &shown)?.iter().map(Item::from).collect()));
    }

    for ranked in &mut results {
        ranked.explain.take_if(|_| !args.explain);
        // Only a query or an id counts as a use. Being listed or offered unasked does not show that a record helps.
        if !args.peek && !args.list && (args.query.is_some() || args.id.is_some()) {
            memory.count_use(&ranked.record.id, Use { uses: 1, last_used: time::now_seconds() });
        }
    }
    let mut notices = lookup.notices;
    for miss in lookup.misses.0.into_iter().filter(|_| results.is_empty()) {
        if !notices.contains(&miss) {
            notices.push(miss);
        }
    }
    notices.dedup();
    Ok(Recalled {
        source: memory.name(),
        returned: results.len(),
        total,
        next_offset: total.and_then(|total| Some(args.offset + limit).filter(|&next| next < total)),
        context: compose(sections, max_chars),
        results,
        notices,
    })
}

/// Takes results from the layers in turn, so that none crowds out another. Returns them narrowest layer first.
fn in_turns(layers: Vec<Vec<Ranked>>, limit: usize) -> Vec<Ranked> {
    let mut all: Vec<(usize, usize, Ranked)> = layers
        .into_iter()
        .enumerate()
        .flat_map(|(layer, own)| own.into_iter().enumerate().map(move |(turn, ranked)| (turn, layer, ranked)))
        .collect();
    all.sort_by_key(|(turn, layer, _)| (*turn, *layer));
    all.truncate(limit);
    all.sort_by_key(|(turn, layer, _)| (*layer, *turn));
    all.into_iter().map(|(.., ranked)| ranked).collect()
}

fn scored(record: Record, text: f64, search: Option<Explanation>, shared_entities: Vec<String>) -> Ranked {
    // Age is counted in whole days, so that records made at about the same time get the same recency boost.
    let days = ((time::now_seconds() - record.facts.updated).max(0) / 86_400) as f64;
    let importance = rounded(1.0 + IMPORTANCE * (record.importance - 0.5) + if record.pinned { PINNED } else { 0.0 });
    let recency = rounded(1.0 + RECENCY * 0.5f64.powf(days / RECENCY_HALF_LIFE_DAYS));
    let entities = rounded(1.0 + ENTITIES * shared_entities.len() as f64 / (shared_entities.len() as f64 + 0.5));
    let reasons = Reasons { text: rounded(text), importance, recency, entities, shared_entities, search };
    Ranked { record, score: rounded(text * importance * recency * entities), explain: Some(reasons) }
}

fn any(label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    values.into_iter().map(|value| [label, value.as_ref()].concat()).collect()
}

impl<'a> Lookup<'a> {
    fn new(memory: &'a MemoryView<'a>, args: &'a RecallArgs) -> Result<Self> {
        let asked = args
            .owner
            .as_deref()
            .map(str::parse::<AgentId>)
            .transpose()
            .map_err(invalid)?
            .map(|owner| owner.to_string());
        if let Some(owner) = asked.as_deref().filter(|owner| !memory.shows(&names::tree(Some(owner)))) {
            let error = format!(
                "you have no grant to read what is private to {owner}; an admin gives one with `ymem-config grant`"
            );
            return Err(Refusal::new(Code::Forbidden, error));
        }
        let mut layers: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for scope in
            args.scope.iter().map(String::as_str).chain((!args.scope.is_empty()).then_some(GLOBAL)).map(parse_scope)
        {
            let scope = scope?;
            layers.entry(breadth(&scope)).or_default().push(scope);
        }
        let layers = if layers.is_empty() { vec![Vec::new()] } else { layers.into_values().collect() };
        Ok(Self {
            memory,
            args,
            layers,
            owner: asked.or(names::own_id(memory).map(str::to_owned)),
            notices: memory.notices(),
            misses: Notices::default(),
        })
    }

    /// The filters that were asked for. An empty list of scopes or types is no filter.
    fn labels(&self, scopes: &[String]) -> Result<Vec<Vec<String>>> {
        let kinds = self.args.kinds.iter().map(|kind| parse_type(kind)).collect::<Result<Vec<_>>>()?;
        let owner = self.owner.as_ref().filter(|_| self.args.owner.is_some());
        let lists = [
            vec![label::RECORD.to_owned()],
            any(label::SCOPE, scopes),
            any(label::TYPE, kinds),
            any(label::OWNER, owner),
        ];
        Ok(lists.into_iter().filter(|list| !list.is_empty()).collect())
    }

    /// The labels of shared records and of this owner's. Other agents' private records are not offered unasked.
    fn applying(&self) -> Vec<String> {
        [vec![label::SHARED.to_owned()], any(label::OWNER, &self.owner)].concat()
    }

    fn current(&mut self, labels: Vec<Vec<String>>, tags: &[String], limit: usize) -> Result<Vec<Record>> {
        let mut records = Record::load(self.memory, self.memory.newest(labels, tags, 0..limit)?.0, &mut self.notices)?;
        records.retain(|record| !record.facts.is_expired);
        Ok(records)
    }

    fn best(&mut self, scopes: &[String], limit: usize) -> Result<Vec<Ranked>> {
        let labels = self.labels(scopes)?;
        let mut ranked = match &self.args.query {
            Some(query) => self.matching(query, labels, limit)?,
            None => self.worth_knowing(labels, limit)?,
        };
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranked.truncate(limit);
        Ok(ranked)
    }

    fn matching(&mut self, query: &str, labels: Vec<Vec<String>>, limit: usize) -> Result<Vec<Ranked>> {
        let mut asked = limit + MARGIN;
        let found = loop {
            let found = self.memory.search(query, labels.clone(), &self.args.tags, asked, self.args.mode.as_deref())?;
            let mut current = Vec::new();
            for hit in &found.results {
                let record = Record::load(self.memory, [hit.path.clone()], &mut self.notices)?
                    .pop()
                    .filter(|record| !record.facts.is_expired);
                current.extend(record.map(|record| (record, hit.score, hit.explain.clone())));
            }
            // Expired records were dropped above, so ask for more until the page is full or no candidates are left.
            if current.len() >= limit || found.returned < asked || asked >= MAX_CANDIDATES {
                let is_news = |notice: &Notice| !self.notices.contains(notice) && *notice != Notice::FilteredOut;
                let news: Vec<Notice> = found.notices.0.into_iter().filter(is_news).collect();
                if current.is_empty() { &mut self.misses } else { &mut self.notices }.extend(news);
                break current;
            }
            asked *= 4;
        };
        let shared = entities::shared(query, &found.iter().map(|(record, ..)| record).collect::<Vec<_>>());
        // Divide out the search's recency boost. It uses the file's time, which upkeep also changes; `scored` uses the
        // record's own `updated` time instead.
        let rank = |((record, score, search), shared): ((Record, f64, Option<Explanation>), _)| {
            scored(record, score / search.as_ref().map_or(1.0, |search| search.recency), search, shared)
        };
        Ok(found.into_iter().zip(shared).map(rank).collect())
    }

    /// Ranks records when there is no query: pinned, then preferences and commitments, then important, then newest.
    fn worth_knowing(&mut self, mut labels: Vec<Vec<String>>, limit: usize) -> Result<Vec<Ranked>> {
        labels.push(self.applying());
        let classes = [
            (3.0, vec![label::PINNED.to_owned()]),
            (2.0, any(label::TYPE, ["pref", "commit"])),
            (1.5, vec![label::IMPORTANT.to_owned()]),
            (1.0, vec![label::RECORD.to_owned()]),
        ];
        let mut ranked: Vec<Ranked> = Vec::new();
        for (weight, class) in classes {
            let mut records = self.current([&labels[..], &[class]].concat(), &self.args.tags, 2 * limit + MARGIN)?;
            records.retain(|record| ranked.iter().all(|other| other.record.path != record.path));
            ranked.extend(records.into_iter().map(|record| scored(record, weight, None, Vec::new())));
        }
        Ok(ranked)
    }

    /// The sections that precede the results: profile, boundaries, current context and, with no query, experience.
    fn background(&mut self) -> Result<Vec<(&'static str, Vec<Record>)>> {
        let record = vec![label::RECORD.to_owned()];
        let scopes = any(label::SCOPE, self.layers.concat());
        let documents = match &self.owner {
            Some(owner) => self.current(
                vec![record.clone(), any(label::OWNER, [owner]), any(label::TYPE, DOCUMENTS)],
                &[],
                MARGIN,
            )?,
            None => Vec::new(),
        };
        let of_type = |kind: &str| documents.iter().filter(|record| record.kind == kind).cloned().collect::<Vec<_>>();
        let labels = [record, any(label::TYPE, ["bound"]), self.applying(), scopes]
            .into_iter()
            .filter(|list| !list.is_empty())
            .collect();
        let mut boundaries = self.current(labels, &[], MAX_BOUNDARIES)?;
        boundaries.sort_by_key(|record| (!record.pinned, !record.stated_by_user, breadth(&record.scope)));
        let experience = if self.args.query.is_none() { of_type("experience") } else { Vec::new() };
        Ok(vec![
            ("Profile", of_type("profile")),
            ("Boundaries", boundaries),
            ("Current context", of_type("context")),
            ("Experience", experience),
        ])
    }

    /// The section on tasks. It has the task that was named or, if there is no task and no query, the open tasks.
    fn tasks(&mut self, max_chars: usize) -> Result<(String, Vec<Item>)> {
        Ok(match (&self.args.task, &self.args.query) {
            (Some(id), _) => {
                let item = task::item(self.memory, id, max_chars, &mut self.notices)?;
                if item.is_none() {
                    self.notices.push(Notice::NoSuchTask { id: id.clone() });
                }
                ("Task".to_owned(), item.into_iter().collect())
            }
            (None, None) => ("Open tasks".to_owned(), task::open_items(self.memory, RELATED, &mut self.notices)?),
            (None, Some(_)) => Default::default(),
        })
    }

    /// Records that are not shown yet and share an entity with the best results.
    fn related(&mut self, results: &[Ranked], shown: &[String]) -> Result<Vec<Record>> {
        let about = any(label::ENTITY, entities::of_the_best(results.iter().map(|ranked| &ranked.record)));
        if about.is_empty() {
            return Ok(Vec::new());
        }
        let labels = [self.labels(&self.layers.concat())?, vec![about]].concat();
        let paths = self
            .memory
            .newest(labels, &self.args.tags, 0..shown.len() + RELATED)?
            .0
            .into_iter()
            .filter(|path| !shown.contains(path));
        let mut records = Record::load(self.memory, paths.take(RELATED), &mut self.notices)?;
        records.retain(|record| !record.facts.is_expired);
        Ok(records)
    }
}
