// The console while an SMB share goes away and comes back. tests/console.rs runs this with the server's address.
// It stops Samba when this prints a line, starts it again at the next, and answers each with a line.

import { createInterface } from "node:readline";
import { browser, follow, inspect, shows, visit } from "./browser.mjs";

const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
async function ask(what) {
  process.stdout.write(`${what}\n`);
  await answers.next();
}

const work = async (page, open) => {
  await open("search?q=walrus");
  await page.locator(".preview img").waitFor();
  await ask("stop");
  await open("search?q=walrus");
  await shows(page, "Stale copy");
  await page.getByRole("img", { name: "needs attention" }).waitFor();
  await inspect(page, "en-light-stale");
  await page.locator(".hit h2 a").click();
  await shows(page, "The walrus approved");
  await page.getByRole("button", { name: "Download" }).click();
  await page
    .getByRole("alert")
    .getByText(/is unavailable/)
    .waitFor();
  await follow(page, "Original");
  await shows(page, "The source is away");
  await inspect(page, "en-light-away");

  // Nothing is loaded again by hand.
  await ask("start");
  await page.getByAltText("Page 2 of report.pdf").waitFor();
  await page.evaluate("history.go(-2)");
  await page.locator(".hit").waitFor();
  await page.getByText("Stale copy").waitFor({ state: "detached" });
  await page.getByRole("img", { name: "needs attention" }).waitFor({ state: "hidden" });
};
await visit(process.argv[2], work, { expected: /503/ }).finally(() => browser.close());
process.stdin.destroy();
