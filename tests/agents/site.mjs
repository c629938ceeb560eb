// A running `ymem serve` with a documents source and a memory source, in a home folder of its own under $HOME.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { runOrThrow } from "./programs.mjs";

const CONFIG = {
  port: 0,
  sources: [
    { name: "docs", dir: "../docs", writable: false, description: "Runbooks and handbooks" },
    { name: "memory", dir: "../memory", memory: true, description: "What agents remember" },
  ],
};

export function writeFile(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function addressOf(server) {
  for await (const line of createInterface({ input: server.stdout })) {
    return line.split(" ").at(-1);
  }
  throw new Error("ymem serve ended before it listened");
}

async function request(url, method, params) {
  const response = await fetch(`${url}/mcp?format=text`, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  const reply = await response.json();
  if (reply.error) {
    throw new Error(`${method}: ${reply.error.message}`);
  }
  return reply.result;
}

// `files` maps paths under `docs/` and `memory/` to their text.
export async function serve(files) {
  const home = mkdtempSync(join(process.env.HOME, "site-"));
  for (const [path, text] of Object.entries(files)) {
    writeFile(join(home, path), text);
  }
  writeFile(join(home, ".ymem/config.json"), JSON.stringify(CONFIG));
  const cwd = join(home, "project");
  mkdirSync(cwd);
  const env = { HOME: home, TMPDIR: join(home, "tmp"), PATH: process.env.PATH, LANG: process.env.LANG };
  mkdirSync(env.TMPDIR);

  const bin = process.env.YMEM_BIN;
  const server = spawn(join(bin, "ymem"), ["serve"], { cwd, env, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(server, "exit");
  process.on("exit", () => server.kill());
  const url = await addressOf(server);
  const run = (program, ...words) => runOrThrow([join(bin, program), ...words], { cwd, env });
  await run("ymem-config", "reindex", "--wait");

  return {
    home,
    cwd,
    env,
    url,
    run,
    hook: (event) => runOrThrow([join(bin, "ymem"), "hook", event], { cwd, env, input: "{}" }),
    // This asks over plain HTTP, to learn what ymem sends before any client has touched it.
    request: (method, params) => request(url, method, params),
    async stop() {
      server.kill();
      await ended;
    },
  };
}
