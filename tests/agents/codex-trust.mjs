// Codex runs a hook only once the user has trusted it under /hooks. This records the same choice in its config.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

async function listHooks({ cwd, env }) {
  const server = spawn("codex", ["app-server"], { cwd, env, stdio: ["pipe", "pipe", "ignore"], timeout: 60_000 });
  const ended = once(server, "exit");
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: "hello", method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
  let hooks;
  for await (const line of createInterface({ input: server.stdout })) {
    const { id, result } = JSON.parse(line);
    if (id === "hello") {
      send({ method: "initialized" });
      send({ id: "hooks", method: "hooks/list", params: {} });
    } else if (id === "hooks") {
      hooks = result?.data[0].hooks;
      server.stdin.end();
    }
  }
  await ended;
  if (!hooks) {
    throw new Error("codex app-server did not list its hooks");
  }
  return hooks;
}

export async function trustHooks(site) {
  const config = join(site.home, ".codex/config.toml");
  for (const { key, currentHash } of await listHooks(site)) {
    appendFileSync(config, `\n[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`);
  }
}
