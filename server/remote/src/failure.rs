//! Why another server gave no result.

use ymem_model::{Code, Notice, Refusal};

pub enum Failure {
    /// The server cannot be used for now, for this reason.
    Down(String),
    /// As `Down`, after the request may have arrived.
    Unanswered(String),
    /// The server lacks this tool, route or argument.
    TooOld(String),
    Refused(Refusal),
}

impl Failure {
    /// Whether the server has the source, and keeps this caller out of it.
    pub fn is_closed_to_caller(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.details.contains_key(Refusal::CLOSED_TO_CALLER))
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Down(reason) | Self::Unanswered(reason) => reason.clone(),
            Self::TooOld(lacks) => format!("its server lacks {lacks}; upgrade that server"),
            Self::Refused(refusal) => format!("its server says: {}", refusal.error),
        }
    }

    /// For a call about several sources.
    pub(crate) fn notice(self, source: String) -> Notice {
        match self {
            Self::TooOld(lacks) => Notice::SiteTooOld { source, lacks },
            _ => Notice::SiteMissing { source, reason: self.reason() },
        }
    }

    /// For a call about this source alone. A refusal keeps its code and its details.
    pub(crate) fn refusal(self, source: &str) -> Refusal {
        let refusal = Refusal::new(Code::SourceUnavailable, format!("source \"{source}\": {}", self.reason()));
        match self {
            Self::Refused(Refusal { code, details, .. }) => Refusal { code, details, ..refusal },
            Self::TooOld(_) => Refusal { code: Code::InvalidArgument, ..refusal },
            Self::Down(_) | Self::Unanswered(_) => refusal,
        }
    }
}
