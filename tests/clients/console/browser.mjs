// Drives Chromium, or Firefox if YMEM_BROWSER says so. With YMEM_SCREENSHOTS, a folder, it saves a picture of each view.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

export const isFirefox = process.env.YMEM_BROWSER === "firefox";
export const PHONE = { width: 375, height: 760 };
export const LOOKS = {
  "en-light": { language: "en", theme: "light" },
  "zh-dark": { language: "zh", theme: "dark" },
  "en-dark-phone": { language: "en", theme: "dark", viewport: PHONE },
  "zh-light-phone": { language: "zh", theme: "light", viewport: PHONE },
};

const downloadsPath = mkdtempSync(join(process.env.HOME, "downloads-"));
const installed = (program) => execSync(`command -v ${program}`, { encoding: "utf8" }).trim();

/** The browser can look up no name, and lives in another time zone than the server. */
function launch() {
  const env = { ...process.env, TZ: "America/Los_Angeles" };
  if (isFirefox) {
    const executablePath = process.env.YMEM_FIREFOX ?? installed("firefox-esr");
    const firefoxUserPrefs = { "network.dns.disabled": true, "intl.accept_languages": "en-US" };
    return firefox.launch({ channel: "moz-firefox", executablePath, env, downloadsPath, firefoxUserPrefs });
  }
  const executablePath = process.env.YMEM_CHROMIUM ?? installed("chromium");
  return chromium.launch({
    executablePath,
    env,
    downloadsPath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

export const browser = await launch();

export async function settled(page) {
  await page.locator("main h1, main [role=alert]").first().waitFor({ state: "attached" });
  await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
}

/** Runs `work` on a page of the console at `url`. It fails on any error but the `expected`, and on any request to elsewhere. */
export async function visit(
  url,
  work,
  { expected = /(?!)/, viewport = { width: 1200, height: 760 }, ...choices } = {},
) {
  const context = await browser.newContext({ viewport });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const problems = [];
  page.on("console", (message) => {
    const text = `${message.text()} ${message.location().url}`;
    if (message.type() === "error" && !expected.test(text)) problems.push(text);
  });
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on(
    "request",
    (request) =>
      request
        .url()
        .replace(/^blob:/, "")
        .startsWith(url) || problems.push(request.url()),
  );
  const open = async (hash) => {
    await page.goto("about:blank");
    await page.goto(`${url}#/${hash}`);
    await settled(page);
  };
  try {
    await page.goto(url);
    for (const choice of Object.entries(choices)) {
      await page.evaluate(([name, value]) => globalThis.localStorage.setItem(`ymem.${name}`, value), choice);
    }
    await work(page, open);
  } catch (error) {
    error.stack += `\n${page.url()}\n${(await page.locator("main").innerText()).replace(/\s+/g, " ").slice(0, 1500)}\n${problems}`;
    throw error;
  } finally {
    await context.close();
  }
  assert.deepEqual(problems, []);
}

/** Fails if axe finds anything serious, or if the page is wider than the screen. */
export async function inspect(page, name) {
  if (process.env.YMEM_SCREENSHOTS) await page.screenshot({ path: join(process.env.YMEM_SCREENSHOTS, `${name}.png`) });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ preload: false })");
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${name} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
  assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), `${name} is too wide`);
}

/** Waits until nothing covers the middle of the element, and that is on the screen. */
export async function onScreen(locator) {
  const isSeen = (element) => {
    const [box] = element.getClientRects();
    const front = element.ownerDocument.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return element.contains(front);
  };
  await locator.page().waitForFunction(isSeen, await locator.elementHandle());
}

/** What the clipboard holds, found by pasting it. */
export async function copied(page) {
  await page.getByRole("button", { name: "Copied" }).first().waitFor();
  await page.evaluate("document.body.appendChild(document.createElement('textarea')).focus({ preventScroll: true })");
  await page.keyboard.press("Control+V");
  const area = page.locator("body > textarea");
  const text = await area.inputValue();
  await area.evaluate((element) => element.remove());
  return text;
}

/** Waits until the browser has saved a file with these bytes. Firefox tells of no download that a script starts. */
export async function downloaded(bytes) {
  const finished = () => readdirSync(downloadsPath).filter((name) => !/\.(part|crdownload)$/.test(name));
  for (let tries = 0; !finished().some((name) => bytes.equals(readFileSync(join(downloadsPath, name)))); tries++) {
    assert.ok(tries < 600, "nothing was saved");
    await sleep(100);
  }
}

export const shows = (page, text) => page.locator("main").getByText(text).first().waitFor();
export const follow = (page, name) => page.getByRole("link", { name }).first().click();
export const texts = (page, selector) => page.locator(selector).allTextContents();
