//! The `recall` tool: the records that an agent should know, as results and as text for a prompt.

mod background;
mod days;
mod earlier;
mod lookup;
mod ranking;
mod together;
mod when;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Notices, Result, time};
use ymem_record::{OriginState, Record, breadth};
use ymem_store::Use;

use self::background::TaskSection;
use self::days::Days;
use self::earlier::Earlier;
use self::lookup::{Lookup, RecallArgs};
pub use self::ranking::Ranked;
use self::ranking::in_turns;
use self::when::When;
use crate::context::{Item, compose};
use crate::origin::Origin;
use crate::view::MemoryView;
use crate::{entities, invalid, records, timeline};

const MAX_LIMIT: usize = 100;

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
    /// With `history`, the record's earlier statements, newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Earlier>>,
    /// The ids of the tasks in `context`.
    #[serde(default)]
    pub tasks: Vec<String>,
    /// Ready for a prompt, and within `max_chars`.
    pub context: String,
    #[serde(flatten)]
    pub notices: Notices,
}

/// What one way of asking has found.
#[derive(Default)]
struct Findings {
    results: Vec<Ranked>,
    total: Option<usize>,
    history: Option<Vec<Earlier>>,
    /// The titled sections that precede the results.
    background: Vec<(&'static str, Vec<Record>)>,
    tasks: TaskSection,
    events: Vec<Item>,
    related: Vec<Record>,
}

pub fn recall(memory: &MemoryView<'_>, mut args: RecallArgs) -> Result<Recalled> {
    args.tags = args.tags.iter().map(|tag| tag.trim_start_matches('#').to_owned()).collect();
    args.list |= args.archived || args.entity.is_some();
    let mut lookup = Lookup::new(memory, &args)?;
    let limit = args.limit.unwrap_or(10).clamp(1, MAX_LIMIT);
    let max_chars = args.max_chars.unwrap_or(crate::DEFAULT_BUDGET).min(memory.service.config().max_doc_chars);
    let mut findings = match &args.id {
        Some(id) => by_id(&mut lookup, id)?,
        None if args.history => return Err(invalid("history is that of one record; give its id, which a query finds")),
        None if args.list => listed(&mut lookup, limit)?,
        None => best(&mut lookup, limit, max_chars)?,
    };
    check_origins(memory, &mut findings, &mut lookup.notices);
    for ranked in &mut findings.results {
        ranked.explain.take_if(|_| !args.explain);
        // Only a query or an id counts as a use. Being listed or offered unasked does not show that a record helps.
        if !args.peek && !args.list && (args.query.is_some() || args.id.is_some()) {
            memory.count_use(&ranked.record.id, Use { uses: 1, last_used: time::now_seconds() });
        }
    }
    let is_layered = lookup.layers.len() > 1 && !args.list;
    let tasks: Vec<String> = findings.tasks.items.iter().map(|(id, _)| id.clone()).collect();
    let context = compose(sections(&mut findings, is_layered), max_chars);
    let Findings { results, total, history, .. } = findings;
    Ok(Recalled {
        source: memory.name(),
        returned: results.len(),
        total,
        next_offset: total.and_then(|total| Some(args.offset + limit).filter(|&next| next < total)),
        notices: notices_of(lookup, results.is_empty() && tasks.is_empty()),
        context,
        results,
        history,
        tasks,
    })
}

fn by_id(lookup: &mut Lookup<'_>, id: &str) -> Result<Findings> {
    let record = records::find(lookup.memory, id)?;
    let history = lookup.args.history.then(|| earlier::statements(lookup.memory, &record, &mut lookup.notices));
    let is_current = record.is_current();
    let when = When { with_expired: true, ..lookup.when.clone() };
    let mut results = Vec::from_iter(lookup.admit(record, &when).map(|record| Ranked::unmatched(record, 1.0)));
    if is_current {
        results = together::group(lookup, results, Vec::new(), 1)?;
    }
    Ok(Findings { results, history: history.transpose()?, ..Findings::default() })
}

fn listed(lookup: &mut Lookup<'_>, limit: usize) -> Result<Findings> {
    let args = lookup.args;
    let labels = lookup.labels(&lookup.layers.concat())?;
    let when = When { with_expired: true, ..lookup.when.clone() };
    let (records, total) = if when.is_now() && !args.archived && args.entity.is_none() {
        let page = args.offset..args.offset + limit;
        let (paths, total) = lookup.memory.newest([labels, when.labels()].concat(), &args.tags, page)?;
        (lookup.load(paths, &when)?, total)
    } else {
        let mut all = if args.archived { lookup.archived(&labels)? } else { lookup.all(&labels, &when)? };
        all.retain(|record| args.entity.as_ref().is_none_or(|entity| entities::is_about(record, entity)));
        let total = all.len();
        (all.into_iter().skip(args.offset).take(limit).collect(), total)
    };
    let results = records.into_iter().map(|record| Ranked::unmatched(record, 1.0)).collect();
    Ok(Findings { results, total: Some(total), ..Findings::default() })
}

/// The best records for the query or, without one, for the start of work, and all that goes around them.
fn best(lookup: &mut Lookup<'_>, limit: usize, max_chars: usize) -> Result<Findings> {
    let query = lookup.args.query.as_deref();
    let when = lookup.when.clone();
    let mut days = query.filter(|_| when.is_now()).and_then(Days::in_query);
    let mut layers = Vec::new();
    let mut spare = Vec::new();
    for scopes in lookup.layers.clone() {
        let labels = lookup.labels(&scopes)?;
        let mut ranked = match (query, &mut days) {
            (Some(query), Some(days)) => days.rank(lookup, query, &labels, limit)?,
            (Some(query), None) => lookup.matching(query, &labels, &when, limit)?,
            (None, _) => lookup.worth_knowing(&labels, limit)?,
        };
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        spare.extend(ranked.split_off(limit.min(ranked.len())));
        layers.push(ranked);
    }
    let (results, passed_over) = in_turns(layers, limit);
    let has_more = !spare.is_empty() || !passed_over.is_empty();
    if query.is_none() && !when.is_now() && has_more {
        lookup.notices.push(Notice::MoreRecords);
    }
    let results = together::group(lookup, results, passed_over.into_iter().chain(spare).collect(), limit)?;
    let background = background::standing(lookup)?;
    let mut findings = Findings { tasks: background::tasks(lookup, max_chars / 2)?, ..Findings::default() };
    if let Some(days) = &days {
        days.explain(results.len(), &mut lookup.notices);
        lookup.misses.clear();
    }
    if let Some(days) = days.filter(|days| !days.question.has_topic) {
        findings.events = timeline::items(lookup.memory, lookup.owner.as_deref(), days.seconds, &mut lookup.notices)?;
    } else if query.is_some() {
        let shown = background.iter().flat_map(|(_, records)| records).chain(results.iter().map(|own| &own.record));
        findings.related = background::related(lookup, &results, &Vec::from_iter(shown.map(|own| own.path.as_str())))?;
    }
    Ok(Findings { results, background, ..findings })
}

/// Marks the records whose origin has changed or gone.
fn check_origins(memory: &MemoryView<'_>, findings: &mut Findings, notices: &mut Vec<Notice>) {
    let results = findings.results.iter_mut().map(|ranked| &mut ranked.record);
    let background = findings.background.iter_mut().flat_map(|(_, records)| records);
    for record in results.chain(background).chain(&mut findings.related).filter(|record| record.is_current()) {
        record.origin_state = Origin::of(memory, record).and_then(|origin| origin.state(record));
        if let Some((state, origin)) = record.origin_state.zip(record.origin.clone()) {
            notices.push(Notice::OriginChanged { id: record.id.clone(), origin, gone: state == OriginState::Gone });
        }
    }
}

/// The sections of the prompt text. Each record is in one of them.
fn sections(findings: &mut Findings, is_layered: bool) -> Vec<(String, Vec<Item>)> {
    let results = findings.results.iter().map(|ranked| &ranked.record);
    let (conflicting, mut rest): (Vec<&Record>, Vec<&Record>) = results.partition(|own| !own.conflicts_with.is_empty());
    let mut sections = Vec::new();
    let mut add = |title: &str, items: Vec<Item>| sections.push((title.to_owned(), items));
    for (title, records) in &findings.background {
        rest.retain(|own| records.iter().all(|other| other.path != own.path));
        let unshown = records.iter().filter(|own| conflicting.iter().all(|other| other.path != own.path));
        add(title, unshown.map(Item::from).collect());
    }
    add(findings.tasks.title, findings.tasks.items.drain(..).map(|(_, item)| item).collect());
    add("Records in conflict, the newer first", conflicting.into_iter().map(Item::from).collect());
    if is_layered {
        rest.sort_by_key(|record| breadth(&record.scope));
    }
    for layer in rest.chunk_by(|a, b| !is_layered || breadth(&a.scope) == breadth(&b.scope)) {
        let titles = ["Project records", "Platform records", "Global records"];
        let title = if is_layered { titles[breadth(&layer[0].scope)] } else { "Records" };
        add(title, layer.iter().map(|record| Item::from(*record)).collect());
    }
    add("Earlier statements, no longer current", findings.history.iter().flatten().map(Item::from).collect());
    add("Timeline", std::mem::take(&mut findings.events));
    add("Related", findings.related.iter().map(Item::from).collect());
    sections
}

/// The call's notices, each once.
fn notices_of(lookup: Lookup<'_>, is_empty: bool) -> Notices {
    let Lookup { notices: Notices(mut all), misses, unknown, when, .. } = lookup;
    all.extend(when.as_of.map(|as_of| Notice::AsOf { time: time::show(as_of) }));
    all.extend((!unknown.is_empty()).then_some(Notice::BeliefNotKept { count: unknown.len() }));
    all.extend(misses.0.into_iter().filter(|_| is_empty));
    let mut notices = Notices::default();
    for notice in all {
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }
    notices
}
