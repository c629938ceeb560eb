//! MCP, REST, the console and the local socket: parse, call the service, render.
//!
//! No rule about documents or access lives here. Internal to ymem: no stable API.

mod app;
mod arguments;
mod body;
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
mod stdio;
mod tls;
mod tools;

pub use host::{Host, local_client, resolve};
pub use mcp::Answer;
pub use stdio::{call_tool, serve_stdio};
pub use tools::{Kind, Param, Tool, Toolset};
