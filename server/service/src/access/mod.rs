//! Who is calling.

mod audit;
mod authenticator;
mod caller;
mod exposure;
mod issuer;
mod rejection;
mod tokens;

pub use self::audit::Action;
pub(crate) use self::audit::AuditLog;
pub(crate) use self::authenticator::Authenticator;
pub use self::authenticator::Credentials;
pub(crate) use self::caller::parse_agent;
pub use self::caller::{Caller, Rank};
pub use self::exposure::Exposure;
pub use self::issuer::check_issuer;
