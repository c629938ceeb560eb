//! MCP, REST and the local socket: parse, call the service, render.
//!
//! No rule about documents or access lives here. Internal to ymem: no stable API.

mod app;
mod arguments;
mod client;
mod guard;
mod host;
mod local;
mod mcp;
mod openapi;
mod render;
mod rest;
mod socket;
mod tools;

pub use client::{Client, Launch, Method};
pub use host::{Host, listen};
pub use mcp::serve_stdio;
pub use render::one_line;
