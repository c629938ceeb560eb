//! Who a person is: their account and groups, from LDAP or else from the system. Internal to ymem: no stable API.

mod accounts;
mod connection;
mod directory;
mod groups;
mod system;

pub use directory::{Directory, Lookup};
