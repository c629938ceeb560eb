//! The `search` use case.

use ymem_auth::Caller;
use ymem_model::{Found, Result, SearchArgs};
use ymem_search::{Results, SearchRequest};

use crate::Service;
use crate::health::index_info;

pub fn search(service: &Service, caller: &Caller, args: SearchArgs) -> Result<Found> {
    search_labelled(service, caller, args, Vec::new(), service.config().max_results)
}

/// As `search`, among the files that have one label of each list, and with up to `max_hits` hits.
pub fn search_labelled(
    service: &Service,
    caller: &Caller,
    args: SearchArgs,
    labels: Vec<Vec<String>>,
    max_hits: usize,
) -> Result<Found> {
    let config = service.config();
    let mut request = SearchRequest::new(&args, &config, max_hits)?;
    request.filter.labels = labels;
    let sources = service.gate(caller).readable_sources(args.source.as_deref())?;
    let Results { hits, total, notices } = ymem_search::run(&request, caller, &sources, &service.models, &config)?;
    Ok(Found {
        index: index_info(service, caller),
        query: args.query,
        source: args.source,
        total_matched: total,
        returned: hits.len(),
        results: hits,
        notices,
    })
}
