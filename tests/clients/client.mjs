// Drives ymem with the official TypeScript SDK. Arguments: the MCP URL, the ymem program, its config.
// With YMEM_TOKEN and no config, both transports go to the URL.
import assert from "node:assert/strict";
import process from "node:process";
import { URL } from "node:url";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [url, command, config] = process.argv.slice(2);
const token = process.env.YMEM_TOKEN;
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const args = config ? ["stdio", "--config", config] : ["stdio", "--url", url];
const transports = {
  http: () => new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
  stdio: () => new StdioClientTransport({ command, args, env: { ...process.env } }),
};

for (const [name, transport] of Object.entries(transports)) {
  for (const mode of ["legacy", "auto"]) {
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
    await client.connect(transport());
    assert.match(client.getInstructions(), /notes \(writable\)/);
    const names = (await client.listTools()).tools.map((tool) => tool.name);
    assert.deepEqual(names.slice(0, 5), ["search", "get-document", "list-sources", "recent", "save"]);

    const call = async (tool, args = {}) => {
      const result = await client.callTool({ name: tool, arguments: args });
      assert.ok(!result.isError && result.content[0].text, JSON.stringify(result));
      return result.structuredContent;
    };
    const [hit] = (await call("search", { query: "差旅费怎么提交" })).results;
    const { content } = await call("get-document", { source: hit.source, path: hit.path });
    assert.equal([...content].slice(hit.char_start, hit.char_end).join(""), hit.snippet);
    assert.equal((await call("list-sources")).sources[0].name, "notes");
    const saved = await call("save", { source: "notes", filename: `${name}-${mode}`, content: "saved" });
    assert.equal((await call("recent")).results[0].path, saved.path);
    assert.ok((await client.callTool({ name: "search", arguments: { query: "x", source: "nope" } })).isError);
    process.stdout.write(`${name} ${client.getNegotiatedProtocolVersion()}\n`);
    await client.close();
  }
}
