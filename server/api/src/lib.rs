//! MCP, REST, the console and the local socket: parse, call the service, render.
//!
//! No rule about documents or access lives here. Internal to ymem: no stable API.

mod app;
mod arguments;
mod body;
mod client;
pub mod clients;
mod console;
mod guard;
mod host;
mod local;
mod mcp;
mod metrics;
mod oauth;
mod openapi;
mod origin;
mod render;
mod rest;
mod routes;
mod socket;
mod stdio;
mod tls;
mod tools;

pub use client::{Client, LOG_FILE as BACKGROUND_LOG, LOG_FILE, Launch, Method, base_url, detach, live_owner};
pub use host::{Host, resolve};
pub use mcp::Answer;
pub use stdio::serve_stdio;
pub use tools::{Kind, Param, Tool, Toolset};
