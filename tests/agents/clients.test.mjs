// Each client is set up by `ymem-config client install`, runs one prompt, and is judged by what the model received.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { claudeCode, codex, codexWithUnknownModel, geminiCli } from "./clients.mjs";
import { FILES, PASSAGE, PINNED, RELEVANT } from "./corpus.mjs";
import { startModel } from "./mock-model.mjs";
import { runOrThrow } from "./programs.mjs";
import { serve, writeFile } from "./site.mjs";

const TRIALS = [
  ["Claude Code", claudeCode],
  ["Claude Code over stdio", claudeCode, "--stdio"],
  ["Codex", codex],
  ["Codex with an unknown model", codexWithUnknownModel],
  ["Gemini CLI", geminiCli],
];

const AGENT = "tester";
const PROMPT = "Which port is the narwhal cluster on? Remember that the invoices go out on the ninth.";
const STATEMENT = "The pelican printer is on the third floor.";

const CALLS = {
  search: { tool: "search", args: { query: "walrus" } },
  English: { tool: "get-document", args: { source: "docs", path: "handbook.md" } },
  Chinese: { tool: "get-document", args: { source: "docs", path: "手册.md" } },
  remember: { tool: "remember", args: { statement: STATEMENT } },
  readKey: { tool: "memory-read", args: { what: "kv", action: "get", key: "release" } },
};

async function install(site, client, modelUrl, options) {
  for (const [path, text] of Object.entries(client.settings(modelUrl))) {
    writeFile(join(site.home, path), text);
  }
  await site.run(
    "ymem-config",
    "client",
    "install",
    "--target",
    client.target,
    "--hooks",
    "--agent",
    AGENT,
    ...options,
  );
  await client.afterInstall?.(site);
}

async function converse(site, client, modelUrl) {
  const tools = Object.values(CALLS).map((call) => call.tool);
  const env = { ...site.env, ...client.env(modelUrl) };
  await runOrThrow(client.command(PROMPT, tools), { cwd: site.cwd, env });
}

async function textSentFor(site, { tool, args }) {
  const result = await site.request("tools/call", { name: tool, arguments: args });
  return result.content[0].text;
}

async function recordsOf(site) {
  const output = await site.run("ymem", "recall", "--list", "--limit", "100", "--json", "--agent", AGENT);
  return JSON.parse(output).results;
}

// This leaves out the tags around the context, since Gemini CLI escapes them.
async function startContextOf(site) {
  const output = await site.hook("session-start");
  const context = JSON.parse(output).hookSpecificOutput?.additionalContext ?? "";
  return context.replaceAll(/<\/?ymem-memory>/g, "").trim();
}

// The texts are too long to print, so a failure gives their sizes and the first line that is missing.
function assertHas(received, sent) {
  const lost = sent.split("\n").find((line) => !received.includes(line)) ?? "";
  const sizes = `${Buffer.byteLength(sent)} bytes were sent and ${Buffer.byteLength(received)} received`;
  const message = `${sizes}.\nMissing: ${lost.slice(0, 200)}\nReceived: ${received.slice(0, 400)}`;
  assert.ok(received.includes(sent), message);
}

for (const [name, client, ...options] of TRIALS) {
  describe(name, () => {
    let site;
    let model;
    let startContext;
    let earlierIds;

    before(async () => {
      site = await serve(FILES);
      await site.run("ymem", "kv", "set", "release", "heron-42");
      model = await startModel(client.api, Object.values(CALLS));
      await install(site, client, model.url, options);
      startContext = await startContextOf(site);
      earlierIds = (await recordsOf(site)).map((record) => record.id);
      await converse(site, client, model.url);
    });

    after(async () => {
      model?.stop();
      await site?.stop();
    });

    test("a hit arrives in the text form", () => {
      const received = model.resultOf(CALLS.search);
      assert.match(received, /^\[1\] source: docs \| path: zoo\.md/m);
      assertHas(received, PASSAGE);
    });

    for (const language of ["English", "Chinese"]) {
      test(`a page of a long ${language} document arrives whole, with its continuation`, async () => {
        const call = CALLS[language];
        assert.ok(FILES[`docs/${call.args.path}`].length > 100_000);
        const sent = await textSentFor(site, call);
        assertHas(model.resultOf(call), sent);
        const header = sent.slice(0, sent.indexOf("```"));
        assert.match(header, /more from offset \d+/);
      });
    }

    test("remember stores a record in the agent's name", async () => {
      const records = await recordsOf(site);
      const record = records.find(({ statement }) => statement === STATEMENT);
      const received = model.resultOf(CALLS.remember);
      assert.equal(record?.author, AGENT, received);
      assertHas(received, record.id);
    });

    test("memory-read gives a key's value", () => {
      assertHas(model.resultOf(CALLS.readKey), "heron-42");
    });

    test("the session-start hook's context arrives whole", () => {
      assertHas(startContext, PINNED);
      assertHas(model.opening(), startContext);
    });

    test("the prompt hook brings what the prompt is about", () => {
      assert.ok(!startContext.includes(RELEVANT), "the session-start hook already brings this record");
      assertHas(model.opening(), RELEVANT);
    });

    test("the stop hook stores the user's request, and nothing else", async () => {
      const records = await recordsOf(site);
      const added = records.filter((record) => !earlierIds.includes(record.id));
      const stored = added.map((record) => record.statement).filter((statement) => statement !== STATEMENT);
      assert.match(stored.join("\n"), /^the invoices go out on the ninth\.?$/i);
    });

    test("the instructions arrive whole", async () => {
      const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
      const { instructions } = await site.request("initialize", hello);
      assert.ok(instructions);
      assertHas(model.briefing(), instructions);
    });
  });
}
