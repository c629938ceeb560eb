//! Tests through the real binaries, linked as one program. Those marked `#[ignore]` need root or an
//! outside client; `.ci/run` runs them.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod cli;
mod config;
mod crashes;
mod documents;
mod files;
mod finding;
mod harness;
mod local_faults;
mod mcp;
mod mounts;
mod outages;
mod properties;
mod reading;
mod rest;
mod stdio;
mod writing;
