//! A source that another ymem server holds: calling that server, and knowing whether it is up.
//!
//! A [`RemoteSource`] lasts as long as its settings. A [`Visit`] is one caller's use of it in one call. Whatever that
//! server says is untrusted input. Internal to ymem: no stable API.

mod failure;
mod link;
pub mod original;
mod reply;
mod source;
mod term_cache;
mod visit;

pub use failure::Failure;
pub use source::RemoteSource;
pub use term_cache::{KnownTerms, SiteFacts};
pub use visit::Visit;
