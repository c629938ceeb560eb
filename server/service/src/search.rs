//! The use cases that look through many sources: `search`, `find` and `grep`.

use ymem_auth::Caller;
use ymem_model::{Files, FindArgs, Found, GrepArgs, Grepped, Result, SearchArgs};
use ymem_search::{Results, SearchRequest};

use crate::health::index_info;
use crate::{Service, links};

pub fn search(service: &Service, caller: &Caller, args: SearchArgs) -> Result<Found> {
    let request = SearchRequest::new(&args, &service.config(), service.config().max_results)?;
    let mut found = answer(service, caller, &args, request)?;
    for hit in found.results.iter_mut().filter(|_| service.config().link_graph) {
        let source = service.gate(caller).readable_source(&hit.source)?;
        // A hit is of use without its links.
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
    let sources = service.gate(caller).readable_sources(args.source.as_deref())?;
    let Results { hits, total, is_total_exact, next_offset, facets, notices } =
        ymem_search::run(request, caller, &sources, &service.models, &config)?;
    Ok(Found {
        index: index_info(service, caller),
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

pub fn find(service: &Service, caller: &Caller, args: FindArgs) -> Result<Files> {
    ymem_search::find(&args, caller, &service.gate(caller).readable_sources(args.source.as_deref())?)
}

pub fn grep(service: &Service, caller: &Caller, args: GrepArgs) -> Result<Grepped> {
    let sources = service.gate(caller).readable_sources(args.source.as_deref())?;
    ymem_search::grep(&args, caller, &sources, &service.config())
}
