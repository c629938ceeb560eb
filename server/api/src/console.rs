//! The web console's files, which are part of the program. It gets all its data from the REST routes.

use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use ymem_model::{Code, Refusal};

use crate::response::respond;

pub(crate) const FOLDER: &str = "/console/";

/// Nothing runs or loads but these files and the images that the console has fetched. No script may turn a string into HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "access.js",
    "api.js",
    "audit.js",
    "base.css",
    "browse.css",
    "browse.js",
    "charts.js",
    "compare.js",
    "connect.js",
    "dom.js",
    "facets.js",
    "file-frame.js",
    "file.css",
    "forms.js",
    "graph.js",
    "header.js",
    "health.js",
    "hits.js",
    "icon.svg",
    "index.html",
    "inspector.js",
    "journals.js",
    "keys.js",
    "lines.js",
    "long-list.js",
    "main.js",
    "marks.js",
    "markup.js",
    "memory.css",
    "memory.js",
    "messages.js",
    "names.js",
    "notices.js",
    "original.js",
    "overview.js",
    "parts.css",
    "pictures.js",
    "progress.js",
    "reader.js",
    "recent.js",
    "record.js",
    "records.js",
    "region.js",
    "score.js",
    "search.css",
    "search.js",
    "signin.js",
    "snippet.js",
    "sources.js",
    "table.js",
    "unread.js",
    "widgets.js",
    "words.js"
];

pub(crate) async fn file(uri: Uri) -> Response {
    let name = uri.path().strip_prefix(FOLDER).unwrap_or("index.html");
    let Some((_, body)) = FILES.iter().find(|(own, _)| *own == name) else {
        return respond::<()>(Err(Refusal::new(Code::NotFound, "the console has no such file; open / instead")));
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_DNS_PREFETCH_CONTROL, "off"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, *body).into_response()
}
