//! What a short text says: whether it is like another or contradicts it, holds a secret, asks for something to be
//! remembered, or asks about some days.
//!
//! These are pure functions, which go by word lists and patterns and call no model. Internal to ymem: no stable API.

mod conflict;
mod pattern;
mod period;
mod question;
mod requests;
pub mod secrets;
pub mod similarity;
mod typed;

pub use conflict::{Claim, Difference, difference};
pub use period::Period;
pub use question::Question;
pub use requests::{Request, requests_in};
pub use typed::without_injected;
