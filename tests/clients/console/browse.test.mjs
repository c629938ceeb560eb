// Folders.

import assert from "node:assert/strict";
import { follow, onScreen, shows, texts } from "./browser.mjs";
import { suite } from "./suite.mjs";

const photos = Array.from({ length: 50_000 }, (_, n) => [`docs/clips/clip ${n + 1}.mov`, ""]);
const { check } = await suite(Object.fromEntries(photos));

const names = (page) => texts(page, ".entry .name");

check(
  "folders come first, in any order, and lead down and up again",
  async (page, open) => {
    await open("browse");
    await follow(page, "docs");
    await page.locator(".entry").first().waitFor();
    assert.deepEqual((await names(page)).slice(0, 6), ["clips", "code", "contracts", "runbooks", "运维", "broken.pdf"]);
    await page.getByLabel("Order").selectOption("largest");
    await page.locator(".entry").nth(5).getByText("one-line.txt").waitFor();
    await follow(page, "contracts");
    await follow(page, "lease v1.md");
    await shows(page, "4200 euros");
    await page.getByRole("navigation", { name: "Folders above" }).getByRole("link", { name: "docs" }).click();
    await page.getByLabel("Thumbnails").check();
    await page.locator(".tile img").first().waitFor();
  },
  { expected: /400.*broken\.pdf/ },
);

check("of 50,000 files, only those near the screen are in the page, and each can be reached", async (page, open) => {
  await open("browse?source=docs&path=clips");
  await shows(page, "50,000 files");
  await page.evaluate("scrollTo(0, document.documentElement.scrollHeight)");
  await onScreen(page.getByText("clip 50000.mov"));
  assert.ok((await names(page)).length < 100);
  await page.getByRole("link", { name: "clip 50000.mov" }).focus();
  for (let presses = 0; presses < 60; presses++) await page.keyboard.press("Shift+Tab", { delay: 20 });
  await onScreen(page.locator(".entry:focus").getByText("clip 49940.mov"));
  await page.getByLabel("Name has").fill("clip 4999");
  await shows(page, "11 files");
});
