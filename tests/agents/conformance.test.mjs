// Runs the official MCP conformance suite against ymem.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { FILES } from "./corpus.mjs";
import { INAPPLICABLE } from "./inapplicable.mjs";
import { run } from "./programs.mjs";
import { serve } from "./site.mjs";

// The suite writes a folder `server-SCENARIO-TIME` for each scenario.
function readChecks(results) {
  return readdirSync(results).flatMap((folder) => {
    const [, scenario] = folder.match(/^server-(.+)-\d{4}-\d\d-\d\dT/);
    const checks = JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8"));
    return checks.map((check) => ({ ...check, scenario }));
  });
}

function covers(entry, check) {
  return entry === check.scenario || entry === `${check.scenario}:${check.id}`;
}

describe("the conformance suite", () => {
  let site;
  let passed;
  let failed;

  before(async () => {
    site = await serve(FILES);
    const results = join(site.home, "results");
    const command = ["conformance", "server", "--url", `${site.url}/mcp`, "--suite", "all", "--output-dir", results];
    // It exits 1 for the scenarios that cannot apply too, so its summary is what shows that it ran to the end.
    const { stdout, stderr } = await run(command, site);
    assert.match(stdout + stderr, /^Total: \d+ passed/m);
    const checks = readChecks(results);
    passed = checks.filter((check) => check.status === "SUCCESS");
    failed = checks.filter((check) => check.status === "FAILURE");
  });

  after(() => site?.stop());

  test("every check that applies passes", (t) => {
    const faults = failed.filter((check) => !INAPPLICABLE.some((entry) => covers(entry, check)));
    t.diagnostic(`${passed.length} passed, ${faults.length} failed, ${failed.length - faults.length} cannot apply`);
    const reports = faults.map((check) => `${check.scenario}:${check.id}: ${check.errorMessage}`);
    assert.deepEqual(reports, []);
    assert.ok(passed.length > 0, "no check passed");
  });

  test("nothing is excused that does not fail", () => {
    const needless = INAPPLICABLE.filter((entry) => !failed.some((check) => covers(entry, check)));
    assert.deepEqual(needless, []);
  });
});
