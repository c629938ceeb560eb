// A document's text and its original.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PHONE, copied, downloaded, follow, onScreen, settled, shows, texts } from "./browser.mjs";
import { suite } from "./suite.mjs";

const { site, check } = await suite();

async function openHit(page, open, query) {
  await open(`search?q=${query}`);
  await page.locator(".hit h2 a").first().click();
  await page.locator("article").waitFor();
}

check("the keyboard opens a hit, and the reader scrolls to it, cites it and follows links", async (page, open) => {
  await open("sources");
  await page.keyboard.press("/");
  await page.locator("input.query:focus").pressSequentially("walrus -approved");
  await page.waitForURL(/approved$/);
  await settled(page);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await onScreen(page.locator(".cited mark"));
  await page.getByText("Copy path").click();
  assert.equal(await copied(page), "\\\\nas\\docs\\runbooks\\long.md");
  await page.getByText("Copy path").waitFor();
  await page.getByText("Copy citation").click();
  assert.match(await copied(page), /^docs: runbooks\/long.md, lines 603-605, version /);
  await open("read?source=docs&path=runbooks/restore-drill.md");
  await page.locator("article").getByRole("link", { name: "数据库备份" }).click();
  await page.getByRole("cell", { name: "30 天" }).waitFor();
  assert.equal(await page.locator("aside ul").first().textContent(), "runbooks/restore-drill.md");
});

check(
  "the match is on the screen: in a long line, at the edge of a page, and among other marks",
  async (page, open) => {
    for (const word of ["narwhal", "okapi"]) {
      await openHit(page, open, word);
      await onScreen(page.locator(".cited mark", { hasText: word }));
    }
    await openHit(page, open, "heron+sturgeon");
    await onScreen(page.locator(".cited mark", { hasText: "sturgeon" }));
  },
);

check("parts of identifiers are marked", async (page, open) => {
  await openHit(page, open, "ledger");
  assert.deepEqual(await texts(page, "article mark"), ["ledger", "Ledger"]);
});

check("far down a table, its header and the row's number are on the screen", async (page, open) => {
  await openHit(page, open, "A1700");
  await onScreen(page.locator("article mark"));
  await onScreen(page.getByRole("columnheader", { name: "Customer" }));
  await onScreen(page.getByRole("rowheader", { name: "702", exact: true }));
});

check("a citation of a file that has changed marks nothing, and says why", async (page, open) => {
  await openHit(page, open, "billing+run+window&source=notes");
  const citation = page.url().split("#/")[1];
  assert.ok(await page.locator(".cited").count());
  site.write(
    "notes/meetings/2026-08-04.md",
    "# Platform weekly\n\nA new first line.\n\nAnd a second.\n\nMove the window.\n",
    0,
  );
  site.admin("reindex", "--wait");
  await open(citation);
  await shows(page, "This file has changed since it was cited");
  assert.equal(await page.locator(".cited").count(), 0);
});

check("a link leads to its heading, and an embed shows its section or its picture", async (page, open) => {
  await open("read?source=notes&path=links.md");
  await page.locator("article .figure img").waitFor();
  await page.locator(".embed summary").click();
  await page.locator(".embed").getByText("brass").waitFor();
  assert.doesNotMatch(await page.locator(".embed").textContent(), /Filler|Done/);
  await page.locator("article p a").first().click();
  await page.getByRole("heading", { name: "guide.md" }).waitFor();
  await onScreen(page.getByRole("heading", { name: "Second step" }));
});

check(
  "on a phone, the actions are on the screen with the passage",
  async (page, open) => {
    await openHit(page, open, "walrus&type=note");
    await onScreen(page.locator(".cited mark"));
    await onScreen(page.getByRole("button", { name: "Copy citation" }));
  },
  { viewport: PHONE },
);

check("a hit in a PDF shows its page with the word marked, and the file can be downloaded", async (page, open) => {
  const yellowPixels = (image) => {
    const pen = new globalThis.OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    pen.drawImage(image, 0, 0);
    const { data } = pen.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
    return data.filter((red, at) => at % 4 === 0 && red > 200 && data[at + 2] < red - 60).length;
  };
  const marked = async (number) => {
    const image = page.getByAltText(`Page ${number} of report.pdf`);
    await page.waitForFunction((own) => own.naturalWidth > 0, await image.elementHandle());
    return image.evaluate(yellowPixels);
  };
  await openHit(page, open, "walrus&type=pdf");
  await follow(page, "Original");
  await page.getByText("Looking for the words").waitFor({ state: "detached" });
  assert.ok((await marked(2)) > 500);
  await follow(page, "Previous");
  assert.equal(await marked(1), 0);
  await page.getByRole("button", { name: "Download" }).click();
  await downloaded(readFileSync(join(site.home, "docs/report.pdf")));
});

check("hostile HTML stays text", async (page, open) => {
  await openHit(page, open, "trap");
  await shows(page, "<script>window.hacked = 1</script>");
  assert.equal(await page.locator("main :is(script, iframe, style, base, meta, svg, img, b)").count(), 0);
  const links = await page.locator("article [href]").evaluateAll((all) => all.map((link) => link.href));
  assert.deepEqual(links, ["http://outside.test/pixel.png"]);
  await page.getByText("one", { exact: true }).click();
  assert.equal(await page.evaluate("window.hacked"), undefined);
});
