//! Why a token is refused.

use jsonwebtoken::errors::ErrorKind;
use ymem_model::{Code, Refusal};

pub fn unauthorized(cause: &str) -> Refusal {
    Refusal::new(
        Code::Unauthorized,
        format!("the token {cause}; an admin issues one with `ymem-config token new --agent ID`"),
    )
}

/// Says what is wrong with a token without quoting any of it.
pub fn rejected(error: jsonwebtoken::errors::Error) -> Refusal {
    unauthorized(match error.kind() {
        ErrorKind::ExpiredSignature => "has expired",
        ErrorKind::ImmatureSignature => "is not valid yet",
        ErrorKind::InvalidAudience => "is for another audience",
        ErrorKind::InvalidIssuer => "is from another issuer",
        ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => "was not signed for this server",
        ErrorKind::MissingRequiredClaim(_) => "lacks an issuer, an audience or an expiry",
        _ => "is malformed",
    })
}
