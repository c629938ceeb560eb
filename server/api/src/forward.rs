//! Forwards MCP requests to another process: the data folder's owner, or the server at a URL.

use anyhow::bail;
use serde_json::{Map, Value, json};
use ymem_client::{Client, Method};
use ymem_model::{Code, Refusal, VERSION};

use crate::offer::Offer;
use crate::reply::Answer;
use crate::tools::Toolset;

const UNKNOWN_TOOL: i64 = -32602;

pub(crate) async fn offer(client: &Client, toolset: Toolset) -> anyhow::Result<Offer> {
    if client.is_local() {
        return client.request(Method::Get, "/local/offer", &[("tools", toolset.name().to_owned())]).await;
    }
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "ymem", "version": VERSION } });
    let mut hello = rpc(client, toolset, "initialize", hello).await?;
    let mut listed = rpc(client, toolset, "tools/list", json!({})).await?;
    Ok(Offer {
        instructions: serde_json::from_value(hello["instructions"].take())?,
        tools: serde_json::from_value(listed["tools"].take())?,
    })
}

/// `None` if there is no such tool.
pub async fn call_tool(client: &Client, tool: &str, arguments: Map<String, Value>) -> Option<Answer> {
    let forwarded = match client.is_local() {
        true => client.send(Method::Post, "/local/call", &[("tool", tool.to_owned())], Some(arguments.into())).await,
        false => rpc(client, Toolset::All, "tools/call", json!({ "name": tool, "arguments": arguments })).await.map(
            |mut result| {
                let text = result["content"][0]["text"].as_str()?.to_owned();
                Some(Answer {
                    structured: result["structuredContent"].take(),
                    text,
                    is_error: result["isError"] == true,
                })
            },
        ),
    };
    let as_refusal = |error: anyhow::Error| {
        error.downcast().unwrap_or_else(|error| Refusal::new(Code::Internal, format!("{error:#}")))
    };
    forwarded.unwrap_or_else(|error| Some(Err(as_refusal(error)).into()))
}

/// The result, which is null for a tool that is not there.
async fn rpc(client: &Client, toolset: Toolset, method: &str, params: Value) -> anyhow::Result<Value> {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let mut reply: Value =
        client.send(Method::Post, "/mcp", &[("tools", toolset.name().to_owned())], Some(request)).await?;
    if !reply["error"].is_null() && reply["error"]["code"] != UNKNOWN_TOOL {
        bail!("the server answered {}", reply["error"]);
    }
    Ok(reply["result"].take())
}
