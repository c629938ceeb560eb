// The state of the sources, and how to connect.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { inspect, shows } from "./browser.mjs";
import { suite } from "./suite.mjs";

const damaged = Array.from({ length: 129 }, (_, n) => [`docs/old/${n}.docx`, `PK\x03\x04${n}`]);
const { site, check } = await suite(Object.fromEntries(damaged));

function rename(from, to) {
  renameSync(join(site.home, from), join(site.home, to));
  site.admin("reindex", "--wait");
}

check("every file that was not read is listed, and ignored names are counted", async (page, open) => {
  await open("sources");
  const docs = page.locator(".card", { hasText: "Runbooks and reports" });
  await docs.getByText("130 files not read").click();
  await docs.getByRole("button", { name: "Show more" }).click();
  await docs.locator("details li").nth(129).waitFor();
  await docs.getByText("1 name ignored on purpose").click();
  await docs.getByText(/lock|temporary/i).waitFor();
});

check("progress moves on, and never back", async (page, open) => {
  // A scan finds more files as it goes.
  const steps = [
    [100, 10],
    [100, 60],
    [900, 100],
    [900, 200],
    [900, 800],
  ];
  await page.route(/\/health$/, async (route) => {
    const health = await (await fetch(`${site.url}health`)).json();
    const [files_to_read, files_read] = steps.length > 1 ? steps.shift() : steps[0];
    Object.assign(health.sources[0], { progress: { files_to_read, files_read }, doc_count: files_read });
    await route.fulfill({ json: health }).catch(() => {});
  });
  await open("sources");
  const shares = [];
  for (const done of [60, 100, 800]) {
    await shows(page, `${done} documents so far`);
    shares.push(await page.locator("progress").evaluate((bar) => bar.value));
  }
  assert.ok(shares[0] <= shares[1] && shares[1] < shares[2], String(shares));
});

check("an outage shows its cause and a command", async (page, open) => {
  await open("sources");
  rename("docs", "away");
  await page.getByText("Offline", { exact: true }).waitFor();
  assert.match(await page.locator(".notice.red").textContent(), /Cause: .+ymem-config /);
  await inspect(page, "en-light-outage");
});

check(
  "the server's own messages are in Chinese too, and what the user typed stays as it is",
  async (page, open) => {
    for (const [hash, wanted] of [
      ["search?q=walrus", "来源“docs”已离线：文件夹不存在"],
      ['search?q="held $1 walrus"', '没有文档包含短语 "held $1 walrus"，'],
      ["read?source=offline&path=a", "没有名为“offline”的来源；可选的有：docs"],
      ["memory?tab=checkup", "共有 11 条记录"],
      ["memory?tab=tasks", "进行中"],
      ["sources", "原因：文件夹不存在，或该路径不是文件夹"],
    ]) {
      await open(hash);
      await shows(page, wanted);
    }
    await page.getByText("130 个文件未读取").click();
    await shows(page, "文件已损坏：");
    await inspect(page, "zh-dark-outage");
  },
  { language: "zh", theme: "dark", expected: /404/ },
);

check("a recovery shows even while its command has the focus", async (page, open) => {
  await open("sources");
  await page.locator(".notice.red").getByRole("button").click();
  rename("away", "docs");
  await page.getByText("Offline", { exact: true }).waitFor({ state: "detached" });
});

check("a client's settings have the agent's id, and say if they need a local program", async (page, open) => {
  await open("connect?client=cursor");
  await page.getByLabel("Agent id").fill("ada-cursor");
  await page.locator("pre", { hasText: /mcpServers[^]*ada-cursor/ }).waitFor();
  await open("connect?client=claude-desktop");
  await shows(page, "must be installed on the same computer");
});
