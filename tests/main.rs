//! Tests through the real binaries, linked as one program. Those marked `#[ignore]` need root or an
//! outside client; `.ci/run` runs them.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod access;
mod catalogue;
mod cli;
mod clients;
mod config;
mod console;
mod containers;
mod corrections;
mod crashes;
mod documents;
mod files;
mod finding;
mod forgery;
mod formats;
mod freshness;
mod fuzzing;
mod fuzzing_documents;
mod grep;
mod harness;
mod importing;
mod issuer;
mod labelled;
mod layout;
mod limits;
mod local_faults;
mod manual;
mod mcp;
mod meaning;
mod memory;
mod memory_commands;
mod models;
mod months;
mod mounts;
mod my_memory;
mod network;
mod origins;
mod outages;
mod pages;
mod privacy;
mod properties;
mod purging;
mod queries;
mod ranking;
mod readers;
mod reading;
mod released;
mod rest;
mod running;
mod scans;
mod seeing;
mod services;
mod stdio;
mod tables;
mod tasks;
mod text_pages;
mod times;
mod two_servers;
mod versions;
mod writing;
