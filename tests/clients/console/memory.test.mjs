// What agents have remembered.

import assert from "node:assert/strict";
import { follow, settled, shows, texts } from "./browser.mjs";
import { suite } from "./suite.mjs";

const { site, check } = await suite();
const idOf = (statement) => JSON.parse(site.ymem("recall", statement, "--json")).results[0].id;

check("a chart has all its items, and every value of a drop-down finds records", async (page, open) => {
  await open("memory");
  const chart = page.locator("section", { hasText: "By type" });
  await chart.getByText(/\d+ more/).click();
  await chart.locator("li").nth(6).waitFor();
  await open("memory?tab=records");
  for (const name of ["type", "scope"]) {
    const values = await page.locator(`[name=${name}] option`).evaluateAll((all) => all.map((own) => own.value));
    assert.ok(values.length > 2);
    for (const value of values) {
      await open(`memory?tab=records&${name}=${encodeURIComponent(value)}`);
      assert.ok(await page.locator(".statement").count(), value);
    }
  }
});

check("a tag finds its records with its # too, and an expired record says so", async (page, open) => {
  await open(`memory?tab=records&tags=${encodeURIComponent("#network")}`);
  assert.equal(await page.locator(".statement").count(), 2);
  assert.match(await page.locator(".ended").textContent(), /VPN runbook.*Expired Jan 1, 2020/);
});

check("a node of the graph and a finding of the check-up lead to their records", async (page, open) => {
  await open("memory?tab=entities");
  await page.getByRole("link", { name: "billing: 2 records" }).locator("circle").click();
  await shows(page, "Billing stays on Postgres");
  assert.equal(await page.locator(".statement").count(), 2);
  await open("memory?tab=checkup");
  await follow(page, "3 hours long");
  await page.locator("section", { hasText: "seem to say otherwise" }).getByText("2 hours long").waitFor();
});

check("a record shows what it said before, and an archived one is listed", async (page, open) => {
  const id = idOf("Staging listens");
  site.ymem("revise", id, "--statement", "Staging listens on port 9443, behind the VPN.");
  await open(`memory?tab=record&id=${id}`);
  await page.locator("section", { hasText: "Earlier statements" }).getByText("port 8443").waitFor();
  site.ymem("revise", idOf("Tag the release"), "--archived");
  await open("memory");
  await follow(page, "Archived");
  await shows(page, "Tag the release");
  await settled(page);
  assert.equal(await page.locator(".statement").count(), 1);
});

check("a long task shows how it began, what was decided, and what it leaves out", async (page, open) => {
  site.ymem("task", "append", "migrate", "Keep the old cluster for a month.", "--role", "decision");
  for (let step = 0; step < 12; step++)
    site.ymem("task", "append", "migrate", `Copied part ${step}. ${"Checked. ".repeat(600)}`);
  await open("memory?tab=tasks");
  await page.getByText("14 entries").click();
  await shows(page, "Dumped the schema.");
  assert.match(String(await texts(page, ".decisions")), /Keep the old cluster/);
  await shows(page, /earlier entries are not shown/);
});
