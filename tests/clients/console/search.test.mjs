// The search form and its hits.

import assert from "node:assert/strict";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { follow, isFirefox, onScreen, settled, shows, texts } from "./browser.mjs";
import { suite } from "./suite.mjs";

const minutes = Array.from({ length: 30 }, (_, n) => [
  `notes/minutes/m${n}.md`,
  `# Minutes ${n}\n\nThe quorum was ${n}.`,
]);
const { site, check } = await suite({ ...Object.fromEntries(minutes), "notes/late.md": "A pangolin came late." });

const paths = async (page) => [...new Set(await texts(page, ".hit .path"))].sort();

check(
  "search follows typing, but not an input method's unfinished letters",
  async (page, open) => {
    const asked = [];
    page.on("request", (request) => asked.push(new URL(request.url()).searchParams.get("q")));
    await open("search");
    const keyboard = await page.context().newCDPSession(page);
    await keyboard.send("Input.imeSetComposition", { text: "huifu", selectionStart: 5, selectionEnd: 5 });
    await page.waitForTimeout(400);
    await keyboard.send("Input.insertText", { text: "恢复演练" });
    await page.locator(".hit mark", { hasText: "恢复演练" }).waitFor();
    assert.deepEqual(asked.filter(Boolean), ["恢复演练"]);
  },
  { skip: isFirefox && "only Chromium lets a test play an input method" },
);

check("a hit is marked and explained, and its address keeps the search", async (page, open) => {
  await open("search");
  await page.getByRole("searchbox").fill("恢复演练");
  await page.locator(".hit").first().waitFor();
  // It comes after an emoji, which is one code point and two units of a string.
  assert.ok((await texts(page, ".hit mark")).includes("恢复演练"));
  await page.getByText("Why this hit").first().click();
  await shows(page, "Words in the passage");
  await open(page.url().split("#/")[1]);
  assert.equal(await page.getByRole("searchbox").inputValue(), "恢复演练");
});

check("filters work with no query too, and a folder may be typed in any case or pasted", async (page, open) => {
  const runbooks = ["runbooks/long.md", "runbooks/restore-drill.md"];
  for (const [filter, wanted] of [
    ["q=database+备份&source=notes", ["meetings/2026-08-04.md"]],
    ["q=database&type=pdf", []],
    ["q=database+备份&to=2001-01-01", []],
    ["tags=ops", ["运维/数据库备份.md"]],
    ["folder=runbooks&type=note", runbooks],
    ["folder=RunBooks", runbooks],
    [`folder=${encodeURIComponent("\\\\nas\\docs\\runbooks")}`, runbooks],
  ]) {
    await open(`search?${filter}`);
    assert.deepEqual(await paths(page), wanted, filter);
  }
});

check("the day that a hit shows is the day that finds it, where the reader is", async (page, open) => {
  // In Los Angeles this is the evening of the 9th.
  const time = new Date("2021-03-10T05:00:00Z");
  utimesSync(join(site.home, "notes/late.md"), time, time);
  site.admin("reindex", "--wait");
  await open("search?q=pangolin&from=2021-03-09&to=2021-03-09");
  assert.deepEqual(await texts(page, ".hit time"), ["Mar 9, 2021"]);
  await open("search?q=pangolin&from=2021-03-10");
  await shows(page, "Nothing found");
  await open("search?q=weekly&from=2026-08-04&to=2026-08-04");
  assert.deepEqual(new Set(await texts(page, ".hit time")), new Set(["Aug 4, 2026"]));
});

check("a facet counts its files, narrows the search, and is taken away again", async (page, open) => {
  await open("search?q=walrus");
  await follow(page, "PDF 1");
  await page.locator(".facets [aria-current]").waitFor();
  assert.deepEqual(await paths(page), ["report.pdf"]);
  await page.locator(".preview img").waitFor();
  await follow(page, "PDF 1");
  await shows(page, "runbooks/long.md");
});

