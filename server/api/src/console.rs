//! The web console's files, which are part of the program. It gets all its data from the REST routes.

use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use ymem_model::{Code, Refusal};

use crate::response::respond;

pub(crate) const FOLDER: &str = "/console/";

/// Nothing runs or loads but these files, and no script may turn a string into HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "audit.js",
    "charts.js",
    "connect.js",
    "dom.js",
    "main.js",
    "memory.js",
    "messages.js",
    "notices.js",
    "reader.js",
    "records.js",
    "search.js",
    "signin.js",
    "sources.js",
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
