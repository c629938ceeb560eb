//! Why a token is refused.

use jsonwebtoken::errors::ErrorKind;
use serde::Serialize;
use ymem_model::{Code, Refusal};

/// The detail of a refusal that names the scopes which a token must have.
pub const REQUIRED_SCOPES: &str = "required_scopes";

/// The detail of a refusal that names the agent whose token it is. Only a token with a true signature has it.
pub const HOLDER: &str = "holder";

/// What the caller is told of a token that is refused, and what only an admin is.
pub struct Rejection {
    pub refusal: Refusal,
    /// It may quote the token's claims and the config, and never the token.
    pub cause: String,
    pub fix: &'static str,
}

impl Rejection {
    /// For a token of the outside issuer.
    pub fn new(summary: &str, detail: impl std::fmt::Display, fix: &'static str) -> Self {
        let error = format!("the token {summary}; sign in again, or have an admin run `ymem-config doctor --token`");
        Self { refusal: Refusal::new(Code::Unauthorized, error), cause: format!("the token {summary}: {detail}"), fix }
    }

    /// Names the agent whose token it is.
    pub fn with_holder(self, holder: impl Serialize) -> Self {
        Self { refusal: self.refusal.with(HOLDER, holder), ..self }
    }
}

/// For a check that could not be made, as when the issuer does not answer.
impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        let fix = if refusal.code == Code::Busy {
            "check that this machine reaches auth.oidc.issuer"
        } else {
            "ymem-config token new --agent ID"
        };
        Self { cause: refusal.error.clone(), fix, refusal }
    }
}

/// For a token whose holder needs a new one from an admin.
pub fn unauthorized(summary: &str) -> Rejection {
    let cause = format!("the token {summary}");
    let refusal = Refusal::new(
        Code::Unauthorized,
        format!("{cause}; an admin issues one with `ymem-config token new --agent ID`"),
    );
    Rejection { refusal, cause, fix: "ymem-config token new --agent ID" }
}

/// Says what is wrong with a token without quoting any of it.
pub fn rejected(error: jsonwebtoken::errors::Error) -> Rejection {
    unauthorized(match error.kind() {
        ErrorKind::ImmatureSignature => "is not valid yet",
        ErrorKind::InvalidAudience => "is for another audience",
        ErrorKind::InvalidIssuer => "is from another issuer",
        ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => "was not signed for this server",
        ErrorKind::MissingRequiredClaim(_) => "lacks an issuer, an audience or an expiry",
        _ => "is malformed",
    })
}