check("copies and versions are folded under a hit, and two versions can be compared", async (page, open) => {
  await open("search?q=landlord+rent");
  assert.equal((await paths(page)).filter((path) => /v2|auditor/.test(path)).length, 1);
  await open("search?q=landlord+rent&source=docs");
  await page.getByText("1 other version").first().click();
  await follow(page, "Compare");
  await page.locator(".diff").waitFor();
  assert.deepEqual([await texts(page, ".diff del mark"), await texts(page, ".diff ins mark")], [["4200"], ["4650"]]);
});

check("a value in many rows of a sheet leads to every one of them", async (page, open) => {
  await open("search?q=Initech");
  assert.match((await texts(page, ".snippet"))[0], /^Order · Customer · Amount\n(A\d+ · Initech · \d\n…\n?){2}/);
  await follow(page, "See every matching line");
  await shows(page, "150 lines in 1 file");
  await page.getByRole("button", { name: "Show more" }).click();
  await page.getByRole("cell", { name: "A1894" }).waitFor();
  assert.equal(await page.locator(".hit tbody tr").count(), 150);
});

check("a sheet is found, filtered and summed", async (page, open) => {
  await open("search?way=tables&q=Initech");
  await page.locator(".hit h2 a").click();
  await page.getByLabel("Rows that have").fill("initech");
  await shows(page, "150 rows");
  await page.getByLabel("Sum of").selectOption("Amount");
  const sum = Array.from({ length: 150 }, (_, n) => (n * 6) % 7).reduce((one, other) => one + other);
  await page.getByRole("cell", { name: String(sum), exact: true }).waitFor();
  await page.getByText("Write SQL").click();
  await page.getByLabel("One SELECT").fill("SELECT max(Amount) + 35 AS answer FROM t");
  await page.getByRole("button", { name: "Run" }).click();
  await page.getByRole("cell", { name: "41", exact: true }).waitFor();
});

check("a file is found by part of its name", async (page, open) => {
  await open("search?q=*.yaml");
  await page.getByText("Names", { exact: true }).click();
  await page.getByRole("link", { name: "policy.yaml" }).waitFor();
  await shows(page, "1 name");
});

check("a snippet has no signs of Markdown, but a script keeps its comment", async (page, open) => {
  await open("search?q=brass");
  assert.deepEqual(await texts(page, ".snippet"), ["Turn the brass key, as the maker says."]);
  await open("search?q=maker");
  assert.deepEqual(await texts(page, ".snippet"), ["Turn the brass key, as the maker says."]);
  await open("search?q=retention");
  assert.match((await texts(page, ".snippet"))[0], /^# retention of tapes/);
});

check("going back from a document finds the results as they were left", async (page, open) => {
  await open("search?q=quorum");
  await page.getByRole("button", { name: "Show more" }).click();
  const hit = page.locator(".hit h2 a").nth(17);
  await hit.scrollIntoViewIfNeeded();
  const title = await hit.textContent();
  await hit.click();
  await page.locator("article").waitFor();
  await page.evaluate("history.back()");
  await onScreen(hit);
  assert.equal(await page.evaluate("document.activeElement.textContent"), title);
});

check(
  "on a slow network, a double click adds one page, and typing does not take back the next view's address",
  async (page, open) => {
    await open("search?q=quorum");
    await page.route(/\/(search\?|health$)/, (route) => setTimeout(() => route.continue().catch(() => {}), 300));
    await page.getByRole("button", { name: "Show more" }).dblclick();
    await page.locator(".hit").nth(10).waitFor();
    await settled(page);
    assert.equal(await page.locator(".hit").count(), 20);
    assert.equal((await paths(page)).length, 20);
    await page.getByRole("searchbox").evaluate((box) => {
      box.dispatchEvent(new Event("input", { bubbles: true }));
      box.ownerDocument.querySelector(".hit h2 a").click();
    });
    await page.locator("article").waitFor();
    assert.match(page.url(), /#\/read/);
  },
);
