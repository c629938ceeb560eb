//! Results and refusals as HTTP responses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use ymem_model::{Code, Refusal, Result};

pub(crate) fn respond<T: Serialize>(outcome: Result<T>) -> Response {
    respond_with_json(outcome.map(|result| serde_json::to_string(&result).unwrap_or_default()))
}

/// As `respond`, for a result that is JSON already.
pub(crate) fn respond_with_json(outcome: Result<String>) -> Response {
    let refusal = match outcome {
        Ok(json) => return json_response(StatusCode::OK, json),
        Err(refusal) => refusal,
    };
    let status = match refusal.code {
        Code::InvalidArgument
        | Code::TooLarge
        | Code::InvalidName
        | Code::NotEditable
        | Code::Unencodable
        | Code::Secret
        | Code::NoMatch => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Timeout => StatusCode::REQUEST_TIMEOUT,
        Code::Forbidden | Code::ReadOnly | Code::DeleteDisabled => StatusCode::FORBIDDEN,
        Code::UnknownSource | Code::NotFound => StatusCode::NOT_FOUND,
        Code::Exists | Code::Conflict => StatusCode::CONFLICT,
        Code::Busy | Code::SourceUnavailable | Code::ServerUnavailable | Code::OutcomeUnknown => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        Code::WriteFailed | Code::Storage | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    };
    refuse(status, &refusal)
}

pub(crate) fn refuse(status: StatusCode, refusal: &Refusal) -> Response {
    let mut response = json_response(status, serde_json::to_string(refusal).unwrap_or_default());
    response.extensions_mut().insert(refusal.code);
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

fn json_response(status: StatusCode, json: String) -> Response {
    // Escapes what is unsafe in a terminal, since `curl` prints the reply there.
    let text = ymem_text::quoting::json(json) + "\n";
    let headers = [
        (header::CONTENT_TYPE, "application/json; charset=utf-8"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers, text).into_response()
}
