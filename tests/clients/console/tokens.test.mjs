// Signing in and out with a token, the audit log, and why someone can see a file.

import assert from "node:assert/strict";
import { LOOKS, follow, inspect, shows, texts } from "./browser.mjs";
import { suite } from "./suite.mjs";

const { site, check } = await suite();
const token = (...words) => site.admin("token", "new", "--agent", ...words);
const [member, admin] = [token("bo"), token("root", "--admin")];
const refusals = { expected: /401/ };

async function signIn(page, typed) {
  await page.getByLabel("Token").fill(typed);
  await page.keyboard.press("Enter");
}

async function save(bearer, body) {
  const headers = {
    Authorization: `Bearer ${bearer}`,
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
  };
  const params = { name: "save", arguments: { source: "notes", ...body } };
  const request = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  await (await fetch(`${site.url}mcp`, { method: "POST", headers, body: request })).text();
}

check(
  "one signs in with a token as it was copied, and out of every tab at once",
  async (page, open) => {
    await open("search?q=narwhal");
    await signIn(page, "not.a.token");
    await shows(page, "That token was refused");

    await signIn(page, `Bearer ${member}`);
    await page.locator(".hit").waitFor();
    assert.equal(await page.getByRole("link", { name: "Audit" }).count(), 0);
    const other = await page.context().newPage();
    await other.goto(`${site.url}#/search?q=narwhal`);
    await signIn(other, member);
    await other.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("Token").waitFor();
  },
  refusals,
);

check(
  "the reason for a sign-out stays while one types",
  async (page, open) => {
    await open("sources");
    await signIn(page, token("leaver"));
    await shows(page, "Working notes");
    site.admin("token", "revoke", "--agent", "leaver");
    await shows(page, "That token was refused");
    await page.getByLabel("Token").pressSequentially("typing slowly", { delay: 250 });
    assert.equal(await page.getByLabel("Token").inputValue(), "typing slowly");
    assert.match(await page.getByRole("alert").textContent(), /revoked/);
  },
  refusals,
);

check(
  "the audit log tells changes apart, names a dead token's holder, and has pages",
  async (page, open) => {
    for (const [content, mode] of [["one"], ["two", "overwrite"], ["three", "append"]]) {
      await save(member, { filename: "plan.md", content, if_exists: mode });
    }
    for (let number = 0; number < 110; number++) await save(member, { filename: `many-${number}.md`, content: "text" });
    await open("audit?path=plan");
    await signIn(page, admin);
    await page.locator(".log").waitFor();
    assert.deepEqual(await texts(page, ".log td:nth-child(4) .badge"), ["appended", "overwritten", "created"]);
    await page.getByLabel("Path has").fill("many-");
    await page.getByRole("button", { name: "Show more" }).click();
    await page.getByRole("cell", { name: "many-0.md" }).waitFor();
    assert.equal(await page.locator(".log tbody tr").count(), 110);
    await page.getByLabel("Path has").fill("");
    await page.getByLabel("Outcome").selectOption("1");
    await page
      .getByRole("row", { name: /leaver.*revoked/ })
      .first()
      .waitFor();
  },
  refusals,
);

check(
  "an admin sees why someone cannot see a file",
  async (page, open) => {
    site.admin("source", "edit", "docs", "--readers", "root");
    await open("read?source=docs&path=policy.yaml");
    await signIn(page, admin);
    await follow(page, "Who can see this?");
    await page.getByLabel("Person or agent").fill("bo");
    await page.locator("section", { hasText: "May read" }).getByText("Stops it").waitFor();
    await page.getByLabel("Person or agent").fill("root");
    await page.locator("section", { hasText: "May read" }).getByText("Yes", { exact: true }).waitFor();
  },
  refusals,
);

for (const [look, options] of Object.entries(LOOKS)) {
  const work = async (page, open) => {
    await open("access?agent=bo&source=docs&path=policy.yaml");
    await page.locator("[type=password]").fill("not.a.token");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").waitFor();
    await inspect(page, `${look}-signin`);
    await page.locator("[type=password]").fill(admin);
    await page.keyboard.press("Enter");
    await shows(page, /May write|能否写入/);
    await inspect(page, `${look}-verdict`);
  };
  check(`the views that need tokens are accessible: ${look}`, work, { ...options, ...refusals });
}
