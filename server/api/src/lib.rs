//! MCP, REST, the console and the local socket: parse, call the service, render.
//!
//! Its only rules are about requests: Host and Origin, size, load, which routes need no token, and which tools are
//! offered. Internal to ymem: no stable API.

mod app;
mod arguments;
mod body;
mod connector;
mod console;
mod forward;
mod guard;
mod host;
mod local;
mod mcp;
mod metrics;
mod oauth;
mod offer;
mod options;
mod origin;
mod originals;
mod paging;
mod params;
mod render;
mod reply;
mod response;
mod rest;
mod routes;
mod sign_in;
mod stdio;
mod tls;
mod tools;

pub use forward::call_tool;
pub use host::{Host, local_client, resolve};
pub use options::{Format, McpOptions, Toolset};
pub use origin::OWN_NAMES;
pub use params::{Kind, Param};
pub use reply::Answer;
pub use stdio::serve_stdio;
pub use tools::Tool;
