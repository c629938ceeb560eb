//! Forwards MCP requests to another process: the data folder's owner, or the server at a URL.

use anyhow::bail;
use serde_json::{Map, Value, json};
use ymem_client::{Client, Method, Unreachable};
use ymem_model::{Code, Refusal, VERSION};

use crate::offer::Offer;
use crate::options::{Format, McpOptions, Toolset};
use crate::reply::Answer;

const UNKNOWN_TOOL: i64 = -32602;

pub(crate) async fn offer(client: &Client, options: McpOptions) -> anyhow::Result<Offer> {
    if client.is_local() {
        return client.request(Method::Get, "/local/offer", &options.to_query()).await;
    }
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "ymem", "version": VERSION } });
    let mut hello = rpc(client, options, "initialize", hello).await?;
    let mut listed = rpc(client, options, "tools/list", json!({})).await?;
    Ok(Offer {
        instructions: serde_json::from_value(hello["instructions"].take())?,
        tools: serde_json::from_value(listed["tools"].take())?,
    })
}

/// `None` if there is no such tool.
pub async fn call_tool(
    client: &Client,
    tool: &str,
    arguments: Map<String, Value>,
    options: McpOptions,
) -> Option<Answer> {
    let forwarded = if client.is_local() {
        let query = [options.to_query(), vec![("tool", tool.to_owned())]].concat();
        client.send(Method::Post, "/local/call", &query, Some(arguments.into())).await
    } else {
        rpc(client, options, "tools/call", json!({ "name": tool, "arguments": arguments })).await.map(answer_in)
    };
    let mut answer = forwarded.unwrap_or_else(|error| Some(Answer::new(Err(refusal_for(error)), options.format)))?;
    // An older server sends both forms whatever it is asked.
    if options.format == Format::Text && options.tools != Toolset::Connector {
        answer.structured = Value::Null;
    }
    Some(answer)
}

fn refusal_for(error: anyhow::Error) -> Refusal {
    match error.downcast_ref::<Unreachable>() {
        Some(Unreachable { url, cause }) => Refusal::new(
            Code::ServerUnavailable,
            format!(
                "cannot reach a server at {url} ({cause}), so nothing was read or written; tell the user, and call again later"
            ),
        ),
        None => error.downcast().unwrap_or_else(|error| Refusal::new(Code::Internal, format!("{error:#}"))),
    }
}

fn answer_in(mut result: Value) -> Option<Answer> {
    let text = result["content"][0]["text"].as_str()?.to_owned();
    Some(Answer { structured: result["structuredContent"].take(), text, is_error: result["isError"] == true })
}

/// The result, which is null for a tool that is not there.
async fn rpc(client: &Client, options: McpOptions, method: &str, params: Value) -> anyhow::Result<Value> {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let mut reply: Value = client.send(Method::Post, "/mcp", &options.to_query(), Some(request)).await?;
    if !reply["error"].is_null() && reply["error"]["code"] != UNKNOWN_TOOL {
        bail!("the server answered {}", reply["error"]);
    }
    Ok(reply["result"].take())
}
