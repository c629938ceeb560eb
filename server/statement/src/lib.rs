//! What a short text says: whether it is like another, holds a secret, or asks for something to be remembered.
//!
//! These are pure functions, which go by word lists and patterns and call no model. Internal to ymem: no stable API.

mod requests;
pub mod secrets;
pub mod similarity;

pub use requests::{Request, requests_in, without_injected};
