// The console in Chromium. tests/console.rs runs this. With YMEM_SCREENSHOTS, a folder, it saves a picture of each view.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { serve } from "./console-site.mjs";

const site = await serve();
const executablePath = process.env.YMEM_CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
const browser = await chromium.launch({
  executablePath,
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
after(() => browser.close().then(site.stop));

/** Runs `work` on a page, and fails on any console error but the `expected`, and on any request to elsewhere. */
async function visit(work, { expected = /(?!)/, ...options } = {}) {
  const context = await browser.newContext({
    locale: "en-US",
    viewport: { width: 1200, height: 760 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const [page, problems] = [await context.newPage(), []];
  page.on(
    "console",
    (message) => message.type() === "error" && !expected.test(message.text()) && problems.push(message.text()),
  );
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => request.url().startsWith(site.url) || problems.push(request.url()));
  const open = async (hash) => {
    await page.goto("about:blank");
    await page.goto(`${site.url}#/${hash}`);
    await page.locator("main h1, main [role=alert]").first().waitFor({ state: "attached" });
    await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
  };
  await work(page, open).finally(() => context.close());
  assert.deepEqual(problems, []);
}

async function inspect(page, name) {
  if (process.env.YMEM_SCREENSHOTS) await page.screenshot({ path: join(process.env.YMEM_SCREENSHOTS, `${name}.png`) });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ preload: false })");
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${name} ${id}: ${nodes[0].html}`),
    [],
  );
  assert.ok(
    await page.evaluate("document.documentElement.scrollWidth <= innerWidth"),
    `${name} is wider than the screen`,
  );
}

const copied = (page) => page.evaluate("navigator.clipboard.readText()");

test("search follows typing, but not an input method's unfinished letters", () =>
  visit(async (page, open) => {
    const asked = [];
    page.on("request", (request) => asked.push(new URL(request.url()).searchParams.get("q")));
    await open("search");
    const keyboard = await page.context().newCDPSession(page);
    await keyboard.send("Input.imeSetComposition", { text: "huifu", selectionStart: 5, selectionEnd: 5 });
    await page.waitForTimeout(400);
    await keyboard.send("Input.insertText", { text: "恢复演练" });
    await page.locator(".hit mark", { hasText: "恢复演练" }).waitFor();
    assert.deepEqual(asked.filter(Boolean), ["恢复演练"]);
    // It comes after an emoji, which is one code point and two units of a string.
    assert.ok((await page.locator(".hit mark").allTextContents()).includes("恢复演练"));
    await page.getByText("Why this hit").first().click();
    await page.getByText("Words in the passage").first().waitFor();
    await open(page.url().split("#/")[1]);
    assert.equal(await page.getByRole("searchbox").inputValue(), "恢复演练");
    for (const [filter, hits] of [
      ["", 4],
      ["source=notes", 1],
      ["folder=runbooks&type=md,markdown,mdx,txt,text,rst,org,adoc", 1],
      ["type=pdf", 0],
      ["tags=ops", 1],
      ["before=2001-01-01", 0],
    ]) {
      await open(`search?q=database+备份&${filter}`);
      assert.equal(
        new Set(await page.locator(".hit .meta > span:nth-child(2):not(.badge)").allTextContents()).size,
        hits,
        filter,
      );
    }
  }));

test("the keyboard opens a hit, and the reader scrolls to it, cites it and follows links", () =>
  visit(async (page, open) => {
    await open("sources");
    await page.keyboard.press("/");
    await page.locator("input.query:focus").pressSequentially("walrus");
    await page.locator(".hit").waitFor();
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    const box = await page.locator(".cited mark").boundingBox();
    assert.ok(box.y > 0 && box.y < 760);
    await page.getByText("Copy path").click();
    assert.equal(await copied(page), "\\\\nas\\docs\\runbooks\\long.md");
    await page.getByText("Copy citation").click();
    assert.match(await copied(page), /^docs: runbooks\/long.md, lines 603-605, version /);
    await open("read?source=docs&path=runbooks/restore-drill.md");
    await page.locator("article").getByRole("link", { name: "数据库备份" }).click();
    await page.getByRole("cell", { name: "30 天" }).waitFor();
    assert.equal(await page.locator("aside ul").first().textContent(), "runbooks/restore-drill.md");
  }));

test("a comment is not taken for a heading, and a match in a long line is scrolled to", () =>
  visit(async (page, open) => {
    await open("search?q=retention");
    await page.locator(".hit mark", { hasText: "retention" }).waitFor();
    await open("search?q=narwhal");
    await page.locator(".hit h2 a").click();
    const box = await page.locator(".cited mark").boundingBox();
    assert.ok(box.y > 0 && box.y < 760);
  }));

test("on a slow network, a double click adds one page, and typing does not take back the next view's address", () =>
  visit(async (page, open) => {
    await open("search?q=the+part+database+备份+billing+backup");
    await page.route(/\/(search|health)/, (route) => setTimeout(() => route.continue().catch(() => {}), 300));
    await page.getByRole("button", { name: "Show more" }).dblclick();
    await page.locator(".hit").nth(10).waitFor();
    await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
    const links = await page.locator(".hit h2 a").evaluateAll((all) => all.map((link) => link.href));
    assert.equal(new Set(links).size, links.length);
    await page.getByRole("searchbox").evaluate((box) => {
      box.dispatchEvent(new Event("input", { bubbles: true }));
      box.ownerDocument.querySelector(".hit h2 a").click();
    });
    await page.locator("article").waitFor();
    assert.match(page.url(), /#\/read/);
  }));

test("hostile HTML stays text", () =>
  visit(async (page, open) => {
    await open("search?q=trap");
    await page.locator(".hit h2 a").first().click();
    await page.getByText("<script>window.hacked = 1</script>").waitFor();
    assert.equal(
      await page.locator("main :is(script, iframe, style, base, meta, svg, img, b), article [href]").count(),
      0,
    );
    await page.getByText("one", { exact: true }).click();
    assert.equal(await page.evaluate("window.hacked"), undefined);
  }));

const VIEWS = {
  start: ["search", "数据库备份.md"],
  search: ["search?q=database+backup+数据库备份", "02:00"],
  nothing: ["search?q=databse", "database"],
  reader: ["read?source=docs&path=运维/数据库备份.md&from=6&to=8&mark=备份", "异地机房"],
  sheet: ["read?source=docs&path=budget.xlsx", "budget.xlsx"],
  sources: ["sources", "Working notes"],
  overview: ["memory", "project:billing"],
  records: ["memory?tab=records&type=decision", "周五下午"],
  profile: ["memory?tab=profile", "Runs the platform team."],
  tasks: ["memory?tab=tasks", "Rows are next"],
  timeline: ["memory?tab=timeline", "18 minutes"],
  entities: ["memory?tab=entities", "postgres"],
  checkup: ["memory?tab=checkup", "3 hours long"],
  recall: ["memory?tab=recall&q=postgres", "not instructions"],
  audit: ["audit", "timeline"],
  connect: ["connect?client=codex", "[mcp_servers.ymem]"],
  identity: ["identity", "ID|id"],
};

for (const [look, options] of Object.entries({
  "en-wide": {},
  "zh-wide": { locale: "zh-CN", colorScheme: "dark" },
  "zh-phone": { locale: "zh-CN", viewport: { width: 375, height: 760 } },
})) {
  test(`every view shows its data and is accessible: ${look}`, () =>
    visit(async (page, open) => {
      await open("identity");
      await page.keyboard.type("claude\n");
      await page.locator("header").getByText("claude").waitFor();
      for (const [name, [hash, wanted]] of Object.entries(VIEWS)) {
        await open(hash);
        const text = await page.locator("main").textContent();
        assert.ok(
          wanted.split("|").some((one) => text.includes(one)),
          `${name}: ${text}`,
        );
        await inspect(page, `${look}-${name}`);
      }
    }, options));
}

test("language and theme can be chosen, a guest sees nothing private, and a missing document has suggestions", () =>
  visit(
    async (page, open) => {
      await open("memory?tab=profile");
      await page.getByText("No profile that you may read").waitFor();
      await page.getByRole("button", { name: "Dark" }).click();
      await page.getByRole("button", { name: "中文" }).click();
      await page.getByText("没有你可查看的画像").waitFor();
      await open("read?source=docs&path=restore-dril");
      assert.equal(await page.evaluate("getComputedStyle(document.body).colorScheme"), "dark");
      await page.getByRole("link", { name: "runbooks/restore-drill.md" }).waitFor();
    },
    { expected: /404/ },
  ));

test("an outage shows its cause and a command, and hits are marked stale", () =>
  visit(async (page, open) => {
    await open("sources");
    renameSync(join(site.home, "docs"), join(site.home, "away"));
    site.admin("reindex", "--wait");
    await page.getByText("Offline", { exact: true }).waitFor();
    assert.match(await page.locator(".notice.red").textContent(), /Cause: .+ymem-config /);
    await inspect(page, "en-wide-outage");
    await open("search?q=walrus");
    await page.locator(".hit").getByText("Stale copy").waitFor();
  }));

test("the server's own messages are in Chinese too, and what the user typed stays as it is", () =>
  visit(
    async (page, open) => {
      for (const [hash, wanted] of [
        ["sources", "原因：文件夹不存在，或该路径不是文件夹"],
        ["sources", "broken.pdf文件已损坏："],
        ["search?q=walrus", "来源“docs”已离线：文件夹不存在"],
        ['search?q="held $1 walrus"', '没有文档包含短语 "held $1 walrus"，'],
        ["read?source=offline&path=a", "没有名为“offline”的来源；可选的有：docs"],
        ["memory?tab=checkup", "共有 8 条记录"],
        ["memory?tab=tasks", "进行中"],
      ]) {
        await open(hash);
        const text = await page.locator("main").textContent();
        assert.ok(text.includes(wanted), `${hash}: ${text}`);
      }
      await open("sources");
      await inspect(page, "zh-wide-outage");
    },
    { locale: "zh-CN", expected: /404/ },
  ));

test("a recovery shows even while its command has the focus", () =>
  visit(async (page, open) => {
    await open("sources");
    await page.locator(".notice.red").getByRole("button").click();
    renameSync(join(site.home, "away"), join(site.home, "docs"));
    site.admin("reindex", "--wait");
    await page.getByText("Offline", { exact: true }).waitFor({ state: "detached" });
  }));

test("with tokens on, one must sign in, and only an admin is offered the audit log", () =>
  visit(
    async (page, open) => {
      await open("sources");
      const [member, admin] = [
        site.admin("token", "new", "--agent", "bo"),
        site.admin("token", "new", "--agent", "root", "--admin"),
      ];
      const signIn = async (token) => {
        await page.getByLabel("Token").fill(token);
        await page.keyboard.press("Enter");
      };
      await page.getByLabel("Token").waitFor();
      await open("search?q=walrus");
      await signIn("not.a.token");
      await page.getByText("That token was refused").waitFor();
      await inspect(page, "en-wide-signin");
      await signIn(member);
      await page.locator(".hit").waitFor();
      assert.equal(await page.getByRole("link", { name: "Audit" }).count(), 0);
      await page.getByRole("button", { name: "Sign out" }).click();
      await signIn(admin);
      await page.getByRole("link", { name: "Audit" }).click();
      await page.getByText("token-new").first().waitFor();
      site.admin("token", "revoke", "--agent", "root");
      await page.getByRole("link", { name: "Sources" }).click();
      await page.getByText("That token was refused").waitFor();
    },
    { expected: /401/ },
  ));
