//! The use cases that look through many sources: `search`, `find` and `grep`.

use ymem_auth::{Action, Caller};
use ymem_model::{Files, FindArgs, Found, GrepArgs, Grepped, Result, SearchArgs};
use ymem_search::{LeafCall, LeafReply, Results, SearchRequest};

use crate::health::index_info;
use crate::typed_path::correct_path;
use crate::{Service, links};

pub fn search(service: &Service, caller: &Caller, mut args: SearchArgs) -> Result<Found> {
    let config = service.config();
    let run = |args: &SearchArgs| answer(service, caller, args, SearchRequest::new(args, &config, config.max_results)?);
    let mut found = run(&args)?;
    if found.total_matched == 0
        && let Some(notice) = correct_path(service, caller, &mut args.source, &mut args.scope.path)
    {
        found = run(&args)?;
        found.notices.push(notice);
    }
    for hit in found.results.iter_mut().filter(|_| service.config().link_graph) {
        // A hit is of use without its links, which one from another server never has.
        let Ok(source) = service.gate(caller).readable_source(&hit.source) else { continue };
        hit.related.extend(links::neighbours(caller, &source, &hit.path).unwrap_or_default());
    }
    Ok(found)
}

/// As `search`, for plain words, among the files that have one label of each list, and with up to `max_hits` hits.
pub fn search_labelled(
    service: &Service,
    caller: &Caller,
    args: SearchArgs,
    labels: Vec<Vec<String>>,
    max_hits: usize,
) -> Result<Found> {
    let mut request = SearchRequest::new(&args, &service.config(), max_hits)?;
    request.filter.labels = labels;
    request.is_typed = false;
    answer(service, caller, &args, request)
}

fn answer(service: &Service, caller: &Caller, args: &SearchArgs, request: SearchRequest<'_>) -> Result<Found> {
    let config = service.config();
    let selection = service.gate(caller).select(args.source.as_deref())?;
    let Results { hits, total, is_total_exact, next_offset, facets, on_other_sites, notices } =
        ymem_search::run(request, caller, selection, &service.models, &config)?;
    let mut index = index_info(service, caller);
    index.doc_count += on_other_sites.files;
    index.chunk_count += on_other_sites.passages;
    Ok(Found {
        index,
        query: args.query.clone(),
        source: args.source.clone(),
        total_matched: total,
        total_exact: is_total_exact,
        returned: hits.len(),
        next_offset,
        results: hits,
        facets,
        notices,
    })
}

pub fn find(service: &Service, caller: &Caller, mut args: FindArgs) -> Result<Files> {
    let run = |args: &FindArgs| ymem_search::find(args, caller, service.gate(caller).select(args.source.as_deref())?);
    let mut files = run(&args)?;
    if files.total == 0
        && let Some(notice) = correct_path(service, caller, &mut args.source, &mut args.scope.path)
    {
        files = run(&args)?;
        files.notices.push(notice);
    }
    Ok(files)
}

pub fn grep(service: &Service, caller: &Caller, mut args: GrepArgs) -> Result<Grepped> {
    let config = service.config();
    let run = |args: &GrepArgs| {
        ymem_search::grep(args, caller, service.gate(caller).select(args.source.as_deref())?, &config)
    };
    let mut lines = run(&args)?;
    if lines.total_files == 0
        && let Some(notice) = correct_path(service, caller, &mut args.source, &mut args.scope.path)
    {
        lines = run(&args)?;
        lines.notices.push(notice);
    }
    Ok(lines)
}

/// This server's part in another's search.
pub fn answer_as_leaf(service: &Service, caller: &Caller, call: LeafCall) -> Result<LeafReply> {
    let name = call.source.clone();
    let query = call.searched_for().map(str::to_owned);
    let source = service.gate(caller).readable_source(&name)?;
    let reply = ymem_search::answer(call, caller, source, &service.models, &service.config())?;
    let action = Action { name: "search", source: Some(&name), query: query.as_deref(), ..Action::default() };
    service.audit(caller, action, None);
    Ok(reply)
}
