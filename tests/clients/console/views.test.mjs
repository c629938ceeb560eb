// Every view, in both languages and themes, wide and on a phone.

import assert from "node:assert/strict";
import { LOOKS, follow, inspect, settled, shows } from "./browser.mjs";
import { suite } from "./suite.mjs";

const { check } = await suite();

/** Each view's address, and something of the data that it must show. */
const VIEWS = {
  start: ["search", "report.pdf"],
  search: ["search?q=database+backup+数据库备份", "02:00"],
  nothing: ["search?q=databse", "database"],
  names: ["search?way=names&q=lease", "lease v1.md"],
  lines: ["search?way=lines&q=A101", "A1019"],
  tables: ["search?way=tables&q=Initech", "orders.csv"],
  reader: ["read?source=docs&path=运维/数据库备份.md&from=6&to=8&mark=备份", "异地机房"],
  sheet: ["read?source=docs&path=budget.xlsx", "budget.xlsx"],
  original: ["original?source=docs&path=report.pdf&page=2&mark=walrus", "/ 2"],
  table: ["table?source=docs&path=orders.csv&sum=Amount&by=Customer", "Globex"],
  compare: ["compare?source=docs&path=contracts/lease+v2.md&older=contracts/lease+v1.md", "4650"],
  shares: ["browse", "Working notes"],
  folder: ["browse?source=docs", "budget.xlsx"],
  thumbnails: ["browse?source=docs&tiles=1", "report.pdf"],
  sources: ["sources", "Working notes"],
  overview: ["memory", "project:billing"],
  records: ["memory?tab=records&type=decision", "周五下午"],
  profile: ["memory?tab=profile", "Runs the platform team."],
  tasks: ["memory?tab=tasks", "Rows are next"],
  timeline: ["memory?tab=timeline", "18 minutes"],
  keys: ["memory?tab=keys", "4.2.0"],
  archive: ["memory?tab=archive", /Nothing is archived|没有已归档/],
  entities: ["memory?tab=entities", /A line joins|连线表示/],
  checkup: ["memory?tab=checkup", "3 hours long"],
  recall: ["memory?tab=recall&q=postgres", "not instructions"],
  audit: ["audit", "claude"],
  access: ["access", "ymem-config access explain"],
  connect: ["connect?client=codex", "[mcp_servers.ymem]"],
  identity: ["identity", /Agent id|智能体 ID/],
};

/** The damaged PDF has no thumbnail. */
const asAgent = { agent: "claude", expected: /400.*broken\.pdf/ };

for (const [look, options] of Object.entries(LOOKS)) {
  const work = async (page, open) => {
    for (const [name, [hash, wanted]] of Object.entries(VIEWS)) {
      await open(hash);
      await shows(page, wanted);
      await inspect(page, `${look}-${name}`);
      // A code, such as `not_found`, is no word of either language.
      const labels = await page.locator("main :is(.badge, option, button, th, .notice)").allTextContents();
      assert.deepEqual(
        labels.filter((label) => /^[a-z]+_[a-z_]+$|undefined|NaN|\[object/.test(label)),
        [],
        name,
      );
    }
    await open("memory?tab=records&q=window");
    await follow(page, /Details|详情/);
    await shows(page, /Earlier statements|以前的说法/);
    await inspect(page, `${look}-record`);
  };
  check(`every view shows its data and is accessible: ${look}`, work, { ...options, ...asAgent });
}

check(
  "the Tab key reaches every control of every view",
  async (page, open) => {
    const CONTROLS = "a[href], button, input:not([type=radio]:not(:checked)), select, textarea, summary";
    for (const [name, [hash]] of Object.entries(VIEWS)) {
      await open(hash);
      await page.evaluate(`
      globalThis.unreached = new Set([...document.querySelectorAll("${CONTROLS}")].filter((own) => own.checkVisibility()));
      addEventListener("focusin", ({ target }) => unreached.delete(target));
      document.querySelector(".skip").focus();
      unreached.delete(document.activeElement);
    `);
      for (let presses = 0; presses < 200 && (await page.evaluate("unreached.size")); presses++) {
        await page.keyboard.press("Tab");
      }
      assert.deepEqual(await page.evaluate("[...unreached].map((own) => own.outerHTML)"), [], name);
    }
  },
  asAgent,
);

check(
  "language and theme can be chosen, a guest sees nothing private, and a missing document has suggestions",
  async (page, open) => {
    await open("memory?tab=profile");
    await shows(page, "No profile that you may read");
    await page.getByRole("button", { name: "Dark" }).click();
    await page.getByRole("button", { name: "中文" }).click();
    await shows(page, "没有你可查看的画像");
    await open("identity");
    await page.keyboard.type("claude\n");
    await page.locator("header").getByText("claude").waitFor();
    await settled(page);
    await open("memory?tab=profile");
    await shows(page, "Runs the platform team.");
    await open("read?source=docs&path=restore-dril");
    assert.equal(await page.evaluate("getComputedStyle(document.body).colorScheme"), "dark");
    await page.getByRole("link", { name: "runbooks/restore-drill.md" }).waitFor();
  },
  { expected: /404/ },
);
