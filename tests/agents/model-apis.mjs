// The vendors' streaming APIs, as far as the mock model speaks them.
//
// Each has the `path` that it is served at, the events that make a tool `call` or `say` a text, and `results`, which
// finds the tools' results in a request, oldest first.

function anthropicMessage(id, block, delta, stopReason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model: "mock", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: stopReason }, usage },
    { type: "message_stop" },
  ];
}

export const anthropic = {
  path: /^\/v1\/messages(\?|$)/,
  call(id, { tool, args }) {
    const block = { type: "tool_use", id, name: `mcp__ymem__${tool}`, input: {} };
    const delta = { type: "input_json_delta", partial_json: JSON.stringify(args) };
    return anthropicMessage(id, block, delta, "tool_use");
  },
  say(id, text) {
    return anthropicMessage(id, { type: "text", text: "" }, { type: "text_delta", text }, "end_turn");
  },
  results(request) {
    const blocks = request.messages.flatMap((message) => message.content);
    return blocks.filter((block) => block.type === "tool_result").map((block) => block.content);
  },
};

function openAiResponse(id, item) {
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id } },
  ];
}

// Codex makes each tool's name an identifier.
const codexName = (tool) => tool.replaceAll("-", "_");

export const openAi = {
  path: /^\/v1\/responses$/,
  call(id, { tool, args }) {
    const call = { namespace: "mcp__ymem", name: codexName(tool), arguments: JSON.stringify(args) };
    return openAiResponse(id, { type: "function_call", call_id: id, ...call });
  },
  say(id, text) {
    return openAiResponse(id, { type: "message", role: "assistant", content: [{ type: "output_text", text }] });
  },
  results(request) {
    return request.input.filter((item) => item.type?.endsWith("_call_output")).map((item) => item.output);
  },
};

function openAiScript(id, input) {
  return openAiResponse(id, { type: "custom_tool_call", call_id: id, name: "exec", input });
}

// Codex's own models are not shown the tools. They look them up and call them from JavaScript, and see what it prints.
export const openAiCodeMode = {
  ...openAi,
  call(id, { tool, args }) {
    const script = `
      const result = await tools.mcp__ymem__${codexName(tool)}(${JSON.stringify(args)});
      text(result.content[0].text);`;
    return openAiScript(id, script);
  },
  lookUp(id, tool) {
    return openAiScript(
      id,
      `text(ALL_TOOLS.find(({ name }) => name === "mcp__ymem__${codexName(tool)}").description);`,
    );
  },
};

function geminiCandidate(part) {
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
}

export const gemini = {
  path: /^\/v1beta\/models\/[^/]+:streamGenerateContent/,
  call(id, { tool, args }) {
    return geminiCandidate({ functionCall: { id, name: `mcp_ymem_${tool}`, args } });
  },
  say(id, text) {
    return geminiCandidate({ text });
  },
  results(request) {
    const parts = request.contents.flatMap((content) => content.parts);
    return parts.filter((part) => part.functionResponse).map((part) => part.functionResponse.response);
  },
};
