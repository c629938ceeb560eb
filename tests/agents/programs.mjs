// Runs a program to its end without blocking the mock model, which lives in the same process.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

const TIMEOUT_MS = 180_000;

// Stdin is closed even when there is no input, since the clients would wait on it.
export async function run([program, ...words], { cwd, env, input }) {
  const child = spawn(program, words, { cwd, env, timeout: TIMEOUT_MS });
  child.stdin.end(input);
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "exit"),
  ]);
  return { status: code ?? signal, stdout, stderr };
}

export async function runOrThrow(command, options) {
  const { status, stdout, stderr } = await run(command, options);
  if (status !== 0) {
    throw new Error(`${command.join(" ")} ended with ${status}:\n${stdout}${stderr}`);
  }
  return stdout;
}
