//! Who is calling, what they may see and change, and the audit log of what they did.
//!
//! An [`Authenticator`] turns a request's credentials into a [`Caller`]. A [`Gate`] gives that caller's sources, and a
//! [`Visibility`] the files that it sees in one of them. Internal to ymem: no stable API.

mod accounts;
mod audience;
mod audit;
mod authenticator;
mod caller;
mod claims;
mod delegation;
mod explain;
mod exposure;
mod gate;
mod guesses;
mod issuer;
mod jwt;
mod limits;
mod rejection;
mod tokens;
mod visibility;
mod writing;

pub use accounts::binding_to;
pub use audience::Audience;
pub use audit::{Action, AuditLog};
pub use authenticator::{Authenticator, Credentials};
pub use caller::{BoundAccount, Caller, Rank, parse_agent};
pub use claims::agent_for_user;
pub use explain::{Explanation, explain};
pub use exposure::Exposure;
pub use gate::{Gate, Selection};
pub use issuer::check_issuer;
pub use rejection::{HOLDER, REQUIRED_SCOPES};
pub use visibility::{Visibility, grants_in};
pub use writing::{check_change, check_move};
pub use ymem_acl::Change;
